// Spells a scheduled loop function as C++ for the host.
#pragma once

#include <graft/codegen/generator.hpp>

namespace graft::codegen {

inline constexpr std::string_view host_prelude =
#include "host_prelude.inc"
    ;

/// One function, with the parameters that docs/targets.md lists.
std::vector<KernelSource> host_kernels(const loop::Func& func);

}  // namespace graft::codegen
