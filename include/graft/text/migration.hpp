// What the parser needs to read text that earlier releases stored.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace graft::detail {

/// Whether Graft declares this op, but release 0.1 kept it unregistered. Stored text may then use
/// the name for something that does not fit the declaration.
inline bool was_unregistered_in_0_1(std::string_view name) {
  const std::size_t dot = name.find('.');
  const std::string_view dialect = name.substr(0, dot);
  if (dialect == "cf" || dialect == "scf" || dialect == "memref" || dialect == "ub") return true;
  constexpr std::array<std::string_view, 10> declared{"constant", "addi", "subi", "muli", "andi",
                                                      "ori",      "xori", "shli", "cmpi", "select"};
  return dialect == "arith" && std::ranges::count(declared, name.substr(dot + 1)) == 0;
}

}  // namespace graft::detail
