// The `jit` ops that call a target's library routines: matmul, convolution and attention, and the
// coded weights that a matmul can take.
#pragma once

#include <graft/shape/library_contract.hpp>
#include <graft/target.hpp>
#include <graft/tensor/prim/sources.hpp>

namespace graft::detail {

/// Whether the types are those of an integer routine: one i8 and one u8 operand, and an i32 result.
constexpr bool is_integer_product(ElementType lhs, ElementType rhs, ElementType result) {
  return is_byte(lhs) && is_byte(rhs) && lhs != rhs && result == ElementType::i32;
}

inline bool has_matmul_routine(const Target& target, ElementType lhs, ElementType rhs,
                               ElementType result) {
  if (!is_float(lhs))
    return target.kind.has_integer_products && is_integer_product(lhs, rhs, result);
  if (!is_half(lhs)) return target.kind.has_matmul;
  return target.kind.has_half_matmul ||
         (lhs == ElementType::bf16 && result == ElementType::f32 && target.has_bf16_dot_products());
}

/// Whether the target can generate a kernel for attention on `type`, with heads of this size.
inline bool has_attention_kernel(const Target& target, ElementType type, DimExpr depth,
                                 DimExpr width) {
  constexpr std::int64_t widest_head = 256;
  const auto fits = [](DimExpr dim) { return dim.is_constant() && dim.value() <= widest_head; };
  return target.has_tensor_cores() && is_half(type) && fits(depth) && fits(width);
}

/// Whether the elements of `x` are f16, bf16 or f32.
inline bool is_narrow_float(Value x) {
  return is_float(tensor_type(x).element) && tensor_type(x).element != ElementType::f64;
}

struct LibraryMatmulOp {
  static constexpr OpSpec spec{
      "jit.matmul", pure,
      "Multiplies strided matrices in place. `extents` is [batch..., M, K, N]. A layout is an "
      "offset, the batch strides, the row stride and the column stride, all in elements. `bias` is "
      "added "
      "to each row before the sums are rounded."};
  Operand<TensorType> lhs, rhs;
  OptionalOperand<TensorType> bias{};
  Shape extents, lhs_layout, rhs_layout, output_layout;
  Result<TensorType> output;
  GRAFT_FIELDS(LibraryMatmulOp, lhs, rhs, bias, extents, lhs_layout, rhs_layout, output_layout,
               output);

  LogicalResult verify(InferContext& context) const {
    const std::size_t count = extents.size();
    if (count < 3 || lhs_layout.size() != count || rhs_layout.size() != count ||
        output_layout.size() != count)
      return context.error("needs three extents or more, and as many numbers in each layout");
    const ElementType type = lhs.typed().element, result = output.typed().element;
    if (!is_integer_product(type, rhs.typed().element, result) &&
        (rhs.typed().element != type ||
         (result != type && !(is_half(type) && result == ElementType::f32))))
      return context.error("cannot multiply ", lhs.type(), " by ", rhs.type(), " into ",
                           output.type());
    const DimExpr m = extents[count - 3], k = extents[count - 2], n = extents[count - 1];
    if (bias && (!can_take_bias() || result != type ||
                 bias.type() != context.type(TensorType{type, Dims{n}})))
      return context.error("cannot add ", bias.type(), " to its rows");
    if (is_out_of_bounds(lhs, lhs_layout, m, k) || is_out_of_bounds(rhs, rhs_layout, k, n) ||
        is_out_of_bounds(output, output_layout, m, n))
      return context.error("has a layout that does not fit its tensor");
    return success();
  }

  /// Whether it is an unbatched product of f16, bf16 or f32, with all rows aligned to 16 bytes.
  bool can_take_bias() const {
    const auto is_aligned = [](const Shape& layout) {
      return floor_mod(layout[0], 8) == 0 && floor_mod(layout[1] * layout[2], 8) == 0;
    };
    return extents.size() == 3 && is_narrow_float(lhs) && extents[1].bounds().low > 0 &&
           is_aligned(lhs_layout) && is_aligned(rhs_layout) && is_aligned(output_layout) &&
           output_layout[2] == 1;
  }

