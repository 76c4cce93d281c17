# `cmake --install`, find_package(graft) and the CPack archive.
include(CMakePackageConfigHelpers)

set(libraries core)
if(GRAFT_BUILD_RUNTIME)
  list(APPEND libraries opt runtime import sim)
endif()
foreach(library IN LISTS libraries)
  set_target_properties(graft_${library} PROPERTIES EXPORT_NAME ${library})
  install(TARGETS graft_${library} EXPORT graft-targets)
endforeach()
if(TARGET graft)
  install(TARGETS graft)
endif()
install(DIRECTORY include/graft TYPE INCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/graft)
install(EXPORT graft-targets NAMESPACE graft:: DESTINATION ${package})
configure_package_config_file(cmake/graft-config.cmake.in graft-config.cmake INSTALL_DESTINATION ${package})
write_basic_package_version_file(graft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/graft-config.cmake ${PROJECT_BINARY_DIR}/graft-config-version.cmake
  DESTINATION ${package})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
