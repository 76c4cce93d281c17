// Importers for the Paddle ops that create, reshape, slice and index tensors.
#include "import/paddle/node.hpp"

namespace graft::import::paddle {
namespace {

Dims declared_shape(Node& n) {
  const Ints shape = n.integers("shape");
  return {shape.begin(), shape.end()};
}

Expr from_attribute(Node& n, std::string_view name) {
  return n.builder().constant(n.tensor(name, n.result().element));
}

/// Returns the part of `x` that the starts, ends and steps select; they are the operands from
/// `first` on. An axis in `indexed` is dropped, and its start is an index.
Expr selected_part(Node& n, Expr x, std::size_t first, const Ints& indexed) {
  const Ints axes = n.integers("axes");
  const Dims starts = n.sizes(first);
  const Dims ends = n.sizes(first + 1);
  const Ints steps = n.has_operand(first + 2) ? n.axes(first + 2) : Ints(axes.size(), 1);
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size()) {
    refuse("starts, ends, axes and strides must have one length");
  }
  // The limits of int32 stand for no bound.
  const auto open = [](DimExpr bound) {
    constexpr std::int64_t limit = std::numeric_limits<std::int32_t>::max();
    if (!bound.is_constant() || (bound.value() < limit && bound.value() > -limit)) return bound;
    return DimExpr(bound.value() > 0 ? detail::unbounded.high : detail::unbounded.low);
  };
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (std::ranges::find(indexed, axes[i]) != indexed.end()) {
      // For the index -1, Paddle writes the end 0, which as a bound would select nothing.
      x = slice(x, axes[i], from_either_end(starts[i], x.dim(axes[i])), 1);
    } else if (steps[i] < 0) {
      // As in Python, a start before the first element selects nothing. ONNX would clamp it.
      const std::int64_t step = -std::max(steps[i], -detail::max_extent);
      x = slice_between(flip(x, axes[i]), axes[i], open(-1 - starts[i]), open(-1 - ends[i]), step);
    } else {
      x = slice_between(x, axes[i], open(starts[i]), open(ends[i]), steps[i]);
    }
  }
  return squeeze(x, indexed);
}

Exprs read_paddle_slice(Node& n) { return selected_part(n, n[0], 1, n.integers("decrease_axis")); }

/// Builds `x[...] = value`. The value may leave out the axes that an integer selects.
Expr assign_to_part(Node& n, Expr value, std::size_t first) {
  const Expr at =
      selected_part(n, positions(n.builder(), n[0].dims()), first, n.integers("decrease_axes"));
  if (!n.integers("none_axes").empty() && element_count(value.dims()) != 1)
    refuse("None among the indices is supported only when one number is assigned");
  value = squeeze(cast(value, n[0].element()), axis_range(0, value.rank() - at.rank()));
  return scatter(n[0], at, broadcast_to(value, at.dims()), prim::Combiner::replace);
}

Expr read_batch_like(Node& n) {
  Dims dims = declared_shape(n);
  dims[ops::checked_axis(n.integer("output_dim_idx"), std::ssize(dims))] =
      n[0].dim(n.integer("input_dim_idx"));
  std::ranges::transform(
      dims, axis_range(0, std::ssize(dims)), dims.begin(),
      [&](DimExpr dim, std::int64_t axis) { return dim == -1 ? n[0].dim(axis) : dim; });
  return broadcast_to(reshape(from_attribute(n, "value"), {}), dims);
}

Expr read_linspace(Node& n) {
  const DimExpr count = sizes_in(n.scalar(2, ElementType::i64))[0];
  const Expr start = n.scalar(0, ElementType::f64);
  const Expr step = (n.scalar(1, ElementType::f64) - start) /
                    n.builder().scalar(ElementType::f64, max(count - 1, 1));
  return start + n.builder().iota(ElementType::f64, count) * step;
}

/// Imports squeeze, which keeps any axis whose extent is not 1. The declared rank of the result
/// decides whether an axis of symbolic extent is dropped.
Expr read_paddle_squeeze(Node& n) {
  const Expr x = n[0];
  Ints axes = x.rank() == 0 ? Ints() : n.axes(1);
  if (axes.empty()) axes = axis_range(0, x.rank());
  std::erase_if(axes, [&](std::int64_t axis) { return provably_different(x.dim(axis), 1); });
  const auto drops_too_many = [&] {
    return x.rank() - std::ssize(axes) < std::ssize(n.result().shape);
  };
  if (drops_too_many())
    std::erase_if(axes, [&](std::int64_t axis) { return fixed(x.dim(axis)) != 1; });
  return squeeze(x, axes);
}

