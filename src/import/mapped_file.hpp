// The bytes of a file, safe from whatever happens to the file afterwards.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace graft::import {

/// A file's bytes, which last as long as `owner` or a copy of it.
struct MappedFile {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// These throw `Error` with the cause alone. A pipe is read to its end.

/// Reads a file into memory.
MappedFile read_whole_file(const std::filesystem::path& path);

/// For weights. A large file is copied to a nameless one in a temporary folder, which is mapped:
/// pages that are never read, or only to be packed, then take no memory. Where that copy cannot be
/// made, the file is read into memory.
MappedFile map_file(const std::filesystem::path& path);

/// The extension of `path`, with its dot, in lower case.
std::string suffix_of(const std::filesystem::path& path);

/// `path`, or if there is no such file, one whose suffix differs only in case.
std::filesystem::path in_any_case(const std::filesystem::path& path);

}  // namespace graft::import
