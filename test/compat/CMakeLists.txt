# What a release's docs showed, and the text that it stored: see README.md.
if(NOT TARGET graft)
  return()
endif()
graft_tests_need(graft)

graft_unit_test(compat graft::import graft::opt)
target_compile_definitions(test_compat PRIVATE COMPAT_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

add_test(NAME compat_commands
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/commands.py $<TARGET_FILE:graft> ${PROJECT_BINARY_DIR}/data)
set_tests_properties(compat_commands PROPERTIES ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)

add_test(NAME compat_modules COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/modules.py $<TARGET_FILE:graft>)
set_tests_properties(compat_modules PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/test/tool)
