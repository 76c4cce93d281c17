find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../cuda/*.cpp ../module/*.cpp)
graft_library(runtime ${sources})
target_compile_definitions(graft_runtime PRIVATE XXH_INLINE_ALL)
# So that a program linked with --gc-sections keeps only what it calls.
target_compile_options(graft_runtime PRIVATE -ffunction-sections)
target_include_directories(graft_runtime SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(graft_runtime PRIVATE graft::system graft::sim)
# So that `compile` links with this target alone. A program that only runs modules takes nothing
# from that archive.
target_link_libraries(graft_runtime INTERFACE graft::codegen)
set_source_files_properties(host/gemm/tile.cpp host/gemm/coded_tile.cpp host/gemm/direct.cpp
  host/attention/kernels.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
