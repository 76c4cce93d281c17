// Arithmetic and comparison of floats.
#pragma once

#include <graft/dialect/arith/integer_ops.hpp>
#include <graft/support/enums.hpp>

namespace graft::arith {
namespace detail {

enum class FloatOp : std::uint8_t { add, mul, maximum, minimum, maxnum, minnum, sub, div, rem };

constexpr bool is_min_or_max(FloatOp op) {
  using enum FloatOp;
  return graft::detail::is_any_of(op, maximum, minimum, maxnum, minnum);
}
constexpr bool commutes(FloatOp op) {
  return op == FloatOp::add || op == FloatOp::mul || is_min_or_max(op);
}

[[gnu::noinline]] inline Numeric meaning_of(FloatOp op, Numeric a, Numeric b) {
  switch (op) {
    case FloatOp::add: return a + b;
    case FloatOp::mul: return a * b;
    case FloatOp::sub: return a - b;
    case FloatOp::div: return a / b;
    case FloatOp::rem: return a % b;
    case FloatOp::maximum: return max(a, b);
    case FloatOp::minimum: return min(a, b);
    default:
      return choose(is_nan(a), b,
                    choose(is_nan(b), a, op == FloatOp::maxnum ? max(a, b) : min(a, b)));
  }
}

/// Whether `x op value` equals `x` for every `x`.
inline bool is_right_identity(FloatOp op, double value) {
  using enum FloatOp;
  switch (op) {
    case add: return value == 0 && std::signbit(value);
    case sub: return value == 0 && !std::signbit(value);
    case mul:
    case div: return value == 1;
    case maximum: return std::isinf(value) && value < 0;
    case minimum: return std::isinf(value) && value > 0;
    case rem: return false;
    default: return std::isnan(value);
  }
}

/// Folds the op if its result is one of its operands. Two constants are left to its `meaning`.
[[gnu::noinline]] inline Value fold(FloatOp op, Value lhs, Value rhs, FastMath flags) {
  const std::optional<double> a = float_value(lhs), b = float_value(rhs);
  if (a && b) return {};
  if (lhs == rhs && is_min_or_max(op)) return lhs;
  if (b && is_right_identity(op, *b)) return lhs;
  if (a && commutes(op) && is_right_identity(op, *a)) return rhs;
  if (op == FloatOp::mul && flags.has_all(FastMath::nnan | FastMath::nsz) && (a == 0 || b == 0))
    return a ? lhs : rhs;
  return {};
}

constexpr std::string_view summary_of(FloatOp op) {
  if (op == FloatOp::maximum || op == FloatOp::minimum) return "NaN if either is; -0 is below 0.";
  if (op == FloatOp::maxnum || op == FloatOp::minnum) return "The other if one is NaN.";
  return op == FloatOp::rem ? "As C's `fmod`." : "Rounds to nearest, as IEEE 754 has it.";
}

template <Name name, FloatOp op>
struct FloatBinary {
  static constexpr OpSpec spec{
      name, pure | same_types | speculatable | (commutes(op) ? commutative : Traits::none),
      summary_of(op)};
  static constexpr unsigned latency = op == FloatOp::div || op == FloatOp::rem ? 12 : 3;
  using Constant = NumberOf<arith::Constant>;
  Operand<FloatLike> lhs, rhs;
  FastMath fastmath{};
  Result<FloatLike> result{};
  GRAFT_FIELDS(FloatBinary, lhs, rhs, fastmath, result);
  static constexpr Syntax syntax{"$lhs `,` $rhs ($fastmath)? attr-dict `:` type($result)"};

  Numeric meaning(MeaningContext& context, Numeric a, Numeric b) const {
    const Numeric value = meaning_of(op, a, b);
    fastmath.promise(context, {a, b, value});
    return value;
  }
  Value fold(Builder&) const { return detail::fold(op, lhs, rhs, fastmath); }
};

}  // namespace detail

// clang-format off
/// Binary ops with the fields `lhs`, `rhs`, `fastmath` and `result`.
using AddF     = detail::FloatBinary<"arith.addf", detail::FloatOp::add>;
using SubF     = detail::FloatBinary<"arith.subf", detail::FloatOp::sub>;
using MulF     = detail::FloatBinary<"arith.mulf", detail::FloatOp::mul>;
using DivF     = detail::FloatBinary<"arith.divf", detail::FloatOp::div>;
using RemF     = detail::FloatBinary<"arith.remf", detail::FloatOp::rem>;
using MaximumF = detail::FloatBinary<"arith.maximumf", detail::FloatOp::maximum>;
using MinimumF = detail::FloatBinary<"arith.minimumf", detail::FloatOp::minimum>;
using MaxNumF  = detail::FloatBinary<"arith.maxnumf", detail::FloatOp::maxnum>;
using MinNumF  = detail::FloatBinary<"arith.minnumf", detail::FloatOp::minnum>;
// clang-format on

/// `arith.negf`: flips the sign of a float.
struct NegF {
  static constexpr OpSpec spec{"arith.negf", pure | same_types | speculatable, "Flips the sign."};
  using Constant = NumberOf<arith::Constant>;
  Operand<detail::FloatLike> operand;
  FastMath fastmath{};
  Result<detail::FloatLike> result{};
  GRAFT_FIELDS(NegF, operand, fastmath, result);
  static constexpr Syntax syntax{"$operand ($fastmath)? attr-dict `:` type($result)"};

