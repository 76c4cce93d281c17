# MLIR is optional: these run where Debian's mlir-22-tools is installed.
find_program(MLIR_OPT mlir-opt-22)
if(MLIR_OPT AND TARGET graft)
  graft_tests_need(graft)
  add_test(NAME mlir_round_trip COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/round_trip.py
    ${MLIR_OPT} $<TARGET_FILE:graft> )
endif()
