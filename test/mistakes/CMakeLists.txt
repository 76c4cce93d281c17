# The limit on the length is GCC's; Clang words some of these errors in its own way.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_test(NAME mistakes COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check.py
    ${CMAKE_CXX_COMPILER} -I${PROJECT_SOURCE_DIR}/include -idirafter ${Boost_INCLUDE_DIRS})
endif()
