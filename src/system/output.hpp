// Files that a user names. "-" is the standard stream. Failure throws std::runtime_error.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace graft::runtime {

std::string read_input(const std::string& path);

/// A regular file is replaced whole or not at all, and keeps its mode. Through a link, it is the
/// file that is replaced.
void write_output(const std::string& path, std::string_view text);

/// Throws if writing `output` would replace `input`, under any of its names.
void check_not_read(const std::string& output, const std::filesystem::path& input);

}  // namespace graft::runtime