  /// Whether matrices of this size and `layout` provably reach outside `tensor`.
  bool is_out_of_bounds(Value tensor, const Shape& layout, DimExpr rows, DimExpr columns) const {
    const auto is_negative = [](DimExpr dim) { return dim.bounds().high < 0; };
    if (std::ranges::any_of(layout, is_negative) || std::ranges::any_of(extents, is_negative))
      return true;
    if (!as_constants(extents) || std::ranges::count(extents, DimExpr(0)) != 0) return false;
    const std::size_t batch = extents.size() - 3;
    DimExpr last = layout[0] + (rows - 1) * layout[batch + 1] + (columns - 1) * layout[batch + 2];
    for (std::size_t i = 0; i < batch; ++i) last = last + (extents[i] - 1) * layout[i + 1];
    return last.overflowed() || provably_le(tensor_type(tensor).element_count(), last);
  }
};

struct LibraryConvOp {
  static constexpr OpSpec spec{
      "jit.conv", pure,
      "A `prim.conv` whose input and result have their channels last; halves give f32. The "
      "result's type implies the padding at the end. With `winograd` it uses F(2x2, 3x3), and with "
      "`direct` it reads its input in place. Otherwise it uses im2col."};
  static constexpr std::int64_t most_spatial_axes = 3, deepest_direct = 576;
  Operand<TensorType> input, filter;
  std::int64_t groups;
  Axes steps, dilations, low;
  bool winograd = false;
  Flag<"direct"> direct{};
  Result<TensorType> output;
  GRAFT_FIELDS(LibraryConvOp, input, filter, groups, steps, dilations, low, winograd, direct,
               output);

  /// Returns the number of products that each output element sums.
  DimExpr depth() const { return element_count(std::span(filter.typed().dims).subspan(1)); }
  /// Whether the direct algorithm applies. It sums all of an output's products in one chain, so
  /// they must be few.
  bool allows_direct() const {
    const TensorType& w = filter.typed();
    return is_float(w.element) && w.is_static() && depth() != 0 &&
           (w.dims[1] == 1 || depth().value() <= deepest_direct);
  }
  bool allows_winograd() const {
    const TensorType& w = filter.typed();
    const auto is_wide = [](DimExpr channels) {
      return channels.is_constant() && channels.value() >= 16 && channels.value() % 8 == 0;
    };
    return w.element == ElementType::f32 && w.rank() == 4 && groups == 1 && is_wide(w.dims[0]) &&
           is_wide(w.dims[1]) && w.dims[2] == 3 && w.dims[3] == 3 &&
           steps.to_vector() == Ints{1, 1} && dilations.to_vector() == Ints{1, 1};
  }

  LogicalResult verify(InferContext& context) const {
    const TensorType& x = input.typed();
    const TensorType& w = filter.typed();
    const TensorType& y = output.typed();
    const auto fits = [&](const Axes& list, int least) {
      return std::ssize(list) == x.rank() - 2 && are_in_int32_range(list, least);
    };
    const bool are_floats = is_float(x.element) && w.element == x.element &&
                            y.element == (is_half(x.element) ? ElementType::f32 : x.element);
    const bool is_valid = x.rank() >= 3 && x.rank() <= 2 + most_spatial_axes &&
                          w.rank() == x.rank() && y.rank() == x.rank() &&
                          (are_floats || is_integer_product(x.element, w.element, y.element)) &&
                          are_in_int32_range({&groups, 1}, 1) &&
                          x.dims.back() == w.dims[1] * groups && y.dims.back() == w.dims[0] &&
                          floor_mod(w.dims[0], groups) == 0 && y.dims[0] == x.dims[0] &&
                          fits(steps, 1) && fits(dilations, 1) && fits(low, 0);
    if (is_valid && (!winograd || allows_winograd()) && (!direct || (!winograd && allows_direct())))
      return success();
    return context.error("cannot convolve ", input.type(), " with ", filter.type(), " into ",
                         output.type());
  }
};

struct CodedWeightsOp {
  static constexpr TensorSpec spec{
      "jit.weights", pure,
      "A matrix of f32 for `jit.matmul`, which stays in memory as the constants `parts`: halves, "
      "or "
      "integer codes, scales and perhaps zero points. Each `block` of rows has one row of those "
      "two. A part has four numbers in `layouts`: the bits of an element, and then in elements an "
      "offset, a row stride and a column stride. `rounds_lhs` is as in `prim.matmul`."};
  static constexpr std::int64_t block_grain = 16;
  Operands<TensorType> parts;
  Axes layouts;
  std::int64_t block;
  Flag<"rounds_lhs"> rounds_lhs{};
  Result<TensorType> output;
  GRAFT_FIELDS(CodedWeightsOp, parts, layouts, block, rounds_lhs, output);

