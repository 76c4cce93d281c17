graft_example(bril_opt main.cpp)
target_link_libraries(bril_opt PRIVATE graft::precompiled)
add_test(NAME example_bril
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_bril.py $<TARGET_FILE:bril_opt>)
