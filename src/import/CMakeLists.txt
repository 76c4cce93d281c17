file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
graft_library(import ${sources})
target_link_libraries(graft_import PUBLIC graft::codegen PRIVATE graft::system ${GRAFT_FMT})

# Most of these files share the same heavy headers, and so are built as a few units.
file(GLOB onnx_sources onnx/ops_*.cpp onnx/graph_reader.cpp onnx/node.cpp onnx/narrowing.cpp onnx/source.cpp
  library/*.cpp control_flow.cpp model_builder.cpp)
file(GLOB paddle_sources paddle/*.cpp)
set_source_files_properties(${onnx_sources} ${paddle_sources} PROPERTIES UNITY_GROUP operators)
# Not model.cpp, so that `load_model` links without the compiler.
set_source_files_properties(constants.cpp foreign_loader.cpp loader.cpp text_loader.cpp
  PROPERTIES UNITY_GROUP loaders)
set_source_files_properties(mapped_file.cpp tensor_file.cpp zip.cpp onnx/narrow_types.cpp onnx/proto.cpp
  onnx/tensor_proto.cpp PROPERTIES UNITY_GROUP readers)
# Half the time to build, and importing is quick.
target_compile_options(graft_import PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
set_target_properties(graft_import PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
