# The tutorial's compiler, built by the other of GCC and Clang, must print the same IR.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  find_program(OTHER_COMPILER clang++-19)
else()
  find_program(OTHER_COMPILER g++)
endif()
if(OTHER_COMPILER)
  set(tutorial ${PROJECT_SOURCE_DIR}/examples/tutorial)
  add_test(NAME other_compiler_builds COMMAND ${OTHER_COMPILER} -std=c++20 -pthread -Wall -Wextra -Werror
    -I${PROJECT_SOURCE_DIR}/include -idirafter ${Boost_INCLUDE_DIRS} ${tutorial}/7_compiler.cpp -o calc)
  add_test(NAME other_compiler_agrees COMMAND python3 ${PROJECT_SOURCE_DIR}/test/harness/text_tests.py
    ${tutorial}/programs ${CMAKE_CURRENT_BINARY_DIR}/calc)
  set_tests_properties(other_compiler_builds PROPERTIES FIXTURES_SETUP other_compiler)
  set_tests_properties(other_compiler_agrees PROPERTIES FIXTURES_REQUIRED other_compiler)
endif()
