// What every `opt` command starts with: the standard dialects and passes, and the plugin loader.
#pragma once

#include <graft/opt.hpp>

namespace graft::opt {

/// Adds the framework's own dialects and passes. The registry must not be moved afterwards.
void register_standard(OptRegistry& registry);

/// Loads the standard dialects, without their rules or any pass.
void load_standard_dialects(Context& context);

/// These parts of `register_standard` have files of their own, so that they compile in parallel.
void register_standard_dialects(OptRegistry& registry);
PatternSet arith_rules();

/// Loads a plugin, which is never unloaded. Throws `std::runtime_error` on failure.
void load_plugin(OptRegistry& registry, const std::string& path);

}  // namespace graft::opt
