graft_unit_test(tensor)
