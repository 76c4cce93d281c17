file(GLOB sources CONFIGURE_DEPENDS *.cpp)
graft_library(sim ${sources})
# A register's lanes are read as whatever type each instruction names.
target_compile_options(graft_sim PRIVATE -fno-strict-aliasing -fno-math-errno -fno-trapping-math)
target_link_libraries(graft_sim PRIVATE ${GRAFT_FMT})
