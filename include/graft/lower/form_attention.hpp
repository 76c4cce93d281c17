// Replaces the ops of an attention by one `jit.attention`, which reads its operands in place. Keys
// that are repeated for a group of heads, or that are a prefix of a cache, are not copied.
//
//   matmul(softmax(matmul(q, k^T) * s + mask), v)   =>   jit.attention q, k, v, mask {scale = s}
//
// A mask that is computed for each query and key is recomputed for each attention, by a kernel that
// can run on the same tiles. So no buffer grows with the square of the sequence length.
#pragma once

#include <graft/lower/match_attention.hpp>
#include <graft/lower/viewed.hpp>
#include <graft/tensor/ops.hpp>

namespace graft::detail {

class AttentionWriter {
 public:
  /// If `operand_type` is given, the queries, keys and values are all cast to it.
  AttentionWriter(const AttentionParts& parts, std::optional<ElementType> operand_type)
      : parts_(parts),
        operand_type_(operand_type),
        b_(Builder::before(parts.second)),
        scale_(parts.scale) {
    const ops::Expr query = b_(parts.first->lhs), value = b_(parts.second->rhs);
    // Batch and heads may have been merged for the matmuls.
    const auto merge = query.defining_op<prim::Reshape>();
    const bool was_merged = query.rank() == 3 && merge && merge->input.typed().rank() == 4 &&
                            b_(merge->input).dims(2, 4) == query.dims(1, 3);
    const Dims batch = was_merged ? b_(merge->input).dims(0, 2) : query.dims(0, query.rank() - 2);
    extents_ = {batch.empty() ? 1 : batch[0],
                batch.empty() ? 1 : element_count(std::span(batch).subspan(1)),
                query.dim(-2),
                value.dim(-2),
                query.dim(-1),
                value.dim(-1)};
  }

  /// Creates the attention, and returns the value that replaces the second matmul.
  Value write() {
    return b_.in_order([&] { return ops::Exprs(build()); })[0];
  }

 private:
  /// The tensor from which an operand is read. Its elements must still be multiplied by `factor`.
  struct Source {
    Value value;
    loop::Exprs at;
    double factor = 1;
    Dims layout{};
  };

  ops::Expr by_heads(ops::Expr x) const {
    return reshape(x, {extents_[0], extents_[1], x.dim(-2), x.dim(-1)});
  }

  ops::Expr build() {
    const ops::Expr query = by_heads(b_(parts_.first->lhs));
    const ops::Expr key = by_heads(move_axis(b_(parts_.first->rhs), -1, -2));
    const ops::Expr value = by_heads(b_(parts_.second->rhs));
    // Find the largest group of heads that share the same keys and values.
    std::int64_t group = extents_[1].as_constant().value_or(1);
    for (; group > 1; --group) {
      if (extents_[1].value() % group == 0 && locate(key, group, true) &&
          locate(value, group, false))
        break;
    }
    std::vector<Source> sources{*locate(query, 1, true), *locate(key, group, true),
                                *locate(value, group, false)};
    for (Source& source : sources)
      source.value = cast(b_(source.value), operand_type_.value_or(b_(source.value).element()));
    if (parts_.masking) sources.push_back(mask());
    Dims layouts;
    for (const Source& source : sources) {
      layouts = joined(layouts, source.layout);
      scale_ *= source.factor;
    }
    const ops::Expr output = b_.create(AttentionOp{
        .query = sources[0].value,
        .key = sources[1].value,
        .value = sources[2].value,
        .mask = parts_.masking ? sources[3].value : Value(),
        .extents = extents_,
        .layouts = layouts,
        .group = group,
        .scale = scale_,
        .mask_replaces = {parts_.masking.is<prim::Select>()},
        .undefined_rows = parts_.undefined_rows,
        .output = b_.ir().type(TensorType{ElementType::f32, pick(extents_, Ints{0, 2, 1, 5})})});
    const ops::Expr old = b_(parts_.second.result());
    return reshape(transpose(cast(output, old.element()), {0, 2, 1, 3}), old.dims());
  }

  /// Looks back from `x` through views, casts from halves and scalings. Returns the earliest tensor
  /// that has contiguous rows, and one head for each `group` heads of `x`. With a group of 1 it
  /// always succeeds.
  std::optional<Source> locate(ops::Expr x, std::int64_t group, bool takes_factors,
                               bool takes_halves = true) {
    constexpr int longest_chain = 16;
    const auto axis = [this](DimExpr extent) {
      return formulas_.axis("i", formulas_.size(extent, true));
    };
    const loop::Exprs axes{axis(x.dim(0)), axis(floor_div(x.dim(1), group)), axis(x.dim(2)),
                           axis(x.dim(3))};
    Source source{x, axes};
    source.at[1] = axes[1] * group + axis(group);
    std::optional<Source> found;
    if (group == 1) {
      const DimExpr matrix = x.dim(2) * x.dim(3);
      found = {x, {}, 1, {0, x.dim(1) * matrix, matrix, x.dim(3)}};
    }
    for (int i = 0; i < longest_chain; ++i) {
      const Operation op = source.value.defining_op();
      if (is_plain_view(op)) {
        source.at = operand_index(formulas_, op, source.at);
        source.value = op.operand(0);
      } else if (takes_halves && op.is<prim::Cast>() &&
                 is_half(tensor_type(op.operand(0)).element) &&
                 tensor_type(source.value).element == ElementType::f32) {
        source.value = op.operand(0);
      } else if (const Value inner = takes_factors ? unscaled(op, source.factor) : Value()) {
        source.value = inner;
      } else {
        break;
      }
      const auto layout = strides_of(formulas_, formulas_.position(source.value, source.at), axes);
      if (!layout || (layout->back() != 1 && x.dim(3) != 1)) continue;
      found = source;
      found->layout.assign(layout->begin(), layout->end() - 1);
    }
    return found;
  }

