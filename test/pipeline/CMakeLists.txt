graft_unit_test(pipeline graft::runtime)

# Other processors' vector widths.
foreach(bytes 16 64)
  add_test(NAME pipeline_vectors_${bytes} COMMAND test_pipeline "--test-case=*host*")
  set_tests_properties(pipeline_vectors_${bytes} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "GRAFT_VECTOR_BYTES=${bytes};GRAFT_SEEDS=${bytes}00:25;GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache")
endforeach()
