// The types of a tensor's elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <graft/support/enums.hpp>
#include <optional>
#include <string_view>

namespace graft {

/// The type of a tensor's elements. A `boolean` is stored as one byte that holds 0 or 1.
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
  std::string_view mlir_name;
  std::size_t bytes;
};
inline constexpr auto element_infos = enum_table<ElementType, ElementInfo>({
    // clang-format off
    {ElementType::boolean, {"bool", "i1",   1}},
    {ElementType::i8,      {"i8",   "i8",   1}},
    {ElementType::i16,     {"i16",  "i16",  2}},
    {ElementType::i32,     {"i32",  "i32",  4}},
    {ElementType::i64,     {"i64",  "i64",  8}},
    {ElementType::u8,      {"u8",   "ui8",  1}},
    {ElementType::u16,     {"u16",  "ui16", 2}},
    {ElementType::u32,     {"u32",  "ui32", 4}},
    {ElementType::u64,     {"u64",  "ui64", 8}},
    {ElementType::f16,     {"f16",  "f16",  2}},
    {ElementType::bf16,    {"bf16", "bf16", 2}},
    {ElementType::f32,     {"f32",  "f32",  4}},
    {ElementType::f64,     {"f64",  "f64",  8}},
    // clang-format on
});
}  // namespace detail

/// Returns the enumerator's name, but `bool` for `boolean`.
constexpr std::string_view name_of(ElementType type) {
  return detail::element_infos[static_cast<std::size_t>(type)].name;
}
/// Returns the size of one element in bytes.
constexpr std::size_t size_of(ElementType type) {
  return detail::element_infos[static_cast<std::size_t>(type)].bytes;
}
/// Whether `type` is f16, bf16, f32 or f64.
constexpr bool is_float(ElementType type) {
  using enum ElementType;
  return detail::is_any_of(type, f16, bf16, f32, f64);
}
/// Whether `type` is f16 or bf16.
constexpr bool is_half(ElementType type) { return is_float(type) && size_of(type) == 2; }
/// Whether `type` is a signed or unsigned integer. A `boolean` is neither.
constexpr bool is_integer(ElementType type) {
  return type != ElementType::boolean && !is_float(type);
}
/// Whether `type` is i8 or u8.
constexpr bool is_byte(ElementType type) { return is_integer(type) && size_of(type) == 1; }
constexpr bool is_signed_integer(ElementType type) {
  using enum ElementType;
  return detail::is_any_of(type, i8, i16, i32, i64);
}

/// Returns the type whose `name_of` is `name`, if there is one.
constexpr std::optional<ElementType> element_type_named(std::string_view name) {
  for (std::size_t i = 0; i < detail::element_infos.size(); ++i) {
    if (detail::element_infos[i].name == name) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

}  // namespace graft
