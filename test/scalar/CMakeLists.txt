if(NOT TARGET graft)
  return()
endif()

graft_text_tests(scalar_text graft opt)
add_test(NAME scalar_random_passes
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/random_passes.py $<TARGET_FILE:graft>)
add_test(NAME scalar_random_arith COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/random_arith.py $<TARGET_FILE:graft>)
# Unoptimised passes are about ten times slower, so a quick build gets programs a tenth the size.
add_test(NAME scalar_scaling COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/scaling.py $<TARGET_FILE:graft>
  $<$<BOOL:${GRAFT_QUICK}>:--size=1000> COMMAND_EXPAND_LISTS)
add_test(NAME scalar_self_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/self_test.py)
