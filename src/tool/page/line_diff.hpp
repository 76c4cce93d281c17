// Compares two printouts of a program, line by line.
#pragma once

#include <string_view>
#include <vector>

namespace graft::tool {

struct DiffLine {
  char mark;  ///< `-` for a removed line, `+` for an added one, and a space for one that stays.
  std::string_view text;
};

/// Returns all lines of both texts, merged. Lines that differ only in the numbers of their values
/// count as equal, since one new op renumbers all that follow it.
std::vector<DiffLine> diff_lines(std::string_view before, std::string_view after);

}  // namespace graft::tool
