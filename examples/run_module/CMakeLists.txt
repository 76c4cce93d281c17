if(NOT TARGET graft::runtime)
  return()
endif()

graft_example(run_module run_module.cpp)
target_link_libraries(run_module PRIVATE graft::runtime)
target_link_options(run_module PRIVATE LINKER:--gc-sections)
