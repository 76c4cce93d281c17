graft_example(check_rules check_rules.cpp)
add_test(NAME example_check_rules COMMAND check_rules)
set_tests_properties(example_check_rules PROPERTIES PASS_REGULAR_EXPRESSION
  "^'mul-zero' is wrong:[^']*for \\(-1\\) the first gives -0, and the second 0\n$")
