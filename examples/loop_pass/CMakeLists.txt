if(NOT TARGET graft::import)
  return()
endif()

graft_example(loop_pass loop_pass.cpp)
target_link_libraries(loop_pass PRIVATE graft::import)
add_test(NAME loop_pass COMMAND loop_pass ${PROJECT_BINARY_DIR}/data/workloads/swiglu/model.onnx)
set_tests_properties(loop_pass PROPERTIES ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
