// Builds a module, or prints one product of the pipeline.
#include <graft/lower/kernels.hpp>
#include <graft/pipeline.hpp>
#include <graft/runtime/executable.hpp>
#include <graft/text/dot.hpp>
#include <graft/text/printer.hpp>

#include "codegen/build_module.hpp"
#include "codegen/nvrtc.hpp"
#include "codegen/or_throw.hpp"
#include "compile/lower.hpp"

namespace graft {
namespace {
using runtime::or_throw;

std::string emit_code(const Program& program, Artifact artifact, const Target& target) {
  const CodeGenerator& generator = codegen::generator_of(target);
  std::string source(generator.prelude);
  for (const loop::Func* func : kernel::functions_of(program)) {
    for (const KernelSource& part : generator.emit(*func)) source += '\n' + part.text;
  }
  if (artifact == Artifact::source) return source;
  if (generator.loader != Device::cuda || target.architectures.size() != 1)
    throw Error("PTX and CUBIN are made only for the cuda target, and for one architecture");
  cuda::CompiledProgram compiled =
      cuda::Nvrtc().compile(source, "sm_" + std::to_string(target.architectures[0]));
  return std::move(artifact == Artifact::ptx ? compiled.ptx : compiled.cubin);
}

}  // namespace

void codegen::lower(Program& program, const PipelineOptions& options) {
  (void)or_throw(program.context(), [&] { return apply_pipeline(program, options); });
}

Module build(Program& program, const PipelineOptions& options, const std::string& cache_dir) {
  codegen::lower(program, options);
  return codegen::build_module(program, options.target, cache_dir, 0, codegen::Sharing::none)
      .module;
}

std::string emit(Program& program, Artifact artifact, const PipelineOptions& options) {
  if (artifact == Artifact::module) return build(program, options).to_bytes();
  if (artifact == Artifact::dot) {
    for (const Stage stage : {Stage::preprocess, Stage::group, Stage::fuse})
      (void)or_throw(program.context(), [&] { return apply_stage(program, stage, options); });
    return to_dot(program.module());
  }
  codegen::lower(program, options);
  if (artifact == Artifact::ir) return to_string(program);
  if (artifact != Artifact::loops) return emit_code(program, artifact, options.target);
  std::string text;
  for (const loop::Func* func : kernel::functions_of(program))
    text += (text.empty() ? "" : "\n") + loop::to_string(*func);
  return text;
}

}  // namespace graft
