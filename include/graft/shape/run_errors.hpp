// The messages and codes of run-time errors, which the interpreter and the runtime share.
#pragma once

#include <graft/shape/element_type.hpp>
#include <graft/support/wide.hpp>
#include <span>
#include <string>

namespace graft::detail {

/// The limit on an extent. It exceeds any that fits in memory, and is far enough below 2^63 that
/// sums of sizes still have bounds.
inline constexpr std::int64_t max_extent = std::int64_t{1} << 56;

/// This bit is set in the error code of a kernel's check for division by zero.
inline constexpr int division_check = 1 << 16;

/// A front end whose indices never count from the end adds this to a negative index, which puts it
/// out of range of every tensor.
inline constexpr std::int64_t refused_index_offset = -(std::int64_t{1} << 62);

/// Describes an index that is out of range. The text is to follow the op's name.
inline std::string explain_bad_index(std::int64_t index, std::int64_t extent) {
  if (index < refused_index_offset && index >= refused_index_offset - max_extent)
    index -= refused_index_offset;
  return "has the index " + std::to_string(index) + ", which is out of range for an extent of " +
         std::to_string(extent);
}

/// Formats a symbolic size with its value, as in `2*n = 6`.
inline std::string explain_size(const std::string& formula, Wide value) {
  if (!fits_64_bits(value)) return formula + ", which is beyond 64 bits,";
  return formula + " = " + std::to_string(saturated(value));
}

/// Formats `spell(i)` for each i below `count` as a list, `[a, b]`.
template <class Spell>
std::string bracketed(std::size_t count, const Spell& spell) {
  std::string text = "[";
  for (std::size_t i = 0; i < count; ++i) text += (i == 0 ? "" : ", ") + spell(i);
  return text + ']';
}

/// Describes how a tensor differs from its required type, or returns nothing if it matches. The
/// text is to follow the tensor's name. `formula(i)` is the text of required extent i, and
/// `value(i)` is its value.
template <class Formula, class Value>
std::optional<std::string> explain_mismatch(ElementType element,
                                            std::span<const std::int64_t> shape, ElementType wanted,
                                            std::size_t rank, const Formula& formula,
                                            const Value& value) {
  if (element != wanted) {
    return "holds " + std::string(name_of(element)) + ", but must hold " +
           std::string(name_of(wanted));
  }
  const auto extent = [&](std::size_t i) { return std::to_string(shape[i]); };
  const auto shapes = [&] {
    return "has the shape " + bracketed(shape.size(), extent) + ", but must have " +
           bracketed(rank, formula);
  };
  if (shape.size() != rank) return shapes();
  for (std::size_t i = 0; i < rank; ++i) {
    if (value(i) == shape[i]) continue;
    const std::string number = std::to_string(value(i));
    return shapes() + ": axis " + std::to_string(i) + " is " + extent(i) + ", not " +
           (formula(i) == number ? "" : formula(i) + " = ") + number;
  }
  return std::nullopt;
}

}  // namespace graft::detail
