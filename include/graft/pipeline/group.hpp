// Defines the `group` stage, which turns products into library calls or generated kernels, and
// gathers the ops between them into GroupOps.
#pragma once

#include <graft/fusion/group.hpp>
#include <graft/lower/around_matmuls.hpp>
#include <graft/lower/channels_last.hpp>
#include <graft/lower/coded_weights.hpp>
#include <graft/lower/form_attention.hpp>
#include <graft/lower/gpu_products.hpp>
#include <graft/lower/grow_caches.hpp>
#include <graft/lower/integer_products.hpp>
#include <graft/lower/library_calls.hpp>
#include <graft/lower/matmul_bias.hpp>
#include <graft/lower/scatter_rows.hpp>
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
  const bool strict = options.strict_math;
  passes.add("grow-caches", [](Operation op) {
    // The user's patterns may have created new ops.
    if (failed(check_formulas(op))) return failure();
    grow_caches(op);
    return success();
  });

  PatternSet whole_products;
  if ((target.kind.has_attention || target.has_tensor_cores()) && !strict)
    whole_products.add(patterns(FormAttention{{}, target}));
  if (target.kind.has_integer_products)
    whole_products.add(patterns(FindIntegerMatmul{{}, strict}, FindIntegerConv{{}, strict}));
  passes.add(PatternRewritePass("find-products", whole_products, {.fold = false}));

  PatternSet narrow_weights = patterns(WidenHalfMatmul{{}, target, strict});
  if (target.kind.packs_weights) narrow_weights.add(patterns(KeepWeightsCoded{{}, strict}));
  const PatternSet around_matmuls = patterns(ScaleBeforeView{}, MergeSiblingMatmuls{{}, target});
  passes.add("prepare-library-calls", [=](Operation op, PassState& state) {
    const auto apply = [&](const PatternSet& set) {
      return succeeded(apply_greedily(op, set, {.fold = false}, state.rewrite_options()));
    };
    // Weights that have no narrow form are widened once, where they are packed.
    const auto simplify = [&] {
      return succeeded(simplify_prims(op, state, target.kind.packs_weights));
    };
    if (!apply(patterns(ScatterWholeRows{})) || !apply(narrow_weights) || !apply(around_matmuls) ||
        !simplify())
      return failure();
    if ((!target.kind.has_convolution && !target.kind.has_warps) || !ChannelsLast(target).run(op))
      return success();
    return success(apply(narrow_weights) && apply(around_matmuls) && simplify());
  });
  if (target.kind.has_warps) {
    passes.add("generate-products", [target](Operation op, PassState& state) {
      return generate_products(op, target, state.rewrite_options());
    });
  }
  // This runs before grouping, so that views that a library can read as strides become no kernels.
  PatternSet calls = patterns(ExpandConv{}, MatmulToLibraryCall{{}, target}, MatmulToReduction{});
  if (target.kind.runs_tiles) calls.add(patterns(ExtremeOfEachRowFirst{}));
  passes.add(PatternRewritePass("form-library-calls", calls, {.fold = false}));
  if (target.kind.has_matmul_bias)
    passes.add(PatternRewritePass("fuse-matmul-bias", patterns(FuseMatmulBias{{}, strict}),
                                  {.fold = false}));
  passes.add("group-ops", [](Operation op) { graft::detail::group_ops(op); });
}
