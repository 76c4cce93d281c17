#include <graft/fusion/ops.hpp>
#include <graft/pipeline.hpp>
#include <graft/pipeline/preprocess.hpp>
#include <graft/tensor/meaning.hpp>
#include <graft/tensor/nn.hpp>

#include "compile/stages/tensor_passes.hpp"

void graft::runtime::register_tensor_dialects(Context& context, PassRegistry& passes) {
  context.load<Dialect<TensorDialects, FusionDialect>>();
  attach_tensor_meanings(context);
  register_tensor_passes(passes);
  const auto add = [&](const char* name, Stage stage, const char* summary) {
    passes.add(name, summary, [stage](PassPipeline& pipeline) {
      add_stage_passes(pipeline, stage, {});
      if (stage == Stage::lower) detail::add_planning(pipeline, {});
    });
  };
  add("group", Stage::group, "Forms library calls, and gathers the ops between them.");
  add("fuse", Stage::fuse, "Divides each group into kernels.");
  add("lower", Stage::lower, "Outlines and schedules the kernels, and plans the run.");
  register_lowering(context, passes);
}

graft::PatternSet graft::runtime::tensor_rules() { return detail::prim_simplifications(); }
