// Keeps a matmul's constant weights in their stored type, halves or quantised codes, for the
// library routine to widen as it reads them.
//
//   %c = prim.cast %codes {to = f32}
//   %w = prim.mul %c, %scales          =>    %w = jit.weights %codes, %scales {block = 32, ...}
//   prim.matmul %x, %w                       prim.matmul %x, %w
#pragma once

#include <graft/lower/library_ops.hpp>
#include <graft/lower/viewed.hpp>

namespace graft::detail {

class CodedWeightsMatcher {
 public:
  explicit CodedWeightsMatcher(Op<prim::Matmul> op)
      : rhs_(op->rhs),
        depth_(op->lhs.typed().dims.back().value()),
        columns_(op->rhs.typed().dims.back().value()) {}

  bool match_halves(const Viewed& halves) { return add(halves, 1); }

  bool match_codes(const Quantized& weights) {
    if (!add(weights.codes, 1)) return false;
    // Find the longest block of rows over which the scales and zero points are constant.
    for (block_ = depth_; block_ > 0; block_ = (block_ - 1) / grain * grain) {
      if (block_ < depth_ && !is_divisor(weights)) continue;
      parts_.resize(1);
      if ((weights.scale ? add(*weights.scale, block_) : add_number(1)) &&
          (!weights.zero_point || add(*weights.zero_point, block_)))
        return true;
    }
    return false;
  }

  Value create(Builder& b, bool rounds_lhs) const {
    std::vector<Value> values;
    Ints layouts;
    for (const auto& [constant, number, layout] : parts_) {
      Tensor scalar(ElementType::f32, {});
      scalar.elements<float>()[0] = number;
      values.push_back(constant ? constant : b.create(prim::Constant::of(b.context(), scalar)));
      layouts.insert(layouts.end(), layout.begin(), layout.end());
    }
    const std::int64_t rank = tensor_type(rhs_).rank();
    const Value matrix =
        b.create(CodedWeightsOp{values,
                                layouts,
                                block_,
                                {rounds_lhs},
                                b.type(TensorType{ElementType::f32, {depth_, columns_}})});
    return b.create(prim::Broadcast{
        .input = matrix, .axes = {rank - 2, rank - 1}, .shape = tensor_type(rhs_).dims});
  }

 private:
  static constexpr std::int64_t grain = CodedWeightsOp::block_grain;

  struct Part {
    Value constant;  // If null, every element of the part is `number`.
    float number;
    Ints layout;
  };

  /// Whether some view of the scales or zero points has an axis of extent `block_`. One must, if
  /// they repeat in blocks of that length.
  bool is_divisor(const Quantized& weights) const {
    const auto has_axis = [&](const std::optional<Viewed>& x) {
      return x && std::ranges::any_of(x->views, [&](Operation view) {
               return std::ranges::count(tensor_type(view.result()).dims, DimExpr(block_)) != 0;
             });
    };
    return has_axis(weights.scale) || has_axis(weights.zero_point);
  }

  bool add_number(double number) {
    parts_.push_back({{}, static_cast<float>(number), {32, 0, 0, 0}});
    return true;
  }

  /// Adds `x` as a part that has one row for each `block` rows of the weights. Returns false if `x`
  /// is not such a constant.
  bool add(Viewed x, std::int64_t block) {
    if (x.op().is<prim::Cast>() && x.element() == ElementType::f32) x = x.operand(0);
    if (const auto number = splat_value(x.source))
      return !parts_.empty() && add_number(to_double(number->type, number->bits));
    const auto unpack = x.op().as<prim::Unpack>();
    const Value constant = unpack ? Value(unpack->input) : x.source;
    if (!constant.defining_op().is<prim::Constant>()) return false;

    const std::int64_t rows = (depth_ + block - 1) / block;
    const auto axis = [this](std::int64_t extent) {
      return formulas_.axis("i", loop::index(formulas_.pool(), extent));
    };
    const loop::Expr row = axis(rows);
    loop::Exprs at = formulas_.every_point(rhs_);
    at[at.size() - 2] = row * block + axis(block);
    const auto strides = strides_of(formulas_, formulas_.position(x.source, x.index(formulas_, at)),
                                    {row, at.back()});
    const auto numbers = strides ? as_constants(*strides) : std::nullopt;
    if (!numbers) return false;
    const std::int64_t bits =
        unpack ? unpack->bits : 8 * static_cast<std::int64_t>(size_of(x.element()));
    parts_.push_back({constant, 0, joined({bits}, *numbers)});
    return CodedWeightsOp::fits(constant, parts_.back().layout, rows - 1, columns_ - 1);
  }

  Formulas formulas_;
  Value rhs_;
  std::int64_t depth_, columns_, block_ = depth_;
  std::vector<Part> parts_;
};

struct KeepWeightsCoded : OpRewritePattern<prim::Matmul> {
  bool strict_math = false;

  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const TensorType& type = op->rhs.typed();
    const auto matrix = as_constants(std::span(type.dims).last(2));
    if (type.element != ElementType::f32 || !matrix || !are_in_int32_range(*matrix, 2))
      return rewriter.decline("its right side is no matrix of f32 of a known size");
    const Viewed rhs = Viewed::of(op->rhs);
    const bool are_halves = rhs.op().is<prim::Cast>() && is_half(rhs.operand(0).element());
    const std::optional<Quantized> codes = Quantized::match(op->rhs);
    if (!are_halves && !codes) return rewriter.decline("its right side is not widened");
    CodedWeightsMatcher matcher(op);
    if (!(are_halves ? matcher.match_halves(rhs) : matcher.match_codes(*codes)))
      return rewriter.decline("its right side is not made of constants in rows and blocks");
    Builder b = Builder::before(op);
    const Value weights = matcher.create(b, op->may_round_lhs && !strict_math);
    return rewriter.replace(op, prim::Matmul{op->lhs, weights});
  }
};

}  // namespace graft::detail
