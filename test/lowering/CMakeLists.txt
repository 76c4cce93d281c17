graft_text_tests(lowering graft opt)
