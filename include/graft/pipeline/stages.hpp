// The passes of each stage.
//
// They are defined in headers, and take a minute to compile. With GRAFT_COMPILED_STAGES, which
// linking `graft::runtime` defines, they are only declared here and come from that library.
#pragma once

#include <graft/pipeline/options.hpp>
#include <graft/support/result.hpp>

#ifdef GRAFT_COMPILED_STAGES
#define GRAFT_STAGE
#else
#define GRAFT_STAGE inline
#endif

namespace graft {
class Operation;
class PassPipeline;
class PassState;
}  // namespace graft

namespace graft::detail {

GRAFT_STAGE void add_preprocess_stage(PassPipeline& passes, const PipelineOptions& options);
/// A part of that stage, which a later one needs too.
GRAFT_STAGE LogicalResult simplify_prims(Operation root, PassState& state);
GRAFT_STAGE void add_group_stage(PassPipeline& passes, const PipelineOptions& options);
GRAFT_STAGE void add_fuse_stage(PassPipeline& passes, const PipelineOptions& options);
GRAFT_STAGE void add_lower_stage(PassPipeline& passes, const PipelineOptions& options);

}  // namespace graft::detail
