// Integer arithmetic and comparison, and `arith.select`.
#pragma once

#include <graft/dialect/arith/constant.hpp>
#include <graft/dialect/arith/flags.hpp>
#include <graft/dialect/arith/integer_meaning.hpp>

namespace graft::arith {
namespace detail {

constexpr Traits traits_of(IntOp op) {
  const bool commutes = op == IntOp::add || op == IntOp::mul || is_bitwise(op) || is_min_or_max(op);
  return pure | same_types | (commutes ? commutative : Traits::none) |
         (is_division(op) ? Traits::none : speculatable);
}

constexpr std::string_view summary_of(IntOp op) {
  if (is_signed_division(op))
    return "Undefined for a divisor of 0, and for the least number by -1.";
  if (is_division(op)) return "Undefined for a divisor of 0.";
  if (is_shift(op)) return "A count of the width or more gives poison, and is not folded.";
  if (is_min_or_max(op)) return "Compares as signed (`si`) or unsigned (`ui`) numbers.";
  return is_bitwise(op) ? "Bit by bit." : "Wraps on overflow.";
}

/// Whether `divisor` is a constant for which the division is always defined.
inline bool is_safe_divisor(IntOp op, Value divisor) {
  const std::int64_t value = constant_value<Constant>(divisor).value_or(0);
  return value != 0 && (value != -1 || !is_signed_division(op));
}

/// A binary op that may overflow, and so has overflow flags.
template <Name name, IntOp op>
struct Wrapping {
  static constexpr OpSpec spec{name, traits_of(op), summary_of(op)};
  static constexpr unsigned latency = latency_of(op);
  using Constant = arith::Constant;
  Operand<IntegerLike> lhs, rhs;
  OverflowFlags overflowFlags{};
  Result<IntegerLike> result{};
  GRAFT_FIELDS(Wrapping, lhs, rhs, overflowFlags, result);
  static constexpr Syntax syntax{"$lhs `,` $rhs ($overflowFlags)? attr-dict `:` type($result)"};

  Numeric meaning(MeaningContext& context, Numeric a, Numeric b) const {
    if (overflowFlags.nsw) context.promise(does_not_overflow(op, a, b));
    if (overflowFlags.nuw) context.promise(does_not_overflow(op, a.as_unsigned(), b.as_unsigned()));
    return meaning_of(op, context, a, b);
  }
  IntegerRange range(std::span<const IntegerRange> of) const {
    return apply(op, of[0], of[1], width_of(lhs.type()));
  }
  bool is_associative() const
    requires(op == IntOp::add || op == IntOp::mul)
  {
    return !overflowFlags.nsw && !overflowFlags.nuw && width_of(lhs.type()) != 0;
  }
  Value identity(Builder& builder) const {
    return create_constant<Constant>(builder, lhs.type(), op == IntOp::mul ? 1 : 0);
  }
  OffsetFrom offset_from() const
    requires(op == IntOp::add)
  {
    if (width_of(lhs.type()) != 64) return {};
    if (const auto amount = constant_value<Constant>(rhs)) return {lhs, amount};
    if (const auto amount = constant_value<Constant>(lhs)) return {rhs, amount};
    return {};
  }
};

/// A binary op with no flags.
template <Name name, IntOp op>
struct Plain {
  static constexpr OpSpec spec{name, traits_of(op), summary_of(op)};
  static constexpr unsigned latency = latency_of(op);
  using Constant = arith::Constant;
  Operand<IntegerLike> lhs, rhs;
  Result<IntegerLike> result{};
  GRAFT_FIELDS(Plain, lhs, rhs, result);
  static constexpr Syntax syntax{"$lhs `,` $rhs attr-dict `:` type($result)"};

  Numeric meaning(MeaningContext& context, Numeric a, Numeric b) const {
    return meaning_of(op, context, a, b);
  }
  IntegerRange range(std::span<const IntegerRange> of) const {
    return apply(op, of[0], of[1], width_of(lhs.type()));
  }
  bool is_speculatable() const
    requires(is_division(op))
  {
    return is_safe_divisor(op, rhs);
  }
};

/// A division or a right shift, which may promise to be exact.
template <Name name, IntOp op>
struct MaybeExact {
  static constexpr OpSpec spec{name, traits_of(op), summary_of(op)};
  static constexpr unsigned latency = latency_of(op);
  using Constant = arith::Constant;
  Operand<IntegerLike> lhs, rhs;
  Exact isExact{};
  Result<IntegerLike> result{};
  GRAFT_FIELDS(MaybeExact, lhs, rhs, isExact, result);
  static constexpr Syntax syntax{"$lhs `,` $rhs ($isExact)? attr-dict `:` type($result)"};

