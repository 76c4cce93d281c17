graft_example(transformer_block transformer_block.cpp)
target_link_libraries(transformer_block PRIVATE graft::runtime)
add_test(NAME example_transformer_block COMMAND transformer_block)
set_tests_properties(example_transformer_block PROPERTIES
  ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
