// Tests and tables on enums that do not depend on the order of the enumerators.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace graft::detail {

template <class Enum, class... Others>
constexpr bool is_any_of(Enum value, Others... others) {
  return ((value == others) || ...);
}

template <class Enum, class T>
struct EnumRow {
  Enum key;
  T value;
};

/// Builds an array that is indexed by enumerator, from one row per enumerator in any order.
template <class Enum, class T = std::string_view, std::size_t N>
consteval std::array<T, N> enum_table(const EnumRow<Enum, T> (&rows)[N]) {
  std::array<T, N> table{};
  std::array<bool, N> seen{};
  for (const auto& [key, value] : rows) {
    const auto at = static_cast<std::size_t>(key);
    if (seen[at]) throw "graft: an enumerator has two rows";
    seen[at] = true;
    table[at] = value;
  }
  return table;
}

}  // namespace graft::detail
