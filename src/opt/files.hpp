// The command's input and output. "-" is the standard stream. Failure throws std::runtime_error.
#pragma once

#include <string>
#include <string_view>

namespace graft::opt {

std::string read_input(const std::string& path);

/// A regular file is replaced whole or not at all.
void write_output(const std::string& path, std::string_view text);

}  // namespace graft::opt
