graft_unit_test(graph)
