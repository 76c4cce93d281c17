#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace graft::import {

/// A file's bytes, which last as long as `owner` or a copy of it.
struct MappedFile {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

/// Maps a file read-only; a pipe is read to its end. Throws `Error` with the cause alone.
MappedFile map_file(const std::filesystem::path& path);

}  // namespace graft::import
