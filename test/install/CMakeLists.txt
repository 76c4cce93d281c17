if(NOT GRAFT_BUILD_RUNTIME)
  return()
endif()
graft_tests_need(graft graft_precompiled)
foreach(way IN ITEMS install archive fetch)
  add_test(NAME install_${way} COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check.py ${way} ${PROJECT_BINARY_DIR})
  # Both of the first two write the build folder's install manifest.
  set_tests_properties(install_${way} PROPERTIES RESOURCE_LOCK install)
endforeach()
