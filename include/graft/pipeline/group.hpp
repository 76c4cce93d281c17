#pragma once

#include <graft/fusion/group.hpp>
#include <graft/lower/around_matmuls.hpp>
#include <graft/lower/channels_last.hpp>
#include <graft/lower/library_calls.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/pass/pipeline.hpp>
#include <graft/pipeline/stages.hpp>
#include <graft/tensor/detail/check_formula.hpp>

#ifndef GRAFT_COMPILED_STAGES
#include <graft/pipeline/preprocess.hpp>
#endif

// NOLINTNEXTLINE(misc-definitions-in-headers): see GRAFT_STAGE
GRAFT_STAGE void graft::detail::add_group_stage(PassPipeline& passes,
                                                const PipelineOptions& options) {
  const Target& target = options.target;
  const PatternSet around_matmuls =
      patterns(ScaleBeforeView{}, WidenHalfMatmul{{}, target}, MergeSiblingMatmuls{{}, target});
  passes.add("prepare-library-calls", [target, around_matmuls](Operation op, PassState& state) {
    if (failed(check_formulas(op))) return failure();  // Users' patterns may have made ops.
    const bool permuted = target.kind.has_convolution && ChannelsLast().run(op);
    const auto rewrites =
        apply_greedily(op, around_matmuls, {.fold = false}, state.rewrite_options());
    if (!rewrites) return failure();
    return permuted || *rewrites != 0 ? simplify_prims(op, state) : success();
  });
  // Before grouping, so that the views which a library can read through are not made into kernels.
  passes.add(PatternRewritePass(
      "form-library-calls",
      patterns(graft::detail::ExpandConv{}, graft::detail::MatmulToLibraryCall{{}, target},
               graft::detail::MatmulToReduction{}),
      {.fold = false}));
  passes.add("group-ops", [](Operation op) { graft::detail::group_ops(op); });
}
