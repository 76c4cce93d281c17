#include <graft/fusion/ops.hpp>
#include <graft/lower/ops.hpp>
#include <graft/pipeline.hpp>
#include <graft/pipeline/preprocess.hpp>
#include <graft/tensor/nn.hpp>

#include "runtime/stages/tensor_passes.hpp"

void graft::runtime::register_tensor_dialects(Context& context, PassRegistry& passes) {
  context.load<Dialect<TensorDialects, FusionDialect, JitDialect>>();
  register_tensor_passes(passes);
  const auto add = [&](const char* name, Stage stage, const char* summary) {
    passes.add(name, summary,
               [stage](PassPipeline& pipeline) { add_stage_passes(pipeline, stage, {}); });
  };
  add("group", Stage::group, "Forms library calls, and gathers the ops between them.");
  add("fuse", Stage::fuse, "Divides each group into kernels.");
  add("lower", Stage::lower, "Replaces each kernel's ops by a launch.");
}
