#pragma once

#include <graft/lower/to_kernels.hpp>
#include <graft/pass/pass_manager.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/pipeline/stages.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see stages.hpp
GRAFT_STAGE void graft::detail::add_lower_stage(PassManager& manager,
                                                const PipelineOptions& options) {
  const Target& target = options.target;
  manager.add(
      PatternRewritePass("lower-to-kernels",
                         patterns(LowerFusion{{}, target}, LowerSerial<prim::Scan>{{}, target},
                                  LowerSerial<prim::Argsort>{{}, target},
                                  LowerSerial<prim::Scatter>{{}, target}, ViewToAlias{}),
                         {.fold = false}));
}
