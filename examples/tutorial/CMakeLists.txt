graft_example(calc_opt 5_opt.cpp)
target_link_libraries(calc_opt PRIVATE graft::opt)
graft_text_tests(example_tutorial_passes calc_opt FOLDER passes)

graft_example(calc 7_compiler.cpp)
graft_text_tests(example_tutorial_programs calc FOLDER programs)
