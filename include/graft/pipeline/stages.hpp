// Declares the functions that add each stage's passes. Their definitions come from the other
// headers in this folder, or from a library: see GRAFT_STAGE.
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
/// Runs the simplifications of the `preprocess` stage, which the `group` stage needs too.
GRAFT_STAGE LogicalResult simplify_prims(Operation root, PassState& state, bool widens_weights);
GRAFT_STAGE void add_group_stage(PassPipeline& passes, const PipelineOptions& options);
GRAFT_STAGE void add_fuse_stage(PassPipeline& passes, const PipelineOptions& options);
GRAFT_STAGE void add_lower_stage(PassPipeline& passes, const PipelineOptions& options);
/// Adds only the first pass of the `lower` stage, which outlines the kernels.
GRAFT_STAGE void add_outlining(PassPipeline& passes, const PipelineOptions& options);
/// Adds the planning passes, which end the `lower` stage, after any passes of the user's.
GRAFT_STAGE void add_planning(PassPipeline& passes, const PipelineOptions& options);
/// Returns the kind of target that the program is lowered and planned for, or nothing.
GRAFT_STAGE std::optional<std::string> lowered_for(const Program& program);

}  // namespace graft::detail
