graft_unit_test(ir)
