if(NOT TARGET graft::import)
  return()
endif()

graft_example(c_target c_target.cpp)
target_link_libraries(c_target PRIVATE graft::import)
set(bert ${PROJECT_BINARY_DIR}/data/workloads/bert)
add_test(NAME c_target COMMAND c_target ${bert}/model.onnx
  ${bert}/test_data_set_0/input_0.pb ${bert}/test_data_set_0/input_1.pb)
set_tests_properties(c_target PROPERTIES ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
