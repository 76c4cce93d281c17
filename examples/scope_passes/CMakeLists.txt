add_executable(scope_passes scope_passes.cpp)
graft_configure(scope_passes)
target_compile_options(scope_passes PRIVATE -O0)
add_test(NAME example_scope_passes COMMAND scope_passes)
