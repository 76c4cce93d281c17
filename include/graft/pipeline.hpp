// The tensor pipeline: from a model's ops to kernels and library calls.
#pragma once

#include <graft/pass/pass_manager.hpp>
#include <graft/pipeline/stages.hpp>

#ifndef GRAFT_COMPILED_STAGES
#include <graft/pipeline/fuse.hpp>
#include <graft/pipeline/group.hpp>
#include <graft/pipeline/lower.hpp>
#include <graft/pipeline/plan.hpp>
#include <graft/pipeline/preprocess.hpp>
#include <graft/target/cuda.hpp>
#include <graft/target/host.hpp>
#endif

namespace graft {

/// Creates the pass manager for one stage. Use it to enable timing, IR printing or hooks.
using PassManagerFactory = std::function<PassManager()>;

/// Adds the built-in passes of `stage`, without the options' stage extensions or the planning
/// passes.
inline void add_stage_passes(PassPipeline& passes, Stage stage, const PipelineOptions& options) {
  switch (stage) {
    case Stage::preprocess: return detail::add_preprocess_stage(passes, options);
    case Stage::group: return detail::add_group_stage(passes, options);
    case Stage::fuse: return detail::add_fuse_stage(passes, options);
    case Stage::lower: return detail::add_lower_stage(passes, options);
  }
}

/// Runs one stage, with the options' extensions around it. A program that is already lowered for
/// this kind of target stays as it is; one lowered for another kind is an error.
inline LogicalResult apply_stage(Program& program, Stage stage, const PipelineOptions& options,
                                 const PassManagerFactory& make_pass_manager = {}) {
  if (const auto kind = detail::lowered_for(program)) {
    if (*kind == options.target.kind.name) return success();
    return program.context().error({}, "the program is lowered for the target ",
                                   TextWriter().quoted(*kind).view(), ", not for \"",
                                   options.target.kind.name, '"');
  }
  PassManager manager = make_pass_manager ? make_pass_manager() : PassManager();
  const auto extend = [&](bool before) {
    for (const PipelineOptions::Extension& extension : options.extensions) {
      if (extension.stage == stage && extension.before == before) extension.add_passes(manager);
    }
  };
  extend(true);
  add_stage_passes(manager, stage, options);
  extend(false);
  if (stage == Stage::lower) detail::add_planning(manager, options);
  return manager.run(program);
}

/// Runs all four stages in order. It stops at the first failure, which has emitted a diagnostic.
inline LogicalResult apply_pipeline(Program& program, const PipelineOptions& options,
                                    const PassManagerFactory& make_pass_manager = {}) {
  for (const Stage stage : {Stage::preprocess, Stage::group, Stage::fuse, Stage::lower}) {
    if (failed(apply_stage(program, stage, options, make_pass_manager))) return failure();
  }
  return success();
}

}  // namespace graft