  Numeric meaning(MeaningContext& context, Numeric a, Numeric b) const {
    if (isExact) context.promise(is_exact(op, a, b));
    return meaning_of(op, context, a, b);
  }
  IntegerRange range(std::span<const IntegerRange> of) const {
    return apply(op, of[0], of[1], width_of(lhs.type()));
  }
  bool is_speculatable() const
    requires(is_division(op))
  {
    return is_safe_divisor(op, rhs);
  }
};

template <Name name>
struct ExtendedProduct {
  static constexpr OpSpec spec{name, pure | same_types | commutative | speculatable,
                               "The low and the high half of the whole product."};
  using Constant = arith::Constant;
  Operand<IntegerLike> lhs, rhs;
  Result<IntegerLike> low{}, high{};
  GRAFT_FIELDS(ExtendedProduct, lhs, rhs, low, high);
  static constexpr Syntax syntax{"$lhs `,` $rhs attr-dict `:` type($low)"};
};

}  // namespace detail

// clang-format off
/// Binary ops with the fields `lhs`, `rhs`, `overflowFlags` and `result`.
using AddI       = detail::Wrapping<"arith.addi", detail::IntOp::add>;
using SubI       = detail::Wrapping<"arith.subi", detail::IntOp::sub>;
using MulI       = detail::Wrapping<"arith.muli", detail::IntOp::mul>;
using ShLI       = detail::Wrapping<"arith.shli", detail::IntOp::shift_left>;
/// Binary ops with the fields `lhs`, `rhs`, `isExact` and `result`.
using DivSI      = detail::MaybeExact<"arith.divsi", detail::IntOp::div_signed>;
using DivUI      = detail::MaybeExact<"arith.divui", detail::IntOp::div_unsigned>;
using ShRSI      = detail::MaybeExact<"arith.shrsi", detail::IntOp::shift_right_signed>;
using ShRUI      = detail::MaybeExact<"arith.shrui", detail::IntOp::shift_right_unsigned>;
/// Binary ops with the fields `lhs`, `rhs` and `result`.
using AndI       = detail::Plain<"arith.andi", detail::IntOp::bit_and>;
using OrI        = detail::Plain<"arith.ori", detail::IntOp::bit_or>;
using XOrI       = detail::Plain<"arith.xori", detail::IntOp::bit_xor>;
using MaxSI      = detail::Plain<"arith.maxsi", detail::IntOp::max_signed>;
using MaxUI      = detail::Plain<"arith.maxui", detail::IntOp::max_unsigned>;
using MinSI      = detail::Plain<"arith.minsi", detail::IntOp::min_signed>;
using MinUI      = detail::Plain<"arith.minui", detail::IntOp::min_unsigned>;
using CeilDivSI  = detail::Plain<"arith.ceildivsi", detail::IntOp::ceil_div_signed>;
using CeilDivUI  = detail::Plain<"arith.ceildivui", detail::IntOp::ceil_div_unsigned>;
using FloorDivSI = detail::Plain<"arith.floordivsi", detail::IntOp::floor_div_signed>;
using RemSI      = detail::Plain<"arith.remsi", detail::IntOp::rem_signed>;
using RemUI      = detail::Plain<"arith.remui", detail::IntOp::rem_unsigned>;
/// Double-width products, with the fields `lhs`, `rhs`, `low` and `high`.
using MulSIExtended = detail::ExtendedProduct<"arith.mulsi_extended">;
using MulUIExtended = detail::ExtendedProduct<"arith.mului_extended">;
// clang-format on

/// `arith.addui_extended`: an unsigned sum and its carry.
struct AddUIExtended {
  static constexpr OpSpec spec{"arith.addui_extended", pure | commutative | speculatable,
                               "The sum, and whether it carried."};
  using Constant = arith::Constant;
  Operand<detail::IntegerLike> lhs, rhs;
  Result<detail::IntegerLike> sum{}, overflow{};
  GRAFT_FIELDS(AddUIExtended, lhs, rhs, sum, overflow);
  static constexpr Syntax syntax{
      "$lhs `,` $rhs attr-dict `:` type($lhs, $rhs, $sum) `,` type($overflow)"};

