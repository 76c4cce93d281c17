if(NOT TARGET graft::import)
  return()
endif()

graft_example(onnx_operator main.cpp)
target_link_libraries(onnx_operator PRIVATE graft::import)
add_test(NAME example_onnx_operator COMMAND onnx_operator ${CMAKE_CURRENT_SOURCE_DIR}/model.onnx)
set_tests_properties(example_onnx_operator PROPERTIES
  PASS_REGULAR_EXPRESSION "^0 0.92423[0-9] 2 in 1 kernel\n"
  ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
