// Defines the `fuse` stage, which divides each GroupOp into one FusionOp for each kernel.
#pragma once

#include <graft/fusion/fuse.hpp>
#include <graft/pass/pipeline.hpp>
#include <graft/pipeline/stages.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see GRAFT_STAGE
GRAFT_STAGE void graft::detail::add_fuse_stage(PassPipeline& passes,
                                               const PipelineOptions& options) {
  passes.add(
      "fuse-groups", [policy = options.fusion, target = options.target](Operation op, PassState&) {
        op.walk<GroupOp>([&](Op<GroupOp> group) { graft::detail::fuse(group, policy, target); });
        return success();
      });
}