Exprs read_sections(Node& n) {
  Dims sizes = n.sizes(1);
  const DimExpr rest =
      n[0].dim(n.axis(2)) - std::accumulate(sizes.begin(), sizes.end(), DimExpr(1));
  std::ranges::replace(sizes, DimExpr(-1), rest);
  return split(n[0], n.axis(2), sizes);
}

Exprs equal_parts(Expr x, std::int64_t axis, std::int64_t count) {
  constexpr std::int64_t most = 1 << 16;
  if (count < 1 || count > most) refuse("cannot split into {} parts", count);
  return split(x, axis, Dims(count, floor_div(x.dim(axis), count)));
}

Exprs read_unbind(Node& n) {
  const std::int64_t axis = n.integer("axis");
  Exprs parts = equal_parts(n[0], axis, fixed(n[0].dim(axis)));
  for (Expr& part : parts) part = squeeze(part, {axis});
  return parts;
}

Expr read_tile(Node& n) {
  const Dims repeats = n.sizes(1);
  const Expr x = unsqueeze(n[0], axis_range(0, std::ssize(repeats) - n[0].rank()));
  return tile(x, detail::joined(Dims(x.rank() - std::ssize(repeats), 1), repeats));
}

Expr read_roll(Node& n) {
  const Dims shifts = n.sizes(1);
  Ints axes = n.integers("axis");
  Expr x = axes.empty() ? flatten(n[0]) : n[0];
  if (axes.empty()) axes = {0};
  if (shifts.size() != axes.size()) refuse("there must be one shift for each axis");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const DimExpr moved = floor_mod(shifts[i], x.dim(axes[i]));
    const DimExpr rest = x.dim(axes[i]) - moved;
    x = concat({slice(x, axes[i], rest, moved), slice(x, axes[i], 0, rest)}, axes[i]);
  }
  return reshape(x, n[0].dims());
}

Exprs read_range(Node& n) {
  const ElementType type = n.result().element;
  const Expr start = n.scalar(0, type);
  const Expr step = n.scalar(2, type);
  if (!is_float(type)) return range(start, n.scalar(1, type), step);
  // Paddle counts in the type of the elements, where ONNX divides in f64.
  const Expr count = ceil((widen(n.scalar(1, type)) - widen(start)) / widen(step));
  const DimExpr size = max(integers_in(cast(count, ElementType::i64))[0], 0);
  return widen(start) + n.builder().iota(count.element(), size) * widen(step);
}

void add_sources(OperatorTable& table) {
  table.add("full", [](Node& n) {
    return broadcast_to(reshape(from_attribute(n, "value"), {}), declared_shape(n));
  });
  table.add("full_int_array", [](Node& n) { return from_attribute(n, "value"); });
  table.add("assign_value",
            [](Node& n) { return reshape(from_attribute(n, "values"), declared_shape(n)); });
  table.add("full_like",
            [](Node& n) { return broadcast_to(n.scalar(1, n.result().element), n[0].dims()); });
  table.add("full_with_tensor",
            [](Node& n) { return broadcast_to(n.scalar(0, n.result().element), n.sizes(1)); });
  table.add("full_batch_size_like", [](Node& n) { return read_batch_like(n); });
  table.add("linspace", [](Node& n) { return read_linspace(n); });
  table.add("eye", [](Node& n) {
    const auto counting = [&](std::size_t i) {
      return n.builder().iota(ElementType::i64, sizes_in(n.scalar(i, ElementType::i64))[0]);
    };
    return equal(unsqueeze(counting(0), {1}), counting(1));
  });
  table.add("shape", [](Node& n) { return n.builder().sizes(n[0].dims()); });
  table.add("numel", [](Node& n) {
    return n.builder().scalar(ElementType::i64, element_count(n[0].dims()));
  });
  table.readers.insert(
      {{"shape64", table.readers["shape"]}, {"arange", read_range}, {"range_v2", read_range}});
}

}  // namespace

