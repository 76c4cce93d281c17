file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../compile/*.cpp)
graft_library(codegen ${sources})
target_compile_definitions(graft_codegen PUBLIC GRAFT_COMPILED_STAGES)
target_link_libraries(graft_codegen PUBLIC graft::runtime PRIVATE graft::system ${GRAFT_FMT})
graft_embed_text(graft_codegen host_prelude.inc
  prelude/host_vector.hpp prelude/host_exact.hpp prelude/host_math.hpp)
graft_embed_text(graft_codegen cuda_prelude.inc prelude/cuda.cuh)

# Files that share heavy headers are built as one unit. A quick build keeps the stages apart, so that
# an edit rebuilds only its own.
file(GLOB stages ../compile/stages/*.cpp)
file(GLOB front ../compile/*.cpp)
if(NOT GRAFT_QUICK)
  set_source_files_properties(${stages} PROPERTIES UNITY_GROUP stages)
endif()
set_source_files_properties(build_module.cpp formulas.cpp plan_writer.cpp ${front}
  PROPERTIES UNITY_GROUP building)
set_source_files_properties(cuda_source.cpp host_source.cpp PROPERTIES UNITY_GROUP emitters)
set_target_properties(graft_codegen PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
