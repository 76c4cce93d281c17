// Patterns that leave less arithmetic. Each keeps every bit of every result, so for floats there is
// no `x + 0` (x may be -0), no `x * 0` and no `x - x`.
#pragma once

#include <graft/tensor/passes/fold.hpp>

namespace graft::detail {

/// The right operand that leaves the left one as it is.
inline std::optional<ElementBits> right_identity(ScalarOp op, ElementType type) {
  switch (op) {
    case ScalarOp::add: return from_double(type, -0.0);
    case ScalarOp::sub:
    case ScalarOp::bit_or:
    case ScalarOp::bit_xor:
    case ScalarOp::shl:
    case ScalarOp::shr: return 0;
    case ScalarOp::mul:
    case ScalarOp::div: return from_double(type, 1);
    case ScalarOp::bit_and: return wrap_to(type, ~ElementBits{0});
    case ScalarOp::min: return identity_of(ReduceKind::min, type);
    case ScalarOp::max: return identity_of(ReduceKind::max, type);
    default: return std::nullopt;
  }
}

struct DropIdentityOperand : InterfaceRewritePattern<Elementwise> {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    for (std::size_t side = op.has(commutative) ? 0 : 1; side < 2 && op.num_operands() == 2;
         ++side) {
      const auto number = splat_value(op.operand(side));
      if (number && number->bits == right_identity(op.interface<Elementwise>()->op, number->type)) {
        return rewriter.replace(op, op.operand(1 - side));
      }
    }
    return rewriter.decline("no operand is its identity");
  }
};

/// Dividing by a power of two is multiplying by its inverse, if that is a normal number too.
struct DivideByPowerOfTwo : OpRewritePattern<prim::Div> {
  LogicalResult match_and_rewrite(Op<prim::Div> op, PatternRewriter& rewriter) const {
    const auto number = splat_value(op->rhs);
    if (!number || !is_float(number->type))
      return rewriter.decline("the divisor is not a constant float");
    const double divisor = to_double(number->type, number->bits);
    int exponent = 0;
    const int limit = number->type == ElementType::f16 ? 13 : 125;
    if (std::fabs(std::frexp(divisor, &exponent)) != 0.5 || std::abs(exponent) > limit) {
      return rewriter.decline("the divisor has no exact inverse");
    }
    const Value inverse = rewriter.create(prim::Splat{
        .value = prim::Number::of(number->type, 1 / divisor), .shape = op->output.typed().dims});
    return rewriter.replace(op, prim::Mul{.lhs = op->lhs, .rhs = inverse});
  }
};

struct SelectOneSide : OpRewritePattern<prim::Select> {
  LogicalResult match_and_rewrite(Op<prim::Select> op, PatternRewriter& rewriter) const {
    const auto condition = splat_value(op->condition);
    if (!condition && op.operand(1) != op.operand(2))
      return rewriter.decline("it may select either");
    return rewriter.replace(op, op.operand(condition && condition->bits != 0 ? 1 : 2));
  }
};

/// Exporters compare positions with 0 to make a mask of all true.
struct IotaIsNotNegative : OpRewritePattern<prim::OpFor<ScalarOp::le>> {
  LogicalResult match_and_rewrite(Root op, PatternRewriter& rewriter) const {
    const auto bound = splat_value(op->lhs);
    if (!bound || bound->type != ElementType::i64 || to_integer(bound->type, bound->bits) > 0 ||
        !op->rhs.defining_op<prim::Iota>()) {
      return rewriter.decline("it does not compare an iota with 0");
    }
    return replace_with_splat(rewriter, op, 1);
  }
};

/// Whether `to` holds every value of `from`, in the same family of types.
constexpr bool widens_exactly(ElementType from, ElementType to) {
  if (from == ElementType::boolean) return true;
  if (is_float(from) != is_float(to) || size_of(to) <= size_of(from)) return false;
  return is_float(from) || is_signed_integer(to) || !is_signed_integer(from);
}

struct MergeCasts : OpRewritePattern<prim::Cast> {
  LogicalResult match_and_rewrite(Op<prim::Cast> op, PatternRewriter& rewriter) const {
    const auto inner = op->input.defining_op<prim::Cast>();
    if (!inner || !widens_exactly(inner->input.typed().element, inner->to))
      return rewriter.decline("the first cast may round");
    return rewriter.update(op, &prim::Cast::input, inner->input);
  }
};

/// A matmul of depth 1 sums nothing.
struct OuterProduct : OpRewritePattern<prim::Matmul> {
  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    if (op->lhs.typed().dims.back() != 1) return rewriter.decline("its depth is not 1");
    const TensorType& type = op->output.typed();
    const auto spread = [&](Value x) -> Value {
      if (op->to) x = rewriter.create(prim::Cast{.input = x, .to = type.element});
      return rewriter.create(
          prim::Broadcast{.input = x, .axes = axis_range(0, type.rank()), .shape = type.dims});
    };
    return rewriter.replace(op, prim::Mul{.lhs = spread(op->lhs), .rhs = spread(op->rhs)});
  }
};

}  // namespace graft::detail
