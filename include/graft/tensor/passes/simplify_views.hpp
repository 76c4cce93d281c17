// Rules that remove views, or merge them into simpler ones.
//
//   reshape(reshape(x, [6]), [3, 2])          =>   reshape(x, [3, 2])
//   transpose(transpose(x, [1, 0]), [1, 0])   =>   x
#pragma once

#include <graft/tensor/passes/simplify_arithmetic.hpp>

namespace graft::detail::prim_rules {

inline constexpr auto is_zeros = named_function("is_zeros", [](const Shape& sizes) {
  return std::ranges::count(sizes, DimExpr(0)) == std::ssize(sizes);
});
inline constexpr auto is_ones = named_function(
    "is_ones", [](const Axes& list) { return std::ranges::count(list, 1) == std::ssize(list); });
inline constexpr auto is_sorted =
    named_function("is_sorted", [](const Axes& axes) { return std::ranges::is_sorted(axes); });
/// Returns the elements of `table` at `positions`.
inline constexpr auto composed =
    named_function("composed", [](const Axes& table, const Axes& positions) {
      Ints picked;
      for (const std::int64_t position : positions) picked.push_back(table[position]);
      return picked;
    });

// Reshapes that only add or drop extents of 1.

/// If `to` is `from` with extents of 1 inserted, returns where in `to` each axis of `from` lands.
inline std::optional<Ints> axes_between_ones(const Shape& from, const Shape& to) {
  Ints axes;
  for (std::int64_t axis = 0; axis < std::ssize(to); ++axis) {
    if (axes.size() < from.size() && from[axes.size()] == to[axis]) {
      axes.push_back(axis);
    } else if (to[axis] != 1) {
      return std::nullopt;
    }
  }
  return axes.size() == from.size() ? std::optional(axes) : std::nullopt;
}

inline constexpr auto adds_ones = named_function(
    "adds_ones",
    [](const Shape& from, const Shape& to) { return axes_between_ones(from, to).has_value(); });
/// Returns the axes that `axes_between_ones` finds, or an empty list if `adds_ones` does not hold.
inline constexpr auto kept_axes =
    named_function("kept_axes", [](const Shape& from, const Shape& to) {
      return axes_between_ones(from, to).value_or(Ints());
    });
inline constexpr auto includes = named_function(
    "includes", [](const Axes& all, const Axes& some) { return std::ranges::includes(all, some); });
/// Returns the position in `all` of each of `some`.
inline constexpr auto places_in =
    named_function("places_in", [](const Axes& all, const Axes& some) {
      Ints places;
      for (const std::int64_t axis : some)
        places.push_back(std::ranges::find(all, axis) - all.begin());
      return places;
    });

// A slice of a slice. The inner one has `starts` and `steps`.

/// Returns the starts and steps of the merged slice, or nothing if a number would be too large or
/// the ranks differ.
inline std::optional<std::pair<Dims, Ints>> merge_slices(const Shape& starts, const Axes& steps,
                                                         const Shape& outer_starts,
                                                         const Axes& outer_steps) {
  const std::size_t rank = starts.size();
  if (steps.size() != rank || outer_starts.size() != rank || outer_steps.size() != rank)
    return std::nullopt;
  std::pair<Dims, Ints> merged;
  for (std::size_t i = 0; i < rank; ++i) {
    if (std::abs(steps[i]) >> 12 != 0 || std::abs(outer_steps[i]) >> 12 != 0) return std::nullopt;
    merged.first.push_back(starts[i] + outer_starts[i] * steps[i]);
    if (merged.first.back().overflowed()) return std::nullopt;
    merged.second.push_back(steps[i] * outer_steps[i]);
  }
  return merged;
}
inline constexpr auto slices_merge = named_function(
    "slices_merge", [](const auto&... slices) { return merge_slices(slices...).has_value(); });
inline constexpr auto merged_starts = named_function("merged_starts", [](const auto&... slices) {
  return merge_slices(slices...).value_or(std::pair<Dims, Ints>()).first;
});
inline constexpr auto merged_steps = named_function("merged_steps", [](const auto&... slices) {
  return merge_slices(slices...).value_or(std::pair<Dims, Ints>()).second;
});

// A slice of a concat.

/// Returns the operand of the concat that holds the whole slice, and the slice's starts within it.
/// The operand is null if there is none.
inline std::pair<Value, Dims> find_part(const ValueRange& parts, std::int64_t axis,
                                        const Shape& starts, const Axes& steps,
                                        const Shape& shape) {
  Dims inside = starts.to_vector();
  for (const Value part : steps[axis] == 1 ? parts : ValueRange()) {
    const DimExpr extent = tensor_type(part).dims[axis];
    if (provably_le(0, inside.at(axis)) && provably_le(inside[axis] + shape[axis], extent))
      return {part, inside};
    inside[axis] = inside[axis] - extent;
  }
  return {};
}
inline constexpr auto is_in_one_part = named_function("is_in_one_part", [](const auto&... slice) {
  return static_cast<bool>(find_part(slice...).first);
});
inline constexpr auto part_holding =
    named_function("part_holding", [](const auto&... slice) { return find_part(slice...).first; });
inline constexpr auto starts_in_part = named_function(
    "starts_in_part", [](const auto&... slice) { return find_part(slice...).second; });

// clang-format off
inline constexpr auto views = patterns(
    rule("broadcast-same", op<Broadcast>(x, _, c),     x).when(shape_of(x) == c),
    rule("reshape-same",   op<Reshape>(x, c),          x).when(shape_of(x) == c),
    rule("transpose-same", op<Transpose>(x, c),        x).when(is_sorted(c)),
    rule("slice-all",      op<Slice>(x, c1, c2, c3),   x).when(shape_of(x) == c3 && is_zeros(c1) && is_ones(c2)),
    rule("pad-nothing",    op<Pad>(x, _, c1, c2),      x).when(is_zeros(c1) && is_zeros(c2)),
    rule("concat-one",     op<Concat>(variadic(x)),    x),

    rule("broadcast-broadcast", op<Broadcast>(op<Broadcast>(x, c1), c2, c3),
                                op<Broadcast>(x, composed(c2, c1), c3)),
    rule("transpose-transpose", op<Transpose>(op<Transpose>(x, c1), c2),
                                op<Transpose>(x, composed(c1, c2))),

    rule("reshape-reshape",     op<Reshape>(op<Reshape>(x), c), op<Reshape>(x, c)),
    rule("reshape-added-ones",  op<Reshape>(op<Broadcast>(x, c1, c2), c), op<Reshape>(x, c))
        .when(adds_ones(shape_of(x), c2) && kept_axes(shape_of(x), c2) == c1),
    rule("reshape-adds-ones",   op<Reshape>(x, c), op<Broadcast>(x, kept_axes(shape_of(x), c), c))
        .when(adds_ones(shape_of(x), c)),
    rule("reshape-drops-ones",  op<Reshape>(op<Broadcast>(x, c1, c2), c),
                                op<Broadcast>(x, places_in(kept_axes(c, c2), c1), c))
        .when(adds_ones(c, c2) && includes(kept_axes(c, c2), c1)),

    rule("slice-slice",  op<Slice>(op<Slice>(x, c1, c2), c3, c4, c),
                         op<Slice>(x, merged_starts(c1, c2, c3, c4), merged_steps(c1, c2, c3, c4), c))
        .when(slices_merge(c1, c2, c3, c4)),
    rule("slice-concat", op<Slice>(op<Concat>(x, c), c1, c2, c3),
                         op<Slice>(part_holding(x, c, c1, c2, c3), starts_in_part(x, c, c1, c2, c3), c2, c3))
        .when(is_in_one_part(x, c, c1, c2, c3)));
// clang-format on

}  // namespace graft::detail::prim_rules
