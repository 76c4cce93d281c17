// Defines the `lower` stage, which outlines each kernel as a loop function and runs the target's
// loop passes on it. The planning passes of plan.hpp follow.
#pragma once

#include <graft/lower/explain.hpp>
#include <graft/lower/kernel_pass.hpp>
#include <graft/lower/to_kernels.hpp>
#include <graft/pass/pipeline.hpp>
#include <graft/pipeline/stages.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see GRAFT_STAGE
GRAFT_STAGE void graft::detail::add_outlining(PassPipeline& passes,
                                              const PipelineOptions& options) {
  passes.add("outline-kernels", [target = options.target, strict = options.strict_math](
                                    Operation module, PassState& state) {
    return outline_kernels(module, target, strict, state.rewrite_options());
  });
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
GRAFT_STAGE void graft::detail::add_lower_stage(PassPipeline& passes,
                                                const PipelineOptions& options) {
  add_outlining(passes, options);
  std::string problem;
  for (const loop::NamedPass& pass : options.loop_passes(problem))
    passes.add(kernel::KernelPass(pass));
  if (!problem.empty()) {
    passes.add("add-loop-passes",
               [problem](Operation op) { return op.context().error({}, problem); });
  }
  if (!options.fusion.explain) return;
  passes.add("explain-launches",
             [policy = options.fusion](Operation op) { explain_launches(op, policy); });
}
