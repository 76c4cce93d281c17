if(NOT TARGET graft)
  return()
endif()
graft_tests_need(graft run_module)

function(graft_script_test name script)
  add_test(NAME ${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:graft> ${ARGN})
  set_tests_properties(${name} PROPERTIES
    SKIP_RETURN_CODE 77 ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
endfunction()

graft_script_test(command command_test.py ${PROJECT_BINARY_DIR}/data)
graft_script_test(page page_test.py ${PROJECT_BINARY_DIR}/data)

# Every model on every target, as it is declared and with all its dimensions symbolic.
foreach(models hazards operators paddle workloads)
  set(arguments ${PROJECT_BINARY_DIR}/data/${models})
  if(NOT models STREQUAL workloads)
    list(APPEND arguments --rtol 1e-4 --atol 1e-5)
  endif()
  foreach(target interp host cuda-sim)
    graft_script_test(${models}.${target} run_models.py ${arguments} --target ${target})
    graft_script_test(${models}.${target}.symbolic run_models.py ${arguments} --target ${target} --symbolic)
  endforeach()
endforeach()

# Lowered text and modules give the bits that their models do.
foreach(target host cuda-sim)
  graft_script_test(stored_forms.${target} stored_forms.py ${PROJECT_BINARY_DIR}/data/workloads ${target})
endforeach()
graft_script_test(stored_forms.operators stored_forms.py ${PROJECT_BINARY_DIR}/data/operators host)
graft_script_test(modules modules_test.py ${PROJECT_BINARY_DIR}/data $<TARGET_FILE:run_module>)
set_property(TEST modules APPEND PROPERTY ENVIRONMENT GRAFT_QUICK=${GRAFT_QUICK})

# Sixteen lanes, whatever this processor has. Their many guards strain the host compiler.
graft_script_test(hazards.host.wide run_models.py
  ${PROJECT_BINARY_DIR}/data/hazards/concat_operand_is_reused --target host --symbolic)
set_property(TEST hazards.host.wide APPEND PROPERTY ENVIRONMENT GRAFT_VECTOR_BYTES=64)