  FailureOr<std::vector<Type>> infer(InferContext& context) const {
    if (lhs.type() != rhs.type()) return context.error("adds ", rhs.type(), " to ", lhs.type());
    return std::vector{lhs.type(), detail::truth_type_for(lhs.type())};
  }
};

/// The predicates of `arith.cmpi`, numbered as in MLIR. `s...` is signed and `u...` is unsigned.
enum class Predicate : std::uint8_t {
  // clang-format off
  eq = 0, ne = 1, slt = 2, sle = 3, sgt = 4, sge = 5, ult = 6, ule = 7, ugt = 8, uge = 9
  // clang-format on
};
constexpr std::array<std::string_view, 10> enum_names(Predicate) {
  return {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"};
}
constexpr bool enum_is_numbered(Predicate) { return true; }

namespace detail {

constexpr bool tests_equality(Predicate predicate) {
  return predicate == Predicate::eq || predicate == Predicate::ne;
}

/// Returns the orders (less, equal, greater) for which the predicate is true.
constexpr Compared orders_of(Predicate predicate) {
  using enum Predicate;
  const bool is_unsigned = is_any_of(predicate, ult, ule, ugt, uge);
  switch (predicate) {
    case eq: return {false, true, false};
    case ne: return {true, false, true};
    case slt:
    case ult: return {true, false, false, is_unsigned};
    case sle:
    case ule: return {true, true, false, is_unsigned};
    case sgt:
    case ugt: return {false, false, true, is_unsigned};
    default: return {false, true, true, is_unsigned};
  }
}

/// The inverse of `orders_of`. At least one order must be set, but not all three.
constexpr Predicate predicate_of(Compared orders) {
  if (orders.less == orders.greater) return orders.equal ? Predicate::eq : Predicate::ne;
  using enum Predicate;
  if (orders.is_unsigned)
    return orders.less ? (orders.equal ? ule : ult) : (orders.equal ? uge : ugt);
  return orders.less ? (orders.equal ? sle : slt) : (orders.equal ? sge : sgt);
}

/// Whether `a` and `b` are in one of the given orders. False if either is NaN.
[[gnu::noinline]] inline Numeric compare(Compared orders, Numeric a, Numeric b) {
  if (orders.is_unsigned)
    return compare({orders.less, orders.equal, orders.greater}, a.as_unsigned(), b.as_unsigned());
  Numeric holds = orders.equal ? a == b : false;
  if (orders.less) holds = holds || a < b;
  if (orders.greater) holds = holds || a > b;
  return holds;
}

/// Infers a comparison's result type. For operands that are not scalars, any `given` type is kept.
inline FailureOr<Type> infer_comparison(InferContext& context, Type lhs, Type rhs, Type given) {
  if (lhs != rhs) return context.error("compares ", lhs, " with ", rhs);
  return given && !is_scalar(lhs) ? given : truth_type_for(lhs);
}

}  // namespace detail

/// `arith.cmpi`: compares two integers.
struct CmpI {
  static constexpr OpSpec spec{
      "arith.cmpi", pure | speculatable,
      "Compares, by one of eq, ne, slt, sle, sgt, sge, ult, ule, ugt and uge."};
  using Constant = arith::Constant;
  Predicate predicate;
  Operand<detail::IntegerLike> lhs, rhs;
  Result<detail::IntegerLike> result{};
  GRAFT_FIELDS(CmpI, predicate, lhs, rhs, result);
  static constexpr Syntax syntax{"$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs, $rhs)"};

  bool fits_syntax() const { return result.type() == detail::truth_type_for(lhs.type()); }
  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_comparison(context, lhs.type(), rhs.type(), result.type());
  }
  Numeric meaning(Numeric a, Numeric b) const {
    if (predicate == Predicate::ne) return a != b;
    return detail::compare(detail::orders_of(predicate), a, b);
  }
  std::optional<Compared> compares() const {
    if (detail::width_of(lhs.type()) == 0) return std::nullopt;
    return detail::orders_of(predicate);
  }
};

/// `arith.select`: `condition ? true_value : false_value`.
struct Select {
  static constexpr OpSpec spec{"arith.select", pure | speculatable,
                               "One of two values, by an `i1`."};
  using Constant = arith::Constant;
  Operand<detail::IntegerLike> condition;
  Operand<> true_value, false_value;
  Result<> result{};
  GRAFT_FIELDS(Select, condition, true_value, false_value, result);

  FailureOr<Type> infer(InferContext& context) const {
    if (detail::is_scalar(condition.type()) && !I1::accepts(condition.type())) {
      return context.error("operand 'condition' must be i1, but is ", condition.type());
    }
    if (true_value.type() == false_value.type()) return true_value.type();
    return context.error("selects between ", true_value.type(), " and ", false_value.type());
  }
  Value fold(Builder&) const {
    const auto is_poison = [](Value value) {
      return value.defining_op() && value.defining_op().has(poison_like);
    };
    if (true_value == false_value || is_poison(false_value)) return true_value;
    if (is_poison(true_value)) return false_value;
    const std::optional<std::int64_t> known = constant_value<Constant>(condition);
    return !known ? Value() : *known != 0 ? Value(true_value) : Value(false_value);
  }
  Numeric meaning(MeaningContext& context, Numeric test, Numeric a, Numeric b) const {
    context.needs_only_if(1, test != 0);
    context.needs_only_if(2, test == 0);
    return choose(test != 0, a, b);
  }
  IntegerRange range(std::span<const IntegerRange> of) const { return of[1].joined(of[2]); }

  void print(OpWriter& out) const {
    (out << ' ' << condition << ", " << true_value << ", " << false_value).attributes() << " : ";
    if (!I1::accepts(condition.type())) out.types({condition}) << ", ";
    out.types({result});
  }
  static bool parse(OpReader& in) {
    std::vector<Type> types;
    if (!in.operand(&Select::condition) || !in.text.expect(",") ||
        !in.operand(&Select::true_value) || !in.text.expect(",") ||
        !in.operand(&Select::false_value) || !in.attributes() || !in.text.expect(":") ||
        !in.types(types)) {
      return false;
    }
    if (types.size() > 2) return succeeded(in.text.error("expected at most two types"));
    return (types.size() == 1 || in.set_type(&Select::condition, types[0])) &&
           in.set_type(&Select::result, types.back());
  }
};

}  // namespace graft::arith
