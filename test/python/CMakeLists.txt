if(NOT TARGET graft_python)
  return()
endif()

function(graft_python_test name)
  add_test(NAME ${name} COMMAND ${GRAFT_PYTHON} -m pytest ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;GRAFT_BUILD=${PROJECT_BINARY_DIR}")
endfunction()

graft_python_test(python test_ir.py test_passes.py test_rules.py test_models.py ../compat/v0_1_python.py)
graft_python_test(python_results test_sizes.py test_numerics.py test_growth.py test_quantization.py)
graft_python_test(python_narrow_products test_narrow_products.py)
graft_python_test(python_decoders test_attention.py test_sessions.py)
graft_python_test(python_modules test_modules.py test_plans.py)
graft_python_test(python_serving test_serving.py)
graft_python_test(python_stub test_stub.py)
graft_python_test(python_wheel test_wheel.py)
set_tests_properties(python_stub PROPERTIES LABELS text)
