cmake_minimum_required(VERSION 3.25)
project(graft VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A C++20 pass framework and a fusing tensor compiler")

option(GRAFT_BUILD_RUNTIME "Build the compiled layer and the graft command" ON)
option(GRAFT_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(GRAFT_FUZZ "Build the libFuzzer targets, which need Clang" OFF)
option(GRAFT_WERROR "Treat warnings as errors" OFF)

find_package(Boost 1.81 REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(cmake/helpers.cmake)

add_library(graft_core INTERFACE)
add_library(graft::core ALIAS graft_core)
target_compile_features(graft_core INTERFACE cxx_std_20)
target_include_directories(graft_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# GCC 12 wrongly sees an overread wherever a boost::container::small_vector is moved.
target_compile_options(graft_core INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-stringop-overread>)
target_link_libraries(graft_core INTERFACE Boost::headers Threads::Threads)

if(GRAFT_BUILD_RUNTIME)
  graft_add_subdirectories(src)
endif()

include(cmake/install.cmake)

if(GRAFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
  graft_add_subdirectories(examples)
  graft_add_subdirectories(bench)
endif()
