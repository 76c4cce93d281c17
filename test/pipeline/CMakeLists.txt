graft_unit_test(pipeline graft::runtime)
