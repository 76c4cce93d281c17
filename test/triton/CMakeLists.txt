add_library(run_ptx MODULE EXCLUDE_FROM_ALL run_ptx.cpp)
graft_configure(run_ptx)
target_include_directories(run_ptx PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(run_ptx PRIVATE graft::sim)
