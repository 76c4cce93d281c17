// Rewrites a matmul or a convolution of dequantised operands as a product of 8-bit integers. The
// zero points and scales move to its result, where they fuse with the ops that follow:
//
//   sum((a - za) sa (b - zb) sb)  =>  (sum(a b) - za sum(b) - zb sum(a - za)) sa sb
#pragma once

#include <graft/lower/library_ops.hpp>
#include <graft/lower/viewed.hpp>
#include <graft/tensor/ops.hpp>

namespace graft::detail {

/// One quantised operand of such a product: its codes, zero point and scale.
class IntegerOperand {
 public:
  /// Matches a dequantised `value` whose scale and zero point vary only along `free_axes`.
  static std::optional<IntegerOperand> match(Value value, const Ints& free_axes) {
    const std::optional<Quantized> parts = Quantized::match(value);
    if (!parts) return std::nullopt;
    IntegerOperand x(value, *parts);
    Formulas formulas;
    const bool holds =
        (!parts->scale || x.place(formulas, *parts->scale, free_axes, x.scale_dims_)) &&
        (!parts->zero_point ||
         (x.place(formulas, *parts->zero_point, free_axes, x.zero_dims_) && x.read_zero_point()));
    return holds ? std::optional(x) : std::nullopt;
  }

  ElementType type() const { return parts_.codes.element(); }
  /// Switches between i8 and u8 codes, by shifting both the codes and the zero point by 128.
  void flip() { shift_ = type() == ElementType::i8 ? 128 : -128; }

  ops::Expr codes(ops::Builder& b) const {
    ops::Expr x = b(parts_.codes.source);
    if (shift_ != 0) x = cast(x ^ x.like(-shift_), shift_ > 0 ? ElementType::u8 : ElementType::i8);
    return b(parts_.codes.apply(b.ir(), x));
  }
  /// `zero_point` and `scale` return tensors of the operand's rank, or nothing where they would
  /// have no effect.
  std::optional<ops::Expr> zero_point(ops::Builder& b) const {
    if (uniform_zero_ && *uniform_zero_ + shift_ == 0) return std::nullopt;
    if (uniform_zero_) return b.splat(ElementType::i32, *uniform_zero_ + shift_, zero_dims_);
    return reshape(cast(b(parts_.zero_point->source), ElementType::i32) + shift_, zero_dims_);
  }
  std::optional<ops::Expr> scale(ops::Builder& b) const {
    if (!parts_.scale) return std::nullopt;
    if (const auto number = splat_value(parts_.scale->source))
      return b.create(prim::Splat{.value = *number, .shape = scale_dims_});
    return reshape(b(parts_.scale->source), scale_dims_);
  }

  /// Whether the scale is known to be far from overflow and underflow, even when multiplied by
  /// another such scale.
  bool has_moderate_scale() const {
    if (!parts_.scale) return true;
    const std::vector<double> values = known_values(parts_.scale->source);
    return !values.empty() && std::ranges::all_of(values, [](double x) {
      return x == 0 || (std::abs(x) > 0x1p-60 && std::abs(x) < 0x1p60);
    });
  }

  /// Returns the sums of the codes over `axes`, which are kept with extent 1.
  ops::Expr sums(ops::Builder& b, const Ints& axes) const {
    const auto known = shift_ == 0 ? constant_sums(axes) : std::nullopt;
    return known ? b.constant(*known) : sum(cast(codes(b), ElementType::i32), axes, true);
  }

 private:
  IntegerOperand(Value value, Quantized parts)
      : value_(value),
        parts_(std::move(parts)),
        scale_dims_(tensor_type(value).rank(), 1),
        zero_dims_(scale_dims_) {}

  /// Sets `dims` to the shape from which `parameter` broadcasts to the operand as its views do.
  /// Returns false if there is none that varies only along `free_axes`.
  bool place(Formulas& formulas, const Viewed& parameter, const Ints& free_axes, Dims& dims) const {
    if (splat_value(parameter.source)) return true;
    const loop::Exprs& point = formulas.every_point(value_);
    const loop::Exprs at = parameter.index(formulas, point);
    const Shape& extents = tensor_type(parameter.source).dims;
    auto axis = free_axes.begin();
    for (std::size_t i = 0; i < at.size(); ++i) {
      if (extents[i] == 1) continue;
      axis = std::find_if(axis, free_axes.end(), [&](std::int64_t a) { return point[a] == at[i]; });
      if (axis == free_axes.end() || tensor_type(value_).dims[*axis] != extents[i]) return false;
      dims[*axis++] = extents[i];
    }
    return true;
  }

