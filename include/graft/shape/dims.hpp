// Lists of extents (shapes) and of axes, with broadcasting and other helpers.
#pragma once

#include <graft/shape/dim_expr.hpp>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace graft {

/// A list of extents, outermost first.
using Dims = std::vector<DimExpr>;
/// A list of axes, or of constant extents.
using Ints = std::vector<std::int64_t>;

/// Returns the product of the extents, which is 1 for an empty list.
inline DimExpr element_count(std::span<const DimExpr> dims) {
  DimExpr count = 1;
  for (const DimExpr dim : dims) count = count * dim;
  return count;
}

/// Returns the extents as integers, or nothing unless all are constant.
inline std::optional<Ints> as_constants(std::span<const DimExpr> dims) {
  Ints extents;
  for (const DimExpr dim : dims) {
    if (!dim.is_constant()) return std::nullopt;
    extents.push_back(dim.value());
  }
  return extents;
}

/// Returns the values of the extents. All their symbols must be bound.
inline Ints evaluate(std::span<const DimExpr> dims, const DimBindings& bindings) {
  Ints extents;
  for (const DimExpr dim : dims) extents.push_back(dim.evaluate(bindings));
  return extents;
}

/// Formats a shape, for example as `[batch, 384]`.
inline std::string to_string(std::span<const DimExpr> dims) {
  std::string text;
  for (const DimExpr dim : dims) text += (text.empty() ? "" : ", ") + to_string(dim);
  return '[' + text + ']';
}

namespace detail {

/// Returns the less complex of two extents that must be equal, and `a` in a tie.
inline DimExpr simpler(DimExpr a, DimExpr b) { return b.complexity() < a.complexity() ? b : a; }

/// Whether one extent is `min(other, c)` for a constant c above 1, as when a table of positions is
/// sliced to a sequence's length. Then both are 1 or neither is, so they must be equal to
/// broadcast.
inline bool broadcast_only_if_equal(DimExpr a, DimExpr b) {
  const auto clips = [](DimExpr clipped, DimExpr whole) {
    return clipped.kind() == DimKind::min && clipped.lhs() == whole &&
           clipped.rhs().is_constant() && clipped.rhs().value() > 1;
  };
  return clips(a, b) || clips(b, a);
}

}  // namespace detail

/// Returns the shape that `a` and `b` broadcast to by NumPy's rule. It does not check that they do.
inline Dims broadcast_shapes(std::span<const DimExpr> a, std::span<const DimExpr> b) {
  if (a.size() < b.size()) std::swap(a, b);
  Dims dims(a.begin(), a.end());
  for (std::size_t i = 0, at = a.size() - b.size(); i < b.size(); ++i, ++at) {
    dims[at] = detail::broadcast_only_if_equal(a[at], b[i]) ? detail::simpler(a[at], b[i])
                                                            : broadcast(a[at], b[i]);
  }
  return dims;
}

/// Returns the axes [first, last), which is an empty list unless `last` is above `first`.
inline Ints axis_range(std::int64_t first, std::int64_t last) {
  Ints axes(static_cast<std::size_t>(std::max<std::int64_t>(last - first, 0)));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

namespace detail {

/// Returns the axes below `rank` that are not in `axes`.
inline Ints other_axes(std::span<const std::int64_t> axes, std::int64_t rank) {
  Ints others = axis_range(0, rank);
  std::erase_if(others, [&](std::int64_t axis) { return std::ranges::count(axes, axis) != 0; });
  return others;
}

inline Dims pick(std::span<const DimExpr> dims, std::span<const std::int64_t> axes) {
  Dims picked;
  for (const std::int64_t axis : axes) picked.push_back(dims[axis]);
  return picked;
}

template <class T>
std::vector<T> joined(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

}  // namespace detail

}  // namespace graft
