graft_unit_test(analysis)
