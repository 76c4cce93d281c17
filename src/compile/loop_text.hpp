// Loop passes on loop text, for `graft opt`.
#pragma once

#include <graft/loop/named_pass.hpp>
#include <graft/target.hpp>
#include <span>
#include <string>

namespace graft::runtime {

/// Runs the named passes on each function of `text`, and prints them. `file` is for messages.
/// Throws `Error`.
std::string run_loop_passes(std::string_view file, std::string_view text,
                            std::span<const std::string> passes, const Target& target);

/// Lists the target's loop passes, and those of the other stock targets.
std::vector<loop::NamedPass> stock_loop_passes(const Target& target);

}  // namespace graft::runtime
