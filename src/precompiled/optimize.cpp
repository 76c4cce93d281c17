// See graft/support/precompiled.hpp. Keeping an inline function's address has it compiled here.
#include <graft/transform/optimize.hpp>

[[gnu::used]] static constexpr auto optimize = &graft::add_optimize_passes;