  Source mask() {
    const Operation op = parts_.masking;
    const std::size_t last = op.num_operands() - 1, at = parts_.scores_at;
    ops::Expr given = cast(b_(op.operand(at == last ? last - 1 : last)), ElementType::f32);
    if (op.is<prim::Select>()) {
      const ops::Expr condition = b_(op.operand(0)), zero = given.like(0);
      given = at == 1 ? where(condition, zero, given) : where(condition, given, zero);
    }
    given = by_heads(given);
    point_ = formulas_.every_point(given);
    ops::Expr copy = b_(recompute(given, point_));
    if (!is_computed_) return *locate(given, 1, false, false);

    // Store each query's mask contiguously, with only the axes along which the mask varies.
    if (varies_[2]) varies_[0] = true;
    for (const std::int64_t axis : {0, 1, 2}) {
      if (!varies_[axis]) copy = slice(copy, axis, 0, 1);
    }
    const DimExpr row = copy.dim(1) * copy.dim(3);
    return {transpose(copy, {0, 2, 1, 3}),
            {},
            1,
            {0, varies_[0] ? copy.dim(2) * row : 0, varies_[1] ? copy.dim(3) : 0,
             varies_[2] ? row : 0}};
  }

  /// Clones the ops that compute `x` for each query and key, and returns the clone. Records in
  /// `varies_` the axes along which their inputs vary.
  Value recompute(Value x, const loop::Exprs& at) {
    const auto uses = [&](std::size_t axis) {
      return !point_[axis].as_integer() &&
             std::ranges::any_of(at, [&](loop::Expr index) { return index.uses(point_[axis]); });
    };
    const Operation op = x.defining_op();
    if (op.is<prim::Splat>()) return x;
    const bool is_view = is_plain_view(op);
    const bool computes = op && (op.is<prim::Cast>() || op.interface<Elementwise>() != nullptr) &&
                          (uses(1) || uses(2)) && uses(3);
    if ((!is_view && !computes) || --budget_ < 0) {
      for (std::size_t axis = 0; axis < varies_.size(); ++axis) varies_[axis] |= uses(axis);
      return x;
    }
    is_computed_ |= computes;
    ValueMap operands;
    for (const Value operand : op.operands()) {
      if (!operands.contains(operand))
        operands.map(operand, recompute(operand, is_view ? operand_index(formulas_, op, at) : at));
    }
    return b_.ir().clone(op, operands).result();
  }

  const AttentionParts& parts_;
  std::optional<ElementType> operand_type_;
  ops::Builder b_;
  Formulas formulas_;
  Dims extents_;
  double scale_;

  // The state of `recompute`, for the mask.
  loop::Exprs point_;
  std::array<bool, 3> varies_{};
  bool is_computed_ = false;
  int budget_ = 48;  // How many more ops may be cloned.
};

/// Returns the element type that `x` had before any views, scaling and widening.
inline ElementType stored_type(Value x) {
  for (double factor = 1; !is_half(tensor_type(x).element);) {
    const Operation op = x.defining_op();
    const bool widens = op.is<prim::Cast>() && is_half(tensor_type(op.operand(0)).element);
    const Value before = is_plain_view(op) || widens ? op.operand(0) : unscaled(op, factor);
    if (!before) break;
    x = before;
  }
  return tensor_type(x).element;
}

struct FormAttention : OpRewritePattern<prim::Matmul> {
  Target target;

  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const std::optional<AttentionParts> parts = AttentionMatcher::match(op);
    if (!parts) return rewriter.decline("its left side is no softmax of scores that only it needs");
    const auto is_weights = [](Value x) { return Viewed::of(x).op().is<prim::Constant>(); };
    if (is_weights(parts->first->rhs) || is_weights(op->rhs))
      return rewriter.decline("constant weights are better packed");
    if (!provably_le(1, min(parts->first->lhs.typed().dims.back(), op->rhs.typed().dims.back())))
      return rewriter.decline("its heads may be empty");
    if (target.kind.has_attention)
      return rewriter.replace(op, AttentionWriter(*parts, std::nullopt).write());
    const ElementType type = stored_type(op->rhs);
    if (stored_type(parts->first->lhs) != type || stored_type(parts->first->rhs) != type ||
        !has_attention_kernel(target, type, parts->first->lhs.typed().dims.back(),
                              op->rhs.typed().dims.back()))
      return rewriter.decline("the target has no kernel for such heads");
    return rewriter.replace(op, AttentionWriter(*parts, type).write());
  }
};

}  // namespace graft::detail
