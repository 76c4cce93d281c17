#pragma once

#include <graft/lower/to_kernels.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/pass/pipeline.hpp>
#include <graft/pipeline/stages.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see stages.hpp
GRAFT_STAGE void graft::detail::add_lower_stage(PassPipeline& passes,
                                                const PipelineOptions& options) {
  const Target& target = options.target;
  passes.add(
      PatternRewritePass("lower-to-kernels",
                         patterns(LowerFusion{{}, target}, LowerSerial<prim::Scan>{{}, target},
                                  LowerSerial<prim::Argsort>{{}, target},
                                  LowerSerial<prim::Scatter>{{}, target}, ViewToAlias{}),
                         {.fold = false}));
}
