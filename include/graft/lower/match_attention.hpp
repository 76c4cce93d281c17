// Matches attention in the forms that exporters produce, by walking back from its second matmul:
//
//   scores  = matmul(query, keys), perhaps multiplied or divided by constants
//   masked  = scores + mask, or where(condition, scores, constant), or scores
//   weights = softmax(masked), perhaps with zeros for rows that are NaN or wholly masked
//   result  = matmul(weights, values)
//
// Casts between floats, and reshapes that preserve the rows, may appear anywhere.
#pragma once

#include <graft/lower/library_ops.hpp>
#include <graft/tensor/passes/fold.hpp>

namespace graft::detail {

struct AttentionParts {
  Op<prim::Matmul> first, second;
  Operation masking{};        ///< Null, a `prim.add` or a `prim.select`.
  std::size_t scores_at = 0;  ///< The index of the scores among the operands of `masking`.
  double scale = 1;
  UndefinedRows undefined_rows = UndefinedRows::nan;
};

/// If `op` multiplies or divides by a constant of moderate size, folds that into `factor` and
/// returns the other operand. Otherwise returns null.
inline Value unscaled(Operation op, double& factor) {
  const bool divides = op.is<prim::Div>();
  for (std::size_t i = divides ? 1 : 0; (divides || op.is<prim::Mul>()) && i < 2; ++i) {
    const auto number = splat_value(op.operand(i));
    const double x = number ? to_double(number->type, number->bits) : 0;
    if (!(std::abs(x) > 0x1p-20 && std::abs(x) < 0x1p20)) continue;
    factor = divides ? factor / x : factor * x;
    return op.operand(1 - i);
  }
  return {};
}

class AttentionMatcher {
 public:
  static std::optional<AttentionParts> match(Op<prim::Matmul> second) {
    AttentionMatcher matcher(second);
    const Value masked = is_narrow_float(second->lhs) ? matcher.softmax(second->lhs) : Value();
    if (!masked || !matcher.scores(masked) || !matcher.is_self_contained()) return std::nullopt;
    return matcher.parts_;
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  explicit AttentionMatcher(Op<prim::Matmul> second) : parts_{{}, second} {}

  static bool is_number(Value x, double wanted) {
    const auto number = splat_value(x);
    return number && to_double(number->type, number->bits) == wanted;
  }

  /// Returns the op that defines `x` if it is a T, and records it as part of the attention.
  template <class T>
  Op<T> take(Value x) {
    const Op<T> op = x ? x.defining_op<T>() : Op<T>();
    if (op) inside_.push_back(op);
    return op;
  }

  Value skip_casts_and_reshapes(Value x) {
    for (Operation op = x.defining_op();
         op.is<prim::Cast>() || op.is<prim::Reshape>() || op.is<prim::Broadcast>();
         op = x.defining_op()) {
      const TensorType& from = tensor_type(op.operand(0));
      const TensorType& to = tensor_type(x);
      if (!is_narrow_float(op.operand(0)) || from.rank() < 2 || to.rank() < 2 ||
          from.element_count() != to.element_count() || from.dims.back() != to.dims.back())
        break;
      inside_.push_back(op);
      x = op.operand(0);
    }
    return x;
  }

  /// If `x` broadcasts a value along its last axis, returns that value. Otherwise returns null.
  Value broadcast_per_row(Value x) {
    const auto spread = take<prim::Broadcast>(x);
    if (!spread) return {};
    const Ints leading = axis_range(0, spread->output.typed().rank() - 1);
    const bool holds = spread->axes.to_vector() == leading &&
                       spread->input.typed().dims.to_vector() == pick(spread->shape, leading);
    return holds ? Value(spread->input) : Value();
  }

  /// If `x` is a `kind` reduction along the last axis, returns its input. Otherwise returns null.
  Value reduced(Value x, ReduceKind kind) {
    const auto reduce = take<prim::Reduce>(x);
    const bool holds = reduce && reduce->kind == kind &&
                       reduce->axes.to_vector() == Ints{reduce->input.typed().rank() - 1};
    return holds ? Value(reduce->input) : Value();
  }

  /// If `x` is `y == number`, in either order, returns y. Otherwise returns null.
  Value compared_with(Value x, double number) {
    const auto test = take<prim::OpFor<ScalarOp::eq>>(x);
    if (test && is_number(test->rhs, number)) return test->lhs;
    return test && is_number(test->lhs, number) ? Value(test->rhs) : Value();
  }

  /// If `x` is `where(y == from, to, y)`, returns y and counts it in `guards_`. Returns null for
  /// any other select, and `x` itself if it is not a select.
  Value unguarded(Value x, double from, double to) {
    const auto select = take<prim::Select>(x);
    if (!select) return x;
    ++guards_;
    const bool holds = is_number(select->if_true, to) &&
                       compared_with(select->condition, from) == select->if_false;
    return holds ? Value(select->if_false) : Value();
  }

  /// If `x` is a softmax, returns its input. Otherwise returns null.
  Value softmax(Value x) {
    x = skip_casts_and_reshapes(x);
    Value tested_maximum;
    if (const auto select = take<prim::Select>(x)) {
      if (!is_number(select->if_true, 0)) return {};
      x = select->if_false;
      if (const auto test = take<prim::OpFor<ScalarOp::ne>>(select->condition)) {
        if (test->lhs != x || test->rhs != x) return {};
        parts_.undefined_rows = UndefinedRows::zero;
      } else {
        tested_maximum = compared_with(broadcast_per_row(select->condition), -infinity);
        if (!tested_maximum) return {};
        parts_.undefined_rows = UndefinedRows::zero_if_masked;
      }
      x = skip_casts_and_reshapes(x);
    }

    Value powers, total;
    if (const auto product = take<prim::Mul>(x)) {
      const std::size_t i = product->lhs.defining_op().is<prim::Exp>() ? 0 : 1;
      const auto inverse = take<prim::Div>(broadcast_per_row(product.operand(1 - i)));
      if (!inverse || !is_number(inverse->lhs, 1)) return {};
      powers = product.operand(i);
      total = inverse->rhs;
    } else if (const auto quotient = take<prim::Div>(x)) {
      powers = quotient->lhs;
      total = broadcast_per_row(quotient->rhs);
    }
    const auto exponential = take<prim::Exp>(powers);
    const auto shifted = take<prim::Sub>(exponential ? Value(exponential->input) : Value());
    if (!shifted || reduced(unguarded(total, 0, 1), ReduceKind::sum) != powers) return {};
    const Value maximum = unguarded(broadcast_per_row(shifted->rhs), -infinity, 0);
    if (reduced(maximum, ReduceKind::max) != shifted->lhs || guards_ == 1 ||
        (tested_maximum && tested_maximum != maximum))
      return {};
    if (guards_ == 2 && parts_.undefined_rows == UndefinedRows::nan)
      parts_.undefined_rows = UndefinedRows::zero_if_masked;
    return shifted->lhs;
  }

  bool scores(Value x) {
    x = skip_casts_and_reshapes(x);
    const Operation op = x.defining_op();
    if (!op.is<prim::Add>() && !op.is<prim::Select>()) return product(x);
    if (!has_a_row_for_each_query(x)) return false;
    parts_.masking = op;
    inside_.push_back(op);
    const std::size_t known = inside_.size(), last = op.num_operands() - 1;
    for (const std::size_t i : {last - 1, last}) {
      const Value other = op.operand(i == last ? last - 1 : last);
      // A mask value of 0 means "keep the score", so it cannot express replacing a score by 0.
      if (op.is<prim::Select>() && (!splat_value(other) || is_number(other, 0))) continue;
      parts_.scores_at = i;
      if (other != op.operand(i) && product(op.operand(i))) return true;
      inside_.resize(known);
    }
    return false;
  }

  bool product(Value x) {
    parts_.scale = 1;
    x = skip_casts_and_reshapes(x);
    while (const Value inner = unscaled(x.defining_op(), parts_.scale)) {
      inside_.push_back(x.defining_op());
      x = skip_casts_and_reshapes(inner);
    }
    parts_.first = take<prim::Matmul>(x);
    return parts_.first && is_narrow_float(parts_.first->lhs) && has_a_row_for_each_query(x);
  }

  bool has_a_row_for_each_query(Value x) const {
    const auto matrix = [](Value y) { return std::span(tensor_type(y).dims).last(2); };
    return std::ranges::equal(matrix(x), matrix(parts_.second->lhs));
  }

  /// Whether only the attention uses its intermediate values. If not, they must be computed anyway.
  bool is_self_contained() const {
    const auto is_inside = [this](Use use) {
      return (use.user() == parts_.second && use.index() == 0) ||
             std::ranges::count(inside_, use.user()) != 0;
    };
    return std::ranges::all_of(inside_, [&](Operation op) {
      return op.block() == parts_.second.block() &&
             std::ranges::all_of(op.result().uses(), is_inside);
    });
  }

  AttentionParts parts_;
  std::vector<Operation> inside_;
  int guards_ = 0;
};

}  // namespace graft::detail