  LogicalResult verify(InferContext& context) const {
    const TensorType& type = output.typed();
    const auto shape = as_constants(type.dims);
    if (type.element != ElementType::f32 || type.rank() != 2 || !shape ||
        !are_in_int32_range(*shape, 2) || block < 1 ||
        (block < (*shape)[0] && block % block_grain != 0))
      return context.error("cannot give ", output.type(), " in blocks of ", block);
    if (parts.empty() || parts.size() > 3 || layouts.size() != 4 * parts.size() ||
        !(parts.size() == 1 ? is_half : is_byte)(tensor_type(parts[0]).element))
      return context.error("needs halves, or 8-bit integers and scales, and a layout for each");
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::int64_t last_row = ((*shape)[0] - 1) / (i == 0 ? 1 : block);
      if (!fits(parts[i], std::span(layouts).subspan(4 * i, 4), last_row, (*shape)[1] - 1))
        return context.error("needs a constant that holds the layout of part #", i);
    }
    return success();
  }

  static bool fits(Value part, std::span<const std::int64_t> layout, std::int64_t last_row,
                   std::int64_t last_column) {
    const auto constant = part.defining_op<prim::Constant>();
    if (!constant || !are_in_int32_range(layout, 0)) return false;
    const ElementType type = tensor_type(part).element;
    const std::int64_t bits = layout[0], whole = 8 * static_cast<std::int64_t>(size_of(type));
    const bool is_known = is_byte(type) ? bits == 2 || bits == 4 || bits == 8
                                        : is_float(type) && bits == whole && bits <= 32;
    return is_known && layout[1] + last_row * layout[2] + last_column * layout[3] <
                           8 * std::ssize(constant->data) / bits;
  }
};

constexpr auto enum_names(UndefinedRows /*tag*/) {
  using enum UndefinedRows;
  return enum_table<UndefinedRows>(
      {{nan, "nan"}, {zero_if_masked, "zero_if_masked"}, {zero, "zero"}});
}

struct AttentionOp {
  static constexpr TensorSpec spec{
      "jit.attention", pure,
      "softmax(query key^T scale + mask) value, as [batch, queries, heads, width] of f32. "
      "`extents` "
      "is [batch, heads, queries, keys, depth, width], and `group` heads share one of keys and "
      "values. Each operand has four numbers in `layouts`: an offset, and the strides of the "
      "batch, "
      "the heads and the rows. With `mask_replaces`, a score counts as 0 where the mask is not."};
  Operand<TensorType> query, key, value;
  OptionalOperand<TensorType> mask{};
  Shape extents, layouts;
  std::int64_t group;
  double scale;
  Flag<"mask_replaces"> mask_replaces{};
  UndefinedRows undefined_rows = UndefinedRows::nan;
  Result<TensorType> output;
  GRAFT_FIELDS(AttentionOp, query, key, value, mask, extents, layouts, group, scale, mask_replaces,
               undefined_rows, output);

  LogicalResult verify(InferContext& context) const {
    if (!std::ranges::all_of(std::array<Value, 3>{query, key, value}, is_narrow_float) ||
        (mask && mask.typed().element != ElementType::f32))
      return context.error("takes f16, bf16 or f32, and a mask of f32");
    if (extents.size() != 6 || layouts.size() != (mask ? 16 : 12) ||
        !are_in_int32_range({&group, 1}, 1) || floor_mod(extents[1], group) != 0 ||
        !provably_le(1, min(extents[4], extents[5])))
      return context.error(
          "needs six extents, whole groups of heads, and a layout for each operand");
    if (output.type() !=
        context.type(TensorType{ElementType::f32, pick(extents, Ints{0, 2, 1, 5})}))
      return context.error("cannot give ", output.type());
    const DimExpr groups = floor_div(extents[1], group);
    if (is_out_of_bounds(query, 0, {extents[1], extents[2], extents[4]}) ||
        is_out_of_bounds(key, 1, {groups, extents[3], extents[4]}) ||
        is_out_of_bounds(value, 2, {groups, extents[3], extents[5]}) ||
        (mask && is_out_of_bounds(mask, 3, {extents[1], extents[2], extents[3]})))
      return context.error("has a layout that does not fit its tensor");
    return success();
  }

  /// Whether operand `i` provably reaches outside `tensor`. `sizes` is its heads, rows and columns.
  bool is_out_of_bounds(Value tensor, std::size_t i, const std::array<DimExpr, 3>& sizes) const {
    const std::span<const DimExpr> layout = std::span(layouts).subspan(4 * i, 4);
    if (std::ranges::any_of(layout, [](DimExpr dim) { return dim.bounds().high < 0; })) return true;
    if (!as_constants(extents) || std::ranges::count(extents, DimExpr(0)) != 0) return false;
    const DimExpr last = layout[0] + (extents[0] - 1) * layout[1] + (sizes[0] - 1) * layout[2] +
                         (sizes[1] - 1) * layout[3] + sizes[2] - 1;
    return last.overflowed() || provably_le(tensor_type(tensor).element_count(), last);
  }
};

}  // namespace graft::detail
