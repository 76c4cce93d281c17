# A project that uses Graft, installed or fetched.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(GRAFT_URL)
  include(FetchContent)
  FetchContent_Declare(graft GIT_REPOSITORY ${GRAFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(graft)
else()
  find_package(graft REQUIRED)
endif()

add_executable(with_core with_core.cpp)
target_link_libraries(with_core PRIVATE graft::core)

if(TARGET graft::runtime)
  add_executable(with_runtime with_runtime.cpp)
  target_link_libraries(with_runtime PRIVATE graft::runtime)
  target_compile_options(with_runtime PRIVATE -O0)
endif()
target_compile_options(with_core PRIVATE -O0)