void add_tensor_ops(OperatorTable& table) {
  add_sources(table);
  for (const std::string_view name :
       {"assign", "assign_out", "share_data", "memcpy", "memcpy_d2h", "memcpy_h2d"}) {
    table.add(name, [](Node& n) { return n[0]; });
  }
  table.add("cast", [](Node& n) { return wrapping_cast(n[0], n.result().element); });
  table.add("0.combine", [](Node& n) {
    Exprs all;
    for (std::size_t i = 0; i < n.operand_count(); ++i) all.push_back(n[i]);
    return all;
  });
  table.add("0.split", [](Node& n) { return n.list(0); });
  table.add("0.slice", [](Node& n) {
    return n.list(0)[ops::checked_axis(n.integer("index"), std::ssize(n.list(0)))];
  });

  table.add("reshape",
            [](Node& n) { return reshape_by(n[0], n.builder().sizes(n.sizes(1)), true); });
  table.add("flatten", [](Node& n) {
    if (n[0].rank() == 0) return flatten(n[0]);
    return flatten(n[0], n[0].axis(n.integer("start_axis")), n[0].axis(n.integer("stop_axis")) + 1);
  });
  table.add("squeeze", [](Node& n) { return read_paddle_squeeze(n); });
  table.add("unsqueeze", [](Node& n) {
    Expr x = n[0];
    for (const std::int64_t axis : n.axes(1)) x = unsqueeze(x, {axis});
    return x;
  });
  table.add("expand", [](Node& n) { return expand(n[0], n.sizes(1)); });
  table.add("expand_as", [](Node& n) { return expand(n[0], n[1].dims()); });
  table.add("tile", [](Node& n) { return read_tile(n); });
  table.add("transpose", [](Node& n) { return transpose(n[0], n.integers("perm")); });
  table.add("flip", [](Node& n) {
    Expr x = n[0];
    for (const std::int64_t axis : n.integers("axis")) x = flip(x, axis);
    return x;
  });
  table.add("roll", [](Node& n) { return read_roll(n); });
  table.add("concat", [](Node& n) { return concat(n.list(0), n.axis(1)); });
  table.add("stack", [](Node& n) { return stack(n.list(0), n.integer("axis")); });
  table.add("split_with_num",
            [](Node& n) { return equal_parts(n[0], n.axis(1), n.integer("num")); });
  table.readers.insert({{"slice", read_paddle_slice},
                        {"strided_slice", read_paddle_slice},
                        {"split", read_sections},
                        {"unbind", read_unbind},
                        {"unstack", read_unbind}});

  table.add("gather", [](Node& n) {
    return take(n[0], n[1].rank() == 2 ? squeeze(n[1], {1}) : n[1], n.axis(2));
  });
  table.add("set_value", [](Node& n) {
    return assign_to_part(
        n, reshape(n.builder().constant(n.tensor("values", n[0].element())), declared_shape(n)), 1);
  });
  table.add("set_value_with_tensor", [](Node& n) { return assign_to_part(n, n[1], 2); });
  table.add("masked_fill", [](Node& n) { return where(n[1], cast(n[2], n[0].element()), n[0]); });
  table.add("repeat_interleave",
            [](Node& n) { return repeat_each(n[0], n.integer("axis"), n.integer("repeats")); });
  table.add("index_select", [](Node& n) { return take(n[0], n[1], n.integer("axis")); });
  table.add("gather_nd", [](Node& n) { return gather_nd(n[0], n[1], 0); });
  table.add("take_along_axis", [](Node& n) { return take_along(n[0], n[1], n.integer("axis")); });
  table.add("tril", [](Node& n) {
    return triangle(n[0], n.builder().scalar(ElementType::i64, n.integer("diagonal")), false);
  });
  table.add("triu", [](Node& n) {
    return triangle(n[0], n.builder().scalar(ElementType::i64, n.integer("diagonal")), true);
  });
  table.add("one_hot", [](Node& n) {
    const Expr classes =
        n.builder().iota(ElementType::i64, sizes_in(n.scalar(1, ElementType::i64))[0]);
    // The lookup fails the run if a label is out of range.
    return equal(unsqueeze(take(classes, not_negative(n[0]), 0), {-1}), classes);
  });
}

}  // namespace graft::import::paddle
