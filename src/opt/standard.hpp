#pragma once

#include <graft/opt.hpp>

namespace graft::opt {

/// Adds the framework's own dialects and passes. The registry must then stay where it is.
void register_standard(OptRegistry& registry);

/// Only the dialects.
void load_standard_dialects(Context& context);

/// Parts of `register_standard`, which have files of their own so that they compile side by side.
void register_standard_dialects(OptRegistry& registry);
PatternSet arith_rules();

/// It is never unloaded. Throws std::runtime_error if it cannot be loaded.
void load_plugin(OptRegistry& registry, const std::string& path);

}  // namespace graft::opt
