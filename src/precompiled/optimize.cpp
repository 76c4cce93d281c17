// See graft/support/precompiled.hpp. Taking an inline function's address compiles it here.
#include <graft/transform/optimize.hpp>

[[gnu::used]] static constexpr auto optimize = &graft::add_optimize_passes;
