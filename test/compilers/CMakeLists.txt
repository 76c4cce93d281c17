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

# Host kernels use the compiler's builtins, which differ between the two, and with the width of vectors.
if(OTHER_COMPILER AND TARGET graft)
  graft_tests_need(graft)
  foreach(bytes 32 64)
    add_test(NAME other_compiler_kernels_${bytes} COMMAND graft test ${PROJECT_BINARY_DIR}/data/workloads --target host)
    set_tests_properties(other_compiler_kernels_${bytes} PROPERTIES ENVIRONMENT
      "GRAFT_CXX=${OTHER_COMPILER};GRAFT_VECTOR_BYTES=${bytes};GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache")
  endforeach()
endif()
