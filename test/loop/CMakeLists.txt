graft_unit_test(loop)
