// Reads and writes files that a user names. "-" means standard input or output. A failure throws
// `std::runtime_error`.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace graft::runtime {

std::string read_input(const std::string& path);

/// Replaces a regular file atomically, keeping its mode. If `path` is a symbolic link, its target
/// is replaced.
void write_output(const std::string& path, std::string_view text);

/// Throws if writing `output` would replace `input`, under any of its names.
void check_not_read(const std::string& output, const std::filesystem::path& input);

/// Replaces a file atomically, and returns 0 or an errno. The new file has `mode`, or the owner and
/// the mode of `old` if that is not null.
int replace_file(const std::filesystem::path& path, std::string_view text, unsigned mode,
                 const struct stat* old = nullptr);

}  // namespace graft::runtime
