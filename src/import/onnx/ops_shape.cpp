// Importers for the ONNX operators that make constants, query shapes, or rearrange elements.
#include "import/onnx/graph_reader.hpp"

namespace graft::import::onnx {
namespace {

template <class Number>
Tensor tensor_of(ElementType type, const std::vector<Number>& values, bool scalar) {
  Tensor tensor(type, {std::ssize(values)});
  std::ranges::copy(values, tensor.elements<Number>().begin());
  return scalar ? tensor.reshaped({}) : tensor;
}

Tensor listed_constant(OnnxNode& n) {
  if (n.has_attribute("value_int"))
    return tensor_of(ElementType::i64, Ints{n.integer("value_int")}, true);
  if (n.has_attribute("value_ints"))
    return tensor_of(ElementType::i64, n.integers("value_ints"), false);
  if (n.has_attribute("value_floats"))
    return tensor_of(ElementType::f32, n.numbers("value_floats"), false);
  if (!n.has_attribute("value_float")) refuse("strings and sparse tensors are not supported");
  return tensor_of(ElementType::f32, std::vector{static_cast<float>(n.number("value_float", 0))},
                   true);
}

Item read_constant(OnnxNode& n) {
  const Attribute* value = n.impl().take_attribute("value");
  if (value == nullptr) return {n.builder().constant(listed_constant(n))};
  if (!value->tensor) refuse("the attribute 'value' must be a tensor");
  return n.impl().reader.constant(*value->tensor);
}

Expr read_center_crop_pad(OnnxNode& n) {
  const Dims sizes = sizes_in(n[1]);
  const Ints axes = n.has_attribute("axes") ? n.integers("axes") : axis_range(0, n[0].rank());
  if (sizes.size() != axes.size()) refuse("there must be one size for each axis");
  Expr x = n[0];
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const DimExpr added = sizes[i] - x.dim(axes[i]);
    const DimExpr low = floor_div(max(added, 0), 2) - floor_div(max(-added, 0), 2);
    x = pad_axis(x, axes[i], low, added - low);
  }
  return x;
}

Expr read_shape(OnnxNode& n) {
  n.impl().take_narrow_input(0);
  const std::int64_t rank = n[0].rank();
  const auto bound = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  return n.builder().sizes(n[0].dims(bound(n.integer("start", 0)), bound(n.integer("end", rank))));
}

Expr read_squeeze(OnnxNode& n) {
  Ints axes = attribute_or_input(n, "axes", 1);
  if (n.has_input(1) || !axes.empty()) return squeeze(n[0], axes);
  for (std::int64_t axis = 0; axis < n[0].rank(); ++axis) {
    if (!provably_different(n[0].dim(axis), 1) && fixed(n[0].dim(axis)) == 1) axes.push_back(axis);
  }
  return squeeze(n[0], axes);
}

Expr read_flatten(OnnxNode& n) {
  const Expr x = n[0];
  const std::int64_t given = n.integer("axis", 1);
  const std::int64_t axis = given == x.rank() ? given : x.axis(given);
  return reshape(x, {element_count(x.dims(0, axis)), element_count(x.dims(axis, x.rank()))});
}

/// The input and the given shape broadcast to each other.
Expr read_expand(OnnxNode& n) {
  const Dims given = sizes_in(n[1]);
  const Dims dims = broadcast_shapes(n[0].dims(), given);
  for (std::size_t i = 0, at = dims.size() - given.size(); i < given.size(); ++i, ++at) {
    n.builder().require(Relation::broadcasts, given[i], dims[at], "the shapes do not match");
  }
  return expand(n[0], dims);
}

Exprs read_split(OnnxNode& n) {
  const std::int64_t axis = n[0].axis(n.integer("axis", 0));
  const auto count = static_cast<std::int64_t>(n.output_count());
  if (n.integer("num_outputs", count) != count || count == 0)
    refuse("num_outputs is not the number of outputs");
  Dims sizes = symbolic_list(n, "split", 1);
  if (sizes.empty()) {
    sizes.resize(count, ceil_div(n[0].dim(axis), count));
    sizes.back() = n[0].dim(axis) - sizes[0] * (count - 1);
  }
  return split(n[0], axis, sizes);
}

Expr read_slice(OnnxNode& n) {
  const Dims starts = symbolic_list(n, "starts", 1);
  const Dims ends = symbolic_list(n, "ends", 2);
  Ints axes = attribute_or_input(n, "axes", 3);
  if (axes.empty()) axes = axis_range(0, std::ssize(starts));
  const Ints steps = n.has_input(4) ? constant_integers(n[4]) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    refuse("starts, ends, axes and steps must have one length");
  }
  Expr x = n[0];
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = slice_between(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Expr read_pad(OnnxNode& n) {
  const Expr x = n[0];
  const Dims pads = symbolic_list(n, "pads", 1);
  const Ints axes = n.has_input(3) ? constant_integers(n[3]) : axis_range(0, x.rank());
  if (pads.size() != 2 * axes.size()) refuse("there must be two pads for each axis");
  Dims low(x.rank(), 0);
  Dims high = low;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    low[x.axis(axes[i])] = pads[i];
    high[x.axis(axes[i])] = pads[i + axes.size()];
  }
  const Expr fill = n.has_input(2) ? reshape(n[2], {}) : x.like(n.number("value", 0));
  const std::size_t mode = n.choice("mode", {"constant", "edge", "reflect", "wrap"});
  constexpr std::array borders{Border::edge, Border::reflect, Border::wrap};
  return mode == 0 ? pad(x, low, high, fill) : pad_from_border(x, low, high, borders[mode - 1]);
}

Expr read_depth_to_space(OnnxNode& n) {
  const Expr x = n[0];
  const DimExpr block = n.integer("blocksize");
  const DimExpr depth = floor_div(x.dim(1), block * block);
  const Expr blocks = n.choice("mode", {"DCR", "CRD"}) == 0
                          ? transpose(unflatten(x, 1, {block, block, depth}), {0, 3, 4, 1, 5, 2})
                          : transpose(unflatten(x, 1, {depth, block, block}), {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {x.dim(0), depth, x.dim(2) * block, x.dim(3) * block});
}

Expr read_space_to_depth(OnnxNode& n) {
  const Expr x = n[0];
  const DimExpr block = n.integer("blocksize");
  const Expr blocks = reshape_axes(
      x, 2, x.rank(), {floor_div(x.dim(2), block), block, floor_div(x.dim(3), block), block});
  const bool depth_last = n.choice("mode", {"DCR", "CRD"}) == 0;
  return flatten(transpose(blocks, depth_last ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4}), 1,
                 4);
}

}  // namespace

