#pragma once

#include <graft/lower/explain.hpp>
#include <graft/lower/to_kernels.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/pass/pipeline.hpp>
#include <graft/pipeline/stages.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see stages.hpp
GRAFT_STAGE void graft::detail::add_lower_stage(PassPipeline& passes,
                                                const PipelineOptions& options) {
  passes.add(PatternRewritePass(
      "lower-to-kernels",
      lowering_patterns(options.target, options.strict_math, loop::detail::SerialOps{}),
      {.fold = false}));
  if (!options.fusion.explain) return;
  passes.add("explain-launches", [policy = options.fusion](Operation op, PassState&) {
    return explain_launches(op, policy), success();
  });
}
