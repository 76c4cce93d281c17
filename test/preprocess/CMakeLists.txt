if(TARGET graft)
  graft_text_tests(preprocess graft opt)
endif()
