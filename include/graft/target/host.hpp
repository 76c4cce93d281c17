// Defines `Target::Kind::host`: the capabilities and loop passes of the host CPU.
#pragma once

#include <graft/loop/optimize.hpp>
#include <graft/target/host/schedule.hpp>

namespace graft {
namespace detail {

extern const CodeGenerator host_generator;

inline std::vector<loop::NamedPass> host_loop_passes(const Target& target) {
  return loop::standard_passes(
      [target](loop::Func& func) { loop::detail::schedule_for_host(func, target); });
}

}  // namespace detail

// NOLINTNEXTLINE(misc-definitions-in-headers): see GRAFT_STAGE
GRAFT_STAGE constinit const Target::Kind Target::Kind::host{.name = "host",
                                                            .loop_passes = detail::host_loop_passes,
#ifdef GRAFT_COMPILED_STAGES
                                                            .generator = &detail::host_generator,
#endif
                                                            .has_matmul = true,
                                                            .has_convolution = true,
                                                            .has_integer_products = true,
                                                            .has_attention = true,
                                                            .packs_weights = true,
                                                            .runs_tiles = true,
                                                            .has_simd = true};

}  // namespace graft