void add_shape_operators(OperatorTable& table) {
  table.add("Constant", [](OnnxNode& n) { return read_constant(n); });
  table.add("ConstantOfShape", [](OnnxNode& n) {
    const Expr value = n.has_attribute("value") ? n.builder().constant(n.tensor("value"))
                                                : n.builder().splat(ElementType::f32, 0);
    return broadcast_to(reshape(value, {}), sizes_in(n[0]));
  });
  table.add("Range", [](OnnxNode& n) {
    n.ignore({"stash_type"});
    return range(reshape(n[0], {}), reshape(n[1], {}), reshape(n[2], {}));
  });
  table.add("Shape", [](OnnxNode& n) { return read_shape(n); });
  table.add("Size", [](OnnxNode& n) {
    return n.builder().scalar(ElementType::i64, element_count(n[0].dims()));
  });
  table.add("Reshape",
            [](OnnxNode& n) { return reshape_by(n[0], n[1], n.integer("allowzero", 0) == 0); });
  table.add("Flatten", [](OnnxNode& n) { return read_flatten(n); });
  table.add("Squeeze", [](OnnxNode& n) { return read_squeeze(n); });
  table.add("Unsqueeze",
            [](OnnxNode& n) { return unsqueeze(n[0], attribute_or_input(n, "axes", 1)); });
  table.add("Expand", [](OnnxNode& n) { return read_expand(n); });
  table.add("Tile", [](OnnxNode& n) { return tile(n[0], sizes_in(n[1])); });
  table.add("Transpose", [](OnnxNode& n) {
    Ints reversed = axis_range(0, n[0].rank());
    std::ranges::reverse(reversed);
    return transpose(n[0], n.has_attribute("perm") ? n.integers("perm") : reversed);
  });
  table.add("Concat", [](OnnxNode& n) { return concat(n.inputs(), n.integer("axis")); });
  table.add("Split", [](OnnxNode& n) { return read_split(n); });
  table.add("Slice", [](OnnxNode& n) { return read_slice(n); });
  table.add("Pad", [](OnnxNode& n) { return read_pad(n); });
  table.add("CenterCropPad", [](OnnxNode& n) { return read_center_crop_pad(n); });
  table.add("DepthToSpace", [](OnnxNode& n) { return read_depth_to_space(n); });
  table.add("SpaceToDepth", [](OnnxNode& n) { return read_space_to_depth(n); });
}

}  // namespace graft::import::onnx
