file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../cuda/*.cpp ../module/*.cpp)
graft_library(runtime ${sources})
# So that a program linked with --gc-sections keeps only what it calls.
target_compile_options(graft_runtime PRIVATE -ffunction-sections)
target_link_libraries(graft_runtime PRIVATE graft::system graft::sim)
# So that `compile` links with this target alone. A program that only runs modules takes nothing
# from that archive.
target_link_libraries(graft_runtime INTERFACE graft::codegen)
set_source_files_properties(host/gemm/tile.cpp host/gemm/coded_tile.cpp host/gemm/direct.cpp
  host/attention/kernels.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
# These run once for each module or process, so their size counts for more than their speed.
set_source_files_properties(../module/module.cpp ../module/validate.cpp ../cuda/api.cpp ../cuda/toolkit.cpp
  PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
