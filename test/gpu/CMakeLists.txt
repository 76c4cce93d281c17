graft_unit_test(gpu graft::import graft::runtime graft::sim)
# subgraphs/ holds the graphs of bench/models/workloads.py at size `cpu`, without their data.
target_compile_definitions(test_gpu PRIVATE
  GRAFT_SUBGRAPHS="${CMAKE_CURRENT_SOURCE_DIR}/subgraphs" GRAFT_DATA="${PROJECT_BINARY_DIR}/data")
