#pragma once

#include <graft/fusion/group.hpp>
#include <graft/lower/library_calls.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/pass/pipeline.hpp>
#include <graft/pipeline/stages.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see stages.hpp
GRAFT_STAGE void graft::detail::add_group_stage(PassPipeline& passes,
                                                const PipelineOptions& options) {
  // First, so that the views which a library can read through are not made into kernels.
  passes.add(
      PatternRewritePass("form-library-calls",
                         patterns(ExpandConvWithoutLibrary{{}, options.target},
                                  MatmulToLibraryCall{{}, options.target}, MatmulToReduction{}),
                         {.fold = false}));
  passes.add("group-ops", [](Operation op, PassState&) { return group_ops(op), success(); });
}
