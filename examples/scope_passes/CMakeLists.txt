graft_example(scope_passes scope_passes.cpp)
add_test(NAME example_scope_passes COMMAND scope_passes)
