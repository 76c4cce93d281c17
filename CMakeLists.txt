cmake_minimum_required(VERSION 3.25)
project(graft VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "A C++20 pass framework and a fusing tensor compiler")

option(GRAFT_BUILD_RUNTIME "Build the compiled layer and the graft command" ON)
option(GRAFT_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(GRAFT_FUZZ "Build the libFuzzer targets, which need Clang" OFF)
option(GRAFT_QUICK "Favour the time from an edit to its tests, as `make test-folder` does" OFF)
option(GRAFT_WERROR "Treat warnings as errors" OFF)
option(GRAFT_HEADER_ONLY_FMT "Compile {fmt} into Graft, which is slower to build" OFF)

include(cmake/dependencies.cmake)
include(GNUInstallDirs)
include(cmake/helpers.cmake)

add_library(graft_core INTERFACE)
add_library(graft::core ALIAS graft_core)
target_compile_features(graft_core INTERFACE cxx_std_20)
target_include_directories(graft_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# GCC 12 wrongly sees an overread wherever a boost::container::small_vector is moved. GCC 13 and 14 wrongly see a
# dangling reference in a loop over the operands of a temporary handle.
set(is_gcc $<COMPILE_LANG_AND_ID:CXX,GNU>)
target_compile_options(graft_core INTERFACE $<${is_gcc}:-Wno-stringop-overread>
  $<$<AND:${is_gcc},$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>>:-Wno-dangling-reference>)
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
