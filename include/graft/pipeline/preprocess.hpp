// Defines the `preprocess` stage, which decomposes `nn` ops into `prim` ops and simplifies them.
#pragma once

#include <graft/pipeline/stages.hpp>
#include <graft/tensor/preprocess.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see GRAFT_STAGE
GRAFT_STAGE void graft::detail::add_preprocess_stage(PassPipeline& passes,
                                                     const PipelineOptions& options) {
  graft::detail::add_preprocess_passes(passes, options.rules ? *options.rules : PatternSet());
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
GRAFT_STAGE graft::LogicalResult graft::detail::simplify_prims(Operation root, PassState& state,
                                                               bool widens_weights) {
  return apply_greedily(root, graft::detail::prim_simplifications(widens_weights), {},
                        state.rewrite_options());
}
