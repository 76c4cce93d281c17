// Runs the pipeline for callers that expect exceptions.
#pragma once

#include <graft/pipeline/options.hpp>

namespace graft {
class Program;
}  // namespace graft

namespace graft::codegen {

/// Calls `apply_pipeline`, and throws its diagnostics as an `Error` if it fails.
void lower(Program& program, const PipelineOptions& options);

}  // namespace graft::codegen
