# `make tsan` runs these under ThreadSanitizer.
if(TARGET graft::runtime)
  graft_unit_test(threads graft::runtime)
endif()
