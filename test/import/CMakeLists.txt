if(TARGET graft::import)
  graft_unit_test(import graft::import)
  target_compile_definitions(test_import PRIVATE GRAFT_TEST_DATA="${PROJECT_BINARY_DIR}/data")
endif()
