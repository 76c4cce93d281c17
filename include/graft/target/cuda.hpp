// Defines `Target::Kind::cuda`: the capabilities and loop passes of NVIDIA GPUs.
#pragma once

#include <graft/loop/optimize.hpp>
#include <graft/target/cuda/order_loads.hpp>
#include <graft/target/cuda/schedule.hpp>

namespace graft {
namespace detail {

extern const CodeGenerator cuda_generator;

inline std::vector<loop::NamedPass> cuda_loop_passes(const Target& target) {
  std::vector<loop::NamedPass> passes = loop::standard_passes(
      [target](loop::Func& func) { loop::detail::schedule_for_gpu(func, target); });
  passes.push_back(
      loop::named_pass("issue-loads-early", each_block(loop::detail::issue_loads_early)));
  return passes;
}

}  // namespace detail

// NOLINTNEXTLINE(misc-definitions-in-headers): see GRAFT_STAGE
GRAFT_STAGE constinit const Target::Kind Target::Kind::cuda{.name = "cuda",
                                                            .loop_passes = detail::cuda_loop_passes,
#ifdef GRAFT_COMPILED_STAGES
                                                            .generator = &detail::cuda_generator,
#endif
                                                            .has_matmul = true,
                                                            .has_half_matmul = true,
                                                            .has_matmul_bias = true,
                                                            .has_warps = true};

}  // namespace graft
