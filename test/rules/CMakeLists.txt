if(NOT TARGET graft)
  return()
endif()
graft_tests_need(graft)

graft_unit_test(rules graft::opt)
set(environment GRAFT_BUILD=${PROJECT_BINARY_DIR} GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache
                PYTHONPATH=${PROJECT_SOURCE_DIR}/test/scalar)
foreach(name IN ITEMS proofs text saturation)
  add_test(NAME rules_${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(rules_${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