  /// Returns the elements of a splat or a constant, and none for any other value.
  static std::vector<double> known_values(Value x) {
    if (const auto number = splat_value(x)) return {to_double(number->type, number->bits)};
    const auto constant = x.defining_op<prim::Constant>();
    if (!constant) return {};
    const Tensor tensor = constant->tensor();
    std::vector<double> values(tensor.size());
    for (std::int64_t i = 0; i < tensor.size(); ++i)
      values[i] = to_double(tensor.type(), tensor.bits(i));
    return values;
  }

  /// Returns whether the zero point is representable in the codes' type, as padding requires. Sets
  /// `uniform_zero_` if all its elements are known and equal.
  bool read_zero_point() {
    const Viewed& given = *parts_.zero_point;
    const bool is_widened = given.op().is<prim::Cast>() && given.operand(0).element() == type();
    const std::vector<double> values =
        known_values(is_widened ? given.operand(0).source : given.source);
    uniform_zero_.reset();
    if (values.empty()) return is_widened;
    const double least = type() == ElementType::i8 ? -128 : 0;
    const auto is_code = [least](double z) {
      return z == std::trunc(z) && z >= least && z <= least + 255;
    };
    if (!std::ranges::all_of(values, is_code)) return false;
    if (std::ranges::count(values, values[0]) == std::ssize(values))
      uniform_zero_ = static_cast<int>(values[0]);
    return true;
  }

  /// Computes `sums` directly if the codes are constant. Constant folding would first widen all the
  /// weights.
  std::optional<Tensor> constant_sums(const Ints& axes) const {
    const auto constant = parts_.codes.op().as<prim::Constant>();
    if (!constant) return std::nullopt;
    Formulas formulas;
    const loop::Exprs& point = formulas.every_point(value_);
    const auto found = strides_of(
        formulas, formulas.position(constant.result(), parts_.codes.index(formulas, point)), point);
    const auto numbers = found ? as_constants(*found) : std::nullopt;
    if (!numbers) return std::nullopt;
    const reference::Layout from{{numbers->begin() + 1, numbers->end()}, numbers->front()};
    Ints box, shape;
    for (std::int64_t i = 0; i < std::ssize(point); ++i) {
      const bool is_summed = std::ranges::count(axes, i) != 0;
      const DimExpr extent = is_summed || from.strides[i] != 0 ? tensor_type(value_).dims[i] : 1;
      if (!extent.is_constant()) return std::nullopt;
      box.push_back(extent.value());
      shape.push_back(is_summed ? 1 : extent.value());
    }
    reference::Layout to = reference::row_major(shape);
    for (const std::int64_t axis : axes) to.strides[axis] = 0;
    Tensor totals = reference::filled(ElementType::i32, shape, 0);
    const std::span<std::uint32_t> each = totals.elements<std::uint32_t>();
    const std::byte* const codes = constant->data.data();
    const std::uint32_t sign = type() == ElementType::i8 ? 128 : 0;
    reference::for_each_position(box, from, to, [&](std::int64_t i, std::int64_t j) {
      each[j] += (std::to_integer<std::uint32_t>(codes[i]) ^ sign) - sign;
    });
    return totals;
  }

  Value value_;
  Quantized parts_;
  Dims scale_dims_, zero_dims_;
  std::optional<int> uniform_zero_ = 0;
  int shift_ = 0;
};

/// Whether the product may be accumulated in i32. An i32 result wraps the same either way. An f32
/// result rounds differently, so strict math forbids it, and its sums must not overflow i32.
inline bool may_sum_integers(Value result, DimExpr depth, bool strict_math) {
  constexpr std::int64_t largest_product = 255 * 255;
  const ElementType type = tensor_type(result).element;
  return type == ElementType::i32 ||
         (type == ElementType::f32 && !strict_math &&
          depth.bounds().high <= std::numeric_limits<std::int32_t>::max() / largest_product);
}

/// Applies the scales, either of which may be absent. Unless both are moderate, their product needs
/// the range of f64.
inline ops::Expr rescale(ops::Expr sums, ElementType type, std::optional<ops::Expr> a,
                         std::optional<ops::Expr> b, bool are_moderate) {
  if (!a && !b) return cast(sums, type);
  if (!a || !b) return cast(sums, type) * (a ? *a : *b);
  const ElementType wide = are_moderate ? type : ElementType::f64;
  const ops::Expr scale = cast(*a, wide) * cast(*b, wide);
  return cast(cast(sums, wide) * scale, type);
}

struct FindIntegerMatmul : OpRewritePattern<prim::Matmul> {
  bool strict_math = false;

  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const std::int64_t rank = op->lhs.typed().rank();
    const DimExpr depth = op->lhs.typed().dims.back();
    const Ints across{rank - 1}, down{rank - 2};
    auto lhs = IntegerOperand::match(op->lhs, other_axes(across, rank));
    const auto rhs = lhs ? IntegerOperand::match(op->rhs, other_axes(down, rank)) : std::nullopt;
    if (!rhs) return rewriter.decline("its operands are not quantised by row and by column");
    if (!may_sum_integers(op.result(), depth, strict_math))
      return rewriter.decline("sums of integers might differ");
    if (lhs->type() == rhs->type()) lhs->flip();

