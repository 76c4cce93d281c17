// Gives access to the bytes of a file, unaffected by later changes to the file.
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

// These throw `Error` with only the cause, not the path. A pipe is read to its end.

/// Reads a file into memory.
MappedFile read_whole_file(const std::filesystem::path& path);

/// Maps a file of weights. A large file is copied to an unnamed temporary file, which is mapped, so
/// that pages that are never read, or are read only to be packed, take no memory. If that copy
/// cannot be made, the file is read into memory.
MappedFile map_file(const std::filesystem::path& path);

/// Returns the extension of `path`, with its dot, in lower case.
std::string suffix_of(const std::filesystem::path& path);

/// Returns `path`, or if there is no such file, one whose suffix differs only in case.
std::filesystem::path in_any_case(const std::filesystem::path& path);

}  // namespace graft::import
