// The types of a tensor's elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace graft {

/// A `boolean` is stored as one byte that holds 0 or 1.
enum class ElementType : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64
};

namespace detail {
struct ElementInfo {
  std::string_view name;
  std::size_t bytes;
};
inline constexpr std::array<ElementInfo, 13> element_infos{{{"bool", 1},
                                                            {"i8", 1},
                                                            {"i16", 2},
                                                            {"i32", 4},
                                                            {"i64", 8},
                                                            {"u8", 1},
                                                            {"u16", 2},
                                                            {"u32", 4},
                                                            {"u64", 8},
                                                            {"f16", 2},
                                                            {"bf16", 2},
                                                            {"f32", 4},
                                                            {"f64", 8}}};
}  // namespace detail

/// The enumerator's name, but `bool` for `boolean`.
constexpr std::string_view name_of(ElementType type) {
  return detail::element_infos[static_cast<std::size_t>(type)].name;
}
/// In bytes.
constexpr std::size_t size_of(ElementType type) {
  return detail::element_infos[static_cast<std::size_t>(type)].bytes;
}
/// A half is f16 or bf16. A `boolean` is no integer.
constexpr bool is_float(ElementType type) { return type >= ElementType::f16; }
constexpr bool is_half(ElementType type) { return is_float(type) && size_of(type) == 2; }
constexpr bool is_integer(ElementType type) {
  return type != ElementType::boolean && !is_float(type);
}
constexpr bool is_signed_integer(ElementType type) {
  return type >= ElementType::i8 && type <= ElementType::i64;
}

/// The inverse of `name_of`.
constexpr std::optional<ElementType> element_type_named(std::string_view name) {
  for (std::size_t i = 0; i < detail::element_infos.size(); ++i) {
    if (detail::element_infos[i].name == name) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

}  // namespace graft
