# Finds Boost's headers, and for the compiled layer {fmt}, whose target is GRAFT_FMT.

if(SKBUILD)
  # Where pip puts the build requirements of pyproject.toml.
  foreach(packages IN LISTS CMAKE_PREFIX_PATH)
    list(PREPEND CMAKE_PREFIX_PATH ${packages}/boost_headers ${packages}/cmeel.prefix)
  endforeach()
  set(Boost_NO_BOOST_CMAKE ON)
endif()

# CMake's own module also finds a Boost that is only headers.
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 OLD)
endif()
find_package(Boost 1.81 REQUIRED)
find_package(Threads REQUIRED)

if(GRAFT_BUILD_RUNTIME)
  find_package(fmt REQUIRED)
  set(GRAFT_FMT fmt::fmt)
  if(GRAFT_HEADER_ONLY_FMT)
    set(GRAFT_FMT fmt::fmt-header-only)
  endif()
endif()
