find_package(fmt REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(graft_sim STATIC ${sources})
add_library(graft::sim ALIAS graft_sim)
graft_configure(graft_sim)
set_target_properties(graft_sim PROPERTIES POSITION_INDEPENDENT_CODE ON)
# A register's lanes are read as whatever type each instruction names.
target_compile_options(graft_sim PRIVATE -fno-strict-aliasing -fno-math-errno -fno-trapping-math)
target_link_libraries(graft_sim PRIVATE fmt::fmt)
