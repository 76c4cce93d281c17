// How the IR is printed and parsed.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace graft {

/// Options for `to_string`. The defaults print the short form, with no buffer elided.
struct PrintOptions {
  /// Write MLIR's generic form.
  bool generic = false;
  /// Write every location. Otherwise only those that were read from `loc(...)` are written.
  bool locations = false;
  /// Write only the size of a larger buffer. Such text cannot be read back.
  std::size_t max_buffer_bytes = std::numeric_limits<std::size_t>::max();
};

/// Options for `parse_program`. The defaults reject ops and types that no loaded dialect has, and
/// verify the program.
struct ParseOptions {
  /// The file's name, for locations.
  std::string_view name = "<text>";
  /// Keep the ops and types that no loaded dialect has.
  bool allow_unregistered = false;
  bool verify = true;
  /// The number of the text's first line in its file.
  std::uint32_t first_line = 1;
};

}  // namespace graft