    ops::Builder b(Builder::before(op));
    const auto build = [&]() -> ops::Exprs {
      ops::Expr sums = b.create(prim::Matmul{lhs->codes(b), rhs->codes(b), ElementType::i32});
      const auto lhs_zero = lhs->zero_point(b);
      if (lhs_zero) sums = sums - *lhs_zero * rhs->sums(b, down);
      if (const auto rhs_zero = rhs->zero_point(b)) {
        ops::Expr rows = lhs->sums(b, across);
        if (lhs_zero) rows = rows - *lhs_zero * b.scalar(ElementType::i32, depth);
        sums = sums - *rhs_zero * rows;
      }
      return rescale(sums, op->output.typed().element, lhs->scale(b), rhs->scale(b),
                     lhs->has_moderate_scale() && rhs->has_moderate_scale());
    };
    return rewriter.replace(op, b.in_order(build).values());
  }
};

struct FindIntegerConv : OpRewritePattern<prim::Conv> {
  bool strict_math = false;

  LogicalResult match_and_rewrite(Op<prim::Conv> op, PatternRewriter& rewriter) const {
    const TensorType& type = op->filter.typed();
    if (!type.is_static() || (op->groups > 1 && type.dims[1] == 1) ||
        type.rank() > 2 + LibraryConvOp::most_spatial_axes)
      return rewriter.decline("no routine would take it");
    auto input = IntegerOperand::match(op->input, {});
    const auto filter = input ? IntegerOperand::match(op->filter, {0}) : std::nullopt;
    if (!filter) return rewriter.decline("its operands are not quantised by output channel");
    const DimExpr depth = element_count(std::span(type.dims).subspan(1));
    if (!may_sum_integers(op.result(), depth, strict_math))
      return rewriter.decline("sums of integers might differ");
    if (input->type() == filter->type()) input->flip();

    ops::Builder b(Builder::before(op));
    const auto build = [&]() -> ops::Exprs {
      prim::Conv conv = *op;
      const auto by_channel = [&](std::optional<ops::Expr> x) {
        return x ? std::optional(move_axis(*x, 0, 1)) : x;
      };
      const auto input_zero = input->zero_point(b);
      ops::Expr codes = input->codes(b);
      const Ints none(conv.low.size(), 0);
      if (input_zero) {  // Pad with the zero point, which is the code for 0.
        const auto amounts = [](const Axes& x) {
          return joined(Dims(2, 0), Dims(x.begin(), x.end()));
        };
        codes = pad(codes, amounts(conv.low), amounts(conv.high),
                    cast(reshape(*input_zero, {}), codes.element()));
        conv.low = conv.high = none;
      }
      const auto convolve = [&](Value weights) {
        return b.create(prim::Conv{codes, weights, conv.groups, conv.steps, conv.dilations,
                                   conv.low, conv.high, ElementType::i32});
      };
      ops::Expr sums = convolve(filter->codes(b));
      if (input_zero)
        sums = sums - *input_zero * *by_channel(filter->sums(b, axis_range(1, type.rank())));
      if (const auto filter_zero = by_channel(filter->zero_point(b))) {
        Dims dims = type.dims.to_vector();
        dims[0] = conv.groups;
        ops::Expr windows = convolve(b.splat(filter->type(), 1, dims));
        if (input_zero) windows = windows - *input_zero * b.scalar(ElementType::i32, depth);
        if (conv.groups > 1) {
          Dims split = unsqueeze(windows, {2}).dims();
          split[2] = floor_div(type.dims[0], conv.groups);
          windows = flatten(broadcast_to(unsqueeze(windows, {2}), split), 1, 3);
        }
        sums = sums - *filter_zero * windows;
      }
      return rescale(sums, op->output.typed().element, input->scale(b),
                     by_channel(filter->scale(b)),
                     input->has_moderate_scale() && filter->has_moderate_scale());
    };
    return rewriter.replace(op, b.in_order(build).values());
  }
};

}  // namespace graft::detail
