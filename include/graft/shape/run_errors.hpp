// The words for what a run finds wrong, which the interpreter and the runtime share.
#pragma once

#include <graft/shape/element_type.hpp>
#include <graft/support/wide.hpp>
#include <span>
#include <string>

namespace graft::detail {

/// Above any extent in memory, and far enough below 2^63 that sums of sizes have bounds.
inline constexpr std::int64_t max_extent = std::int64_t{1} << 56;

/// Set in the code of a kernel's check on a divisor.
inline constexpr int division_check = 1 << 16;

/// A front end in which no index counts from the end adds this to a negative one, which puts it
/// out of range of every tensor.
inline constexpr std::int64_t refused_index_offset = -(std::int64_t{1} << 62);

/// The rest of an error that starts with the op's name.
inline std::string explain_bad_index(std::int64_t index, std::int64_t extent) {
  if (index < refused_index_offset && index >= refused_index_offset - max_extent)
    index -= refused_index_offset;
  return "has the index " + std::to_string(index) + ", which is out of range for an extent of " +
         std::to_string(extent);
}

/// A size that is not constant, with its value: `2*n = 6`.
inline std::string explain_size(const std::string& formula, Wide value) {
  if (!fits_64_bits(value)) return formula + ", which is beyond 64 bits,";
  return formula + " = " + std::to_string(saturated(value));
}

/// `[a, b]`, of `spell(i)` for each i below `count`.
template <class Spell>
std::string bracketed(std::size_t count, const Spell& spell) {
  std::string text = "[";
  for (std::size_t i = 0; i < count; ++i) text += (i == 0 ? "" : ", ") + spell(i);
  return text + ']';
}

/// Why a tensor is not of the type that it must have, if it is not: the rest of a sentence that
/// starts with its name. Extent i of that type is written `formula(i)`, and is `value(i)`.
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
