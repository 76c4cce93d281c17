// Emits C++ for a loop function that is scheduled for the host.
#pragma once

#include <graft/codegen/generator.hpp>

namespace graft::codegen {

inline constexpr std::string_view host_prelude =
#include "host_prelude.inc"
    ;

/// Returns a single function, with the parameters that docs/targets.md lists.
std::vector<KernelSource> host_kernels(const loop::Func& func);

}  // namespace graft::codegen
