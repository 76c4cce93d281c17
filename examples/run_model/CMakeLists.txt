if(NOT TARGET graft::import)
  return()
endif()

graft_example(run_model run_model.cpp)
target_link_libraries(run_model PRIVATE graft::import)
add_test(NAME example_run_model COMMAND run_model ${PROJECT_SOURCE_DIR}/examples/python/softmax.mlir)
string(REPEAT "f32.2,8. 0.125\n" 3 expected)
set_tests_properties(example_run_model PROPERTIES
  PASS_REGULAR_EXPRESSION "^${expected}" ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