  Numeric meaning(MeaningContext& context, Numeric a) const {
    fastmath.promise(context, {a});
    return -a;
  }
  Value fold(Builder&) const {
    const Operation inner = operand.defining_op();
    return inner.is<NegF>() ? inner.operand(0) : Value();
  }
};

/// The predicates of `arith.cmpf`, numbered as in MLIR. If an operand is NaN, the ordered
/// predicates (`o...`) are false and the unordered ones (`u...`) are true.
enum class FloatPredicate : std::uint8_t {
  // clang-format off
  never = 0, oeq = 1, ogt = 2, oge = 3, olt = 4, ole = 5, one = 6, ord = 7,
  ueq = 8, ugt = 9, uge = 10, ult = 11, ule = 12, une = 13, uno = 14, always = 15
  // clang-format on
};
constexpr std::array<std::string_view, 16> enum_names(FloatPredicate) {
  return {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
          "ueq",   "ugt", "uge", "ult", "ule", "une", "uno", "true"};
}
constexpr bool enum_is_numbered(FloatPredicate) { return true; }

namespace detail {

constexpr bool holds_for_nan(FloatPredicate predicate) {
  using enum FloatPredicate;
  return graft::detail::is_any_of(predicate, ueq, ugt, uge, ult, ule, une, uno, always);
}

/// Returns the orders for which the predicate is true, when neither operand is NaN.
constexpr Compared orders_of(FloatPredicate predicate) {
  using enum FloatPredicate;
  using graft::detail::is_any_of;
  return {is_any_of(predicate, olt, ole, one, ord, ult, ule, une, always),
          is_any_of(predicate, oeq, oge, ole, ord, ueq, uge, ule, always),
          is_any_of(predicate, ogt, oge, one, ord, ugt, uge, une, always)};
}

}  // namespace detail

/// `arith.cmpf`: compares two floats.
struct CmpF {
  static constexpr OpSpec spec{"arith.cmpf", pure | speculatable,
                               "Compares. Beside a NaN, oeq, ogt, oge, olt, ole, one and ord are "
                               "false, and ueq, ugt, uge, ult, ule, une and uno true."};
  using Constant = NumberOf<arith::Constant>;
  FloatPredicate predicate;
  Operand<detail::FloatLike> lhs, rhs;
  FastMath fastmath{};
  Result<detail::IntegerLike> result{};
  GRAFT_FIELDS(CmpF, predicate, lhs, rhs, fastmath, result);
  static constexpr Syntax syntax{
      "$predicate `,` $lhs `,` $rhs ($fastmath)? attr-dict `:` type($lhs, $rhs)"};

  bool fits_syntax() const { return result.type() == detail::truth_type_for(lhs.type()); }
  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_comparison(context, lhs.type(), rhs.type(), result.type());
  }
  Numeric meaning(MeaningContext& context, Numeric a, Numeric b) const {
    fastmath.promise(context, {a, b});
    return choose(is_nan(a) || is_nan(b), detail::holds_for_nan(predicate),
                  detail::compare(detail::orders_of(predicate), a, b));
  }
  /// Folds the comparison if a NaN constant, or the predicate alone, decides it.
  Value fold(Builder& builder) const {
    const std::optional<double> a = float_value(lhs), b = float_value(rhs);
    const bool is_fixed = (a && std::isnan(*a)) || (b && std::isnan(*b)) ||
                          predicate == FloatPredicate::never || predicate == FloatPredicate::always;
    if (!is_fixed) return {};
    return create_constant<arith::Constant>(builder, result.type(),
                                            detail::holds_for_nan(predicate));
  }
};

}  // namespace graft::arith
