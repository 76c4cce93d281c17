// The passes of each stage. They are defined beside this header, or in a library: see GRAFT_STAGE.
#pragma once

#include <graft/pipeline/options.hpp>
#include <graft/support/result.hpp>
#include <optional>

namespace graft {
class Operation;
class PassPipeline;
class PassState;
class Program;
}  // namespace graft

namespace graft::detail {

GRAFT_STAGE void add_preprocess_stage(PassPipeline& passes, const PipelineOptions& options);
/// A part of that stage, which a later one needs too.
GRAFT_STAGE LogicalResult simplify_prims(Operation root, PassState& state, bool widens_weights);
GRAFT_STAGE void add_group_stage(PassPipeline& passes, const PipelineOptions& options);
GRAFT_STAGE void add_fuse_stage(PassPipeline& passes, const PipelineOptions& options);
GRAFT_STAGE void add_lower_stage(PassPipeline& passes, const PipelineOptions& options);
/// The start of that stage.
GRAFT_STAGE void add_outlining(PassPipeline& passes, const PipelineOptions& options);
/// What ends it, after any passes of the user's.
GRAFT_STAGE void add_planning(PassPipeline& passes, const PipelineOptions& options);
/// The kind of target for which the program has been through all that, if it has.
GRAFT_STAGE std::optional<std::string> lowered_for(const Program& program);

}  // namespace graft::detail
