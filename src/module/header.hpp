// The header of a module file. docs/modules.md describes the format.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "system/checksum.hpp"

namespace graft::runtime {

/// The tables follow the header. After them, at a multiple of 64 bytes, come the weights and the
/// code.
struct FileHeader {
  /// The magic detects a transfer in text mode, which would change its first byte or its line end.
  static constexpr std::string_view wanted_magic = "\x89GRAFT\r\n";
  static constexpr std::uint64_t current_version = 1;

  std::array<char, 8> magic;
  std::uint64_t version;
  std::uint64_t checksum;  ///< Covers the rest of the file.
  std::uint64_t file_bytes, table_bytes;
};
static_assert(std::endian::native == std::endian::little && sizeof(FileHeader) == 40);

/// Computes the checksum of `file`, which must contain a whole header.
inline std::uint64_t checksum_of(std::string_view file) {
  return checksum(file.substr(offsetof(FileHeader, file_bytes)));
}

}  // namespace graft::runtime
