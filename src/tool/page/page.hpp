// The page that `--html` writes: one file, with no script and no link to anything outside it.
#pragma once

#include <graft/runtime/session.hpp>

#include "compile/trace.hpp"

namespace graft::tool {

/// `profile` is empty unless the model ran. `trace` is empty for a module, which holds no program.
std::string write_page(const std::string& model, std::string_view target, codegen::Trace trace,
                       std::span<const ProfileEntry> profile);

}  // namespace graft::tool
