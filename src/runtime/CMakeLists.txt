find_package(fmt REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../codegen/*.cpp)
add_library(graft_runtime STATIC ${sources})
add_library(graft::runtime ALIAS graft_runtime)
graft_configure(graft_runtime)
set_target_properties(graft_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(graft_runtime PUBLIC GRAFT_COMPILED_STAGES PRIVATE XXH_INLINE_ALL)
target_link_libraries(graft_runtime PRIVATE graft::sim fmt::fmt ${CMAKE_DL_LIBS})
set_source_files_properties(host/gemm/tile.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
graft_embed_text(graft_runtime host_prelude.inc
  ../codegen/prelude/host_vector.hpp ../codegen/prelude/host_exact.hpp ../codegen/prelude/host_math.hpp)
graft_embed_text(graft_runtime cuda_prelude.inc ../codegen/prelude/cuda.cuh)
