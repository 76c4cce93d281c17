graft_unit_test(cache graft::runtime)
