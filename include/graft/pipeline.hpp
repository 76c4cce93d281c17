// The tensor pipeline: from a model's ops to kernels and library calls.
#pragma once

#include <graft/pass/pass_manager.hpp>
#include <graft/pipeline/stages.hpp>

#ifndef GRAFT_COMPILED_STAGES
#include <graft/pipeline/fuse.hpp>
#include <graft/pipeline/group.hpp>
#include <graft/pipeline/lower.hpp>
#include <graft/pipeline/preprocess.hpp>
#endif

namespace graft {

/// Makes the manager for one stage: the place to ask for timing, IR printing or hooks.
using PassManagerFactory = std::function<PassManager()>;

/// Adds a stage's own passes, with the options' extensions around them.
inline void add_stage(PassManager& manager, Stage stage, const PipelineOptions& options) {
  const auto extend = [&](bool before) {
    for (const PipelineOptions::Extension& extension : options.extensions) {
      if (extension.stage == stage && extension.before == before) extension.add_passes(manager);
    }
  };
  extend(true);
  switch (stage) {
    case Stage::preprocess: detail::add_preprocess_stage(manager, options); break;
    case Stage::group: detail::add_group_stage(manager, options); break;
    case Stage::fuse: detail::add_fuse_stage(manager, options); break;
    case Stage::lower: detail::add_lower_stage(manager, options); break;
  }
  extend(false);
}

inline LogicalResult apply_stage(Program& program, Stage stage, const PipelineOptions& options,
                                 const PassManagerFactory& make_pass_manager = {}) {
  PassManager manager = make_pass_manager ? make_pass_manager() : PassManager();
  add_stage(manager, stage, options);
  return manager.run(program);
}

/// The first failure stops it, after a diagnostic.
inline LogicalResult apply_pipeline(Program& program, const PipelineOptions& options,
                                    const PassManagerFactory& make_pass_manager = {}) {
  for (const Stage stage : {Stage::preprocess, Stage::group, Stage::fuse, Stage::lower}) {
    if (failed(apply_stage(program, stage, options, make_pass_manager))) return failure();
  }
  return success();
}

}  // namespace graft
