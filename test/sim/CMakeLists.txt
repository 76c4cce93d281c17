graft_unit_test(sim graft::runtime graft::sim)
# In a folder of its own, since the macros of cuda.h rename the members of the function table.
target_sources(test_sim PRIVATE abi/abi_test.cpp)
set_source_files_properties(abi/abi_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_path(GRAFT_CUDA_INCLUDE_DIR cublas_api.h
  HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
if(GRAFT_CUDA_INCLUDE_DIR)
  target_include_directories(test_sim SYSTEM PRIVATE ${GRAFT_CUDA_INCLUDE_DIR})
  target_compile_definitions(test_sim PRIVATE GRAFT_CUDA_ROOT="${GRAFT_CUDA_INCLUDE_DIR}/..")
endif()
