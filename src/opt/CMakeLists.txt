file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(graft_opt STATIC ${sources})
add_library(graft::opt ALIAS graft_opt)
graft_configure(graft_opt)
set_target_properties(graft_opt PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(graft_opt PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_libraries(graft_opt PRIVATE ${CMAKE_DL_LIBS})

# CLI11 is slow to optimise, and runs once.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
