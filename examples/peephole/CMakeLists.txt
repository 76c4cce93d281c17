graft_example(peephole main.cpp)
add_test(NAME example_peephole COMMAND peephole)
set_tests_properties(example_peephole PROPERTIES PASS_REGULAR_EXPRESSION
  "{\n  %1 = peephole.const 1 : i64\n  %2 = peephole.shl %0, %1 : i64\n  return %2 : i64\n}")

graft_example(peephole_opt opt.cpp)
target_link_libraries(peephole_opt PRIVATE graft::opt)
graft_text_tests(example_peephole_opt peephole_opt)
