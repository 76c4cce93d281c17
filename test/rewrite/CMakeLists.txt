graft_unit_test(rewrite)
