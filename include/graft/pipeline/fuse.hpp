#pragma once

#include <graft/fusion/fuse.hpp>
#include <graft/pass/pass_manager.hpp>
#include <graft/pipeline/stages.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see stages.hpp
GRAFT_STAGE void graft::detail::add_fuse_stage(PassManager& manager,
                                               const PipelineOptions& options) {
  manager.add("fuse-groups", [policy = options.fusion](Operation op, PassState&) {
    op.walk<GroupOp>([&](Op<GroupOp> group) { fuse(group, policy); });
    return success();
  });
}
