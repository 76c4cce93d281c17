// Ops on `ops::Expr` that only move elements. An axis may be negative, to count from the end. A
// view that changes nothing is not created.
#pragma once

#include <algorithm>
#include <graft/tensor/ops/builder.hpp>

namespace graft::ops {

/// Broadcasts `x` to `dims`. Its axis i becomes axis `axes[i]`, and `axes` must ascend.
inline Expr broadcast_along(Expr x, const Ints& axes, const Dims& dims) {
  if (x.dims() == dims) return x;
  return x.builder().create(prim::Broadcast{.input = x, .axes = axes, .shape = dims});
}

/// Broadcasts `x` to `dims`, aligning the last axes as NumPy does.
inline Expr broadcast_to(Expr x, const Dims& dims) {
  if (x.rank() > std::ssize(dims))
    fail("cannot broadcast " + to_string(x.dims()) + " to the lower rank of " + to_string(dims));
  // Where `broadcast_shapes` assumed two extents to be equal, require that instead of broadcasting.
  Dims equal = x.dims();
  for (std::size_t i = 0, at = dims.size() - equal.size(); i < equal.size(); ++i, ++at) {
    if (detail::broadcast_only_if_equal(equal[i], dims[at])) {
      x.builder().require(Relation::equal, equal[i], dims[at], "the operands' shapes do not match");
      equal[i] = dims[at];
    }
  }
  if (equal != x.dims()) x = x.builder().create(prim::Reshape{.input = x, .shape = equal});
  return broadcast_along(x, axis_range(std::ssize(dims) - x.rank(), std::ssize(dims)), dims);
}

/// Gives `x` the shape `dims`, in row-major order. The number of elements must not change.
inline Expr reshape(Expr x, const Dims& dims) {
  return x.dims() == dims ? x : x.builder().create(prim::Reshape{.input = x, .shape = dims});
}

/// Returns `x` with the extents `dims`, which must equal its own. Equalities that are not proved
/// are checked at run time. `what` starts the error message.
inline Expr conform(Expr x, const Dims& dims, const std::string& what) {
  if (x.rank() != std::ssize(dims))
    fail(what + ": expected " + to_string(dims) + ", not " + to_string(x.dims()));
  for (std::int64_t i = 0; i < x.rank(); ++i)
    x.builder().require(Relation::equal, x.dim(i), dims[i], what);
  return reshape(x, dims);
}

/// Permutes the axes: axis i of the result is axis `permutation[i]` of `x`.
inline Expr transpose(Expr x, Ints permutation) {
  for (std::int64_t& axis : permutation) axis = x.axis(axis);
  if (permutation == axis_range(0, x.rank())) return x;
  return x.builder().create(prim::Transpose{.input = x, .permutation = permutation});
}

/// Moves axis `from` to position `to`. The other axes keep their order.
inline Expr move_axis(Expr x, std::int64_t from, std::int64_t to) {
  Ints permutation = axis_range(0, x.rank());
  permutation.erase(permutation.begin() + x.axis(from));
  permutation.insert(permutation.begin() + x.axis(to), x.axis(from));
  return transpose(x, permutation);
}

/// Inserts axes of extent 1, at the positions `axes` of the result.
inline Expr unsqueeze(Expr x, const Ints& axes) {
  const std::int64_t rank = x.rank() + std::ssize(axes);
  const Ints kept = detail::other_axes(sorted_axes(axes, rank), rank);
  Dims dims(rank, 1);
  for (std::int64_t i = 0; i < x.rank(); ++i) dims[kept[i]] = x.dim(i);
  return broadcast_along(x, kept, dims);
}

/// Drops `axes`, whose extents must be 1.
inline Expr squeeze(Expr x, const Ints& axes) {
  const Ints dropped = sorted_axes(axes, x.rank());
  for (const std::int64_t axis : dropped) {
    x.builder().require(Relation::equal, x.dim(axis), 1, "only an extent of 1 can be squeezed");
  }
  return reshape(x, detail::pick(x.dims(), detail::other_axes(dropped, x.rank())));
}

/// Replaces the axes [first, last) of `x` by `middle`.
inline Expr reshape_axes(Expr x, std::int64_t first, std::int64_t last, const Dims& middle) {
  return reshape(x,
                 detail::joined(detail::joined(x.dims(0, first), middle), x.dims(last, x.rank())));
}
/// Merges the axes [first, last) into one.
inline Expr flatten(Expr x, std::int64_t first, std::int64_t last) {
  return reshape_axes(x, first, last, {element_count(x.dims(first, last))});
}
/// Merges all axes into one.
inline Expr flatten(Expr x) { return flatten(x, 0, x.rank()); }
/// Splits `axis` into `parts`.
inline Expr unflatten(Expr x, std::int64_t axis, const Dims& parts) {
  return reshape_axes(x, x.axis(axis), x.axis(axis) + 1, parts);
}

/// Takes `length` elements along `axis`, from `start` and `step` apart. All must be in range.
inline Expr slice(Expr x, std::int64_t axis, DimExpr start, DimExpr length, std::int64_t step = 1) {
  axis = x.axis(axis);
  if (start == 0 && step == 1 && length == x.dim(axis)) return x;
  Dims starts(x.rank(), 0);
  Ints steps(x.rank(), 1);
  Dims dims = x.dims();
  starts[axis] = start;
  steps[axis] = length == 1 ? 1 : step;
  dims[axis] = length;
  return x.builder().create(
      prim::Slice{.input = x, .starts = starts, .steps = steps, .shape = dims});
}

/// Takes the elements at `position` along `axis`, and drops that axis.
inline Expr select(Expr x, std::int64_t axis, DimExpr position) {
  return squeeze(slice(x, axis, position, 1), {axis});
}
/// Reverses `axis`.
inline Expr flip(Expr x, std::int64_t axis) {
  return slice(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
}

/// Joins `parts` along `axis`. They must agree in element type and in their other extents.
inline Expr concat(Exprs parts, std::int64_t axis) {
  if (parts.empty()) fail("there is nothing to concatenate");
  axis = parts[0].axis(axis);
  const Expr first = parts[0];
  std::erase_if(parts, [&](Expr part) { return part.dim(axis) == 0; });
  if (parts.size() <= 1) return parts.empty() ? first : parts[0];
  if (constexpr auto most = prim::Concat::max_inputs; parts.size() > most) {
    Exprs groups;
    for (auto at = parts.begin(); at != parts.end();) {
      const auto begin = std::exchange(at, at + std::min<std::ptrdiff_t>(most, parts.end() - at));
      groups.push_back(concat({begin, at}, axis));
    }
    return concat(groups, axis);
  }
  Dims dims = parts[0].dims();
  for (const Expr part : parts) {
    for (std::int64_t i = 0; i < std::min(part.rank(), std::ssize(dims)); ++i) {
      dims[i] = detail::simpler(dims[i], part.dim(i));
    }
  }
  std::vector<Value> inputs;
  for (const Expr part : parts) {
    dims[axis] = part.dim(axis);
    inputs.push_back(conform(part, dims, "tensors to concatenate differ on another axis"));
  }
  return first.builder().create(prim::Concat{.inputs = inputs, .axis = axis});
}

/// Pads each axis with `fill`, of rank 0: by `low` before and `high` after. A negative amount
/// crops.
inline Expr pad(Expr x, const Dims& low, const Dims& high, Expr fill) {
  if (low == Dims(x.rank(), 0) && high == low) return x;
  return x.builder().create(prim::Pad{.input = x, .fill = fill, .low = low, .high = high});
}

/// Returns the sliding windows over the last axes; see `prim::Window`.
inline Expr windows(Expr x, const Ints& sizes, const Ints& steps, const Ints& dilations) {
  return x.builder().create(
      prim::Window{.input = x, .sizes = sizes, .steps = steps, .dilations = dilations});
}

/// Reads `x` at `indices`; see `prim::Gather`.
inline Expr gather(Expr x, const Exprs& indices, std::int64_t first_axis, const Ints& sources) {
  const std::vector<Value> values(indices.begin(), indices.end());
  return x.builder().create(
      prim::Gather{.input = x, .indices = values, .first_axis = first_axis, .sources = sources});
}

/// NumPy's `take`: the axes of `indices` replace `axis`.
inline Expr take(Expr x, Expr indices, std::int64_t axis) {
  axis = x.axis(axis);
  Ints sources = axis_range(0, x.rank());
  for (std::int64_t i = axis; i < x.rank(); ++i)
    sources[i] = i == axis ? -1 : i + indices.rank() - 1;
  return gather(x, indices, axis, sources);
}

/// NumPy's `take_along_axis`, without broadcasting: the result has the shape of `indices`.
inline Expr take_along(Expr x, Expr indices, std::int64_t axis) {
  if (indices.rank() != x.rank()) fail("the indices must have the rank of the data");
  Ints sources = axis_range(0, x.rank());
  sources[x.axis(axis)] = -1;
  return gather(x, indices, 0, sources);
}

}  // namespace graft::ops
