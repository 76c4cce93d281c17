graft_example(tensor_extensions tensor_extensions.cpp)
target_link_libraries(tensor_extensions PRIVATE graft::runtime)
add_test(NAME example_tensor_extensions COMMAND tensor_extensions)
set_tests_properties(example_tensor_extensions PROPERTIES
  ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
