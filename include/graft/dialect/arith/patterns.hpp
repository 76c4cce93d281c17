// The simplifications of `arith` that no rule can express, since they depend on types, flags or
// several results.
//
//   divsi(muli(a, b) overflow<nsw>, b)    =>   a
//   select(cmpi(slt, a, b), a, b)         =>   minsi(a, b)
#pragma once

#include <graft/dialect/arith.hpp>
#include <graft/dialect/arith/cast_patterns.hpp>
#include <graft/dialect/ub.hpp>

namespace graft::arith::detail {

/// Replaces each `arith` op that has a poison operand by poison. Only the two arms of `select` are
/// exempt.
struct PropagatePoison : OpRewritePattern<ub::Poison> {
  LogicalResult match_and_rewrite(Op<ub::Poison> poison, PatternRewriter& rewriter) const {
    std::vector<Operation> users;
    SideTable<Operation, bool> is_listed;
    for (const Use use : poison.result().uses()) {
      const Operation user = use.user();
      const bool spreads = user.is_registered() && user.has(pure) &&
                           user.name().starts_with("arith.") &&
                           (!user.is<Select>() || use.index() == 0);
      if (spreads && !std::exchange(is_listed[user], true)) users.push_back(user);
    }
    for (const Operation user : users) {
      Builder builder = Builder::before(user);
      std::vector<Value> results;
      for (const Type type : user.results().types())
        results.push_back(builder.create(ub::Poison{.result = type}));
      user.replace_with(results);
    }
    return users.empty() ? rewriter.decline("no arithmetic uses it") : success();
  }
};

/// Rewrites `(a * b) / b` to `a`, if the product promises not to overflow.
template <class Div>
struct CancelProduct : OpRewritePattern<Div> {
  static constexpr std::string_view name = std::is_same_v<Div, DivSI> ? "divs-mul" : "divu-mul";
  LogicalResult match_and_rewrite(Op<Div> op, PatternRewriter& rewriter) const {
    const Op<MulI> product = op->lhs.template defining_op<MulI>();
    if (!product ||
        !(std::is_same_v<Div, DivSI> ? product->overflowFlags.nsw : product->overflowFlags.nuw))
      return rewriter.decline("the dividend is no exact product");
    if (product->rhs == op->rhs) return rewriter.replace(op, product->lhs);
    if (product->lhs == op->rhs) return rewriter.replace(op, product->rhs);
    return rewriter.decline("the divisor is no factor");
  }
};

/// Replaces an extended sum or product by the plain op, if its second result is constant or unused.
template <class Extended, class Plain>
struct SimplifyExtended : OpRewritePattern<Extended> {
  static constexpr std::string_view name = Extended::spec.name;

  LogicalResult match_and_rewrite(Op<Extended> op, PatternRewriter& rewriter) const {
    const std::optional<std::int64_t> second = second_result(op->lhs, op->rhs);
    if (!second && op.result(1).is_used()) return rewriter.decline("both results are needed");
    const Value first = rewriter.create(Plain{op->lhs, op->rhs});
    op.result(0).replace_all_uses_with(first);
    if (second)
      op.result(1).replace_all_uses_with(
          create_constant<Constant>(rewriter, op.result(1).type(), *second));
    return rewriter.erase(op);
  }

  static std::optional<std::int64_t> second_result(Value lhs, Value rhs) {
    const std::optional<std::int64_t> a = constant_value<Constant>(lhs),
                                      b = constant_value<Constant>(rhs);
    const std::uint32_t width = width_of(lhs.type());
    constexpr bool is_signed = std::is_same_v<Extended, MulSIExtended>;
    constexpr bool is_sum = std::is_same_v<Plain, AddI>;
    if (a == 0 || b == 0 || (!is_signed && !is_sum && (a == 1 || b == 1))) return 0;
    if (!a || !b) return std::nullopt;
    if (is_signed) return static_cast<std::int64_t>(static_cast<__int128_t>(*a) * *b >> width);
    const __uint128_t x = as_unsigned(*a, width), y = as_unsigned(*b, width);
    return static_cast<std::int64_t>((is_sum ? x + y : x * y) >> width);
  }
};

constexpr Compared swapped(Compared orders) {
  return {orders.greater, orders.equal, orders.less, orders.is_unsigned};
}

/// Swaps the operands of a comparison whose only constant is on the left.
struct ConstantToTheRight : OpRewritePattern<CmpI> {
  LogicalResult match_and_rewrite(Op<CmpI> op, PatternRewriter& rewriter) const {
    if (!op->lhs.defining_op<Constant>() || op->rhs.defining_op<Constant>())
      return rewriter.decline("no constant is on the left alone");
    return rewriter.replace(op, CmpI{predicate_of(swapped(orders_of(op->predicate))), op->rhs,
                                     op->lhs, op.result().type()});
  }
};

/// Simplifies a comparison through the op that defines its operand, as in `x + 1 == 5`,
/// `(c ? 1 : 2) == 1` or `(x / d) * d == x`. The sum or the product must have no other use.
struct CompareThroughOperand : OpRewritePattern<CmpI> {
  LogicalResult match_and_rewrite(Op<CmpI> op, PatternRewriter& rewriter) const {
    const Predicate predicate = op->predicate;
    const Type type = op->lhs.type();
    const std::optional<std::int64_t> limit = constant_value<Constant>(op->rhs);
    const Operation inner = op->lhs.defining_op();
    if (limit && inner.is<Select>()) {
      const auto a = constant_value<Constant>(inner.operand(1)),
                 b = constant_value<Constant>(inner.operand(2));
      if (!a || !b) return rewriter.decline("it does not select between constants");
      const auto truth = [&](std::int64_t value) {
        return create_constant<Constant>(rewriter, op.result().type(),
                                         compare(orders_of(predicate), value, *limit).is_true());
      };
      return rewriter.replace(op, Select{inner.operand(0), truth(*a), truth(*b)});
    }
    if (!tests_equality(predicate) || width_of(type) == 0)
      return rewriter.decline("it tests no equality");
    if (limit && inner.is<AddI>() && op->lhs.has_one_use()) {
      if (const auto added = constant_value<Constant>(inner.operand(1))) {
        const Value moved = create_constant<Constant>(
            rewriter, type, apply(IntOp::sub, *limit, *added, width_of(type)));
        return rewriter.replace(op, CmpI{predicate, inner.operand(0), moved});
      }
    }
    for (std::size_t side = 0; side < 2; ++side) {
      const Value divisor = divisor_in_rounding(op.operand(side), op.operand(1 - side));
      if (!divisor) continue;
      const Value rest = rewriter.create(RemSI{op.operand(1 - side), divisor});
      return rewriter.replace(op,
                              CmpI{predicate, rest, create_constant<Constant>(rewriter, type, 0)});
    }
    return rewriter.decline("no operand can be looked through");
  }

  /// Returns `d` if `product` is `(x / d) * d` and has one use, or else null.
  static Value divisor_in_rounding(Value product, Value x) {
    const Operation mul = product.defining_op<MulI>();
    for (std::size_t side = 0; mul && product.has_one_use() && side < 2; ++side) {
      const Operation div = mul.operand(side).defining_op<DivSI>();
      if (div && div.operand(0) == x && div.operand(1) == mul.operand(1 - side))
        return div.operand(1);
    }
    return {};
  }
};

/// Merges two comparisons of the same values: `a < b || a == b` becomes `a <= b`.
template <class Logic>
struct MergeComparisons : OpRewritePattern<Logic> {
  static constexpr bool is_and = std::is_same_v<Logic, AndI>;
  static constexpr std::string_view name = is_and ? "and-cmp-cmp" : "or-cmp-cmp";

  LogicalResult match_and_rewrite(Op<Logic> op, PatternRewriter& rewriter) const {
    const Op<CmpI> first = op->lhs.template defining_op<CmpI>(),
                   second = op->rhs.template defining_op<CmpI>();
    if (!first || !second || !I1::accepts(op.result().type()))
      return rewriter.decline("no two comparisons");
    const bool is_crossed = first->lhs != second->lhs;
    if (first->lhs != second.operand(is_crossed ? 1 : 0) ||
        first->rhs != second.operand(is_crossed ? 0 : 1))
      return rewriter.decline("they compare other values");
    const Compared a = orders_of(first->predicate);
    const Compared b =
        is_crossed ? swapped(orders_of(second->predicate)) : orders_of(second->predicate);
    if (a.is_unsigned != b.is_unsigned && a.less != a.greater && b.less != b.greater)
      return rewriter.decline("one is signed and one is not");
    const auto both = [](bool x, bool y) { return is_and ? x && y : x || y; };
    const Compared merged{both(a.less, b.less), both(a.equal, b.equal), both(a.greater, b.greater),
                          a.is_unsigned || b.is_unsigned};
    if (merged.less == merged.equal && merged.equal == merged.greater)
      return rewriter.replace(op, Constant::of(op.result().type(), merged.equal ? 1 : 0));
    return rewriter.replace(op, CmpI{predicate_of(merged), first->lhs, first->rhs});
  }
};

/// Rewrites `a < b ? a : b` to a minimum (or maximum), and `c ? 1 : 0` to a zero extension.
struct RecognizeSelect : OpRewritePattern<Select> {
  LogicalResult match_and_rewrite(Op<Select> op, PatternRewriter& rewriter) const {
    const Value a = op->true_value, b = op->false_value;
    if (a.type().is<IntegerType>() && constant_value<Constant>(a) == 1 &&
        constant_value<Constant>(b) == 0)
      return rewriter.replace(op, ExtUI{op->condition, a.type()});
    const Op<CmpI> test = op->condition.defining_op<CmpI>();
    if (!test || tests_equality(test->predicate)) return rewriter.decline("it selects by no order");
    const bool is_crossed = test->lhs != a;
    if (test.operand(is_crossed ? 1 : 0) != a || test.operand(is_crossed ? 0 : 1) != b)
      return rewriter.decline("it selects between other values");
    const Compared orders = orders_of(test->predicate);
    if (orders.less != is_crossed)
      return orders.is_unsigned ? rewriter.replace(op, MinUI{a, b})
                                : rewriter.replace(op, MinSI{a, b});
    return orders.is_unsigned ? rewriter.replace(op, MaxUI{a, b})
                              : rewriter.replace(op, MaxSI{a, b});
  }
};

/// Absorbs float negations, which are exact: `a + -b` becomes `a - b`, and `-a * -b` becomes
/// `a * b`.
template <class Arithmetic>
struct DropNegations : OpRewritePattern<Arithmetic> {
  static constexpr std::string_view name = Arithmetic::spec.name;

  LogicalResult match_and_rewrite(Op<Arithmetic> op, PatternRewriter& rewriter) const {
    const Operation a = op->lhs.template defining_op<NegF>(),
                    b = op->rhs.template defining_op<NegF>();
    const FastMath flags = op->fastmath;
    if constexpr (std::is_same_v<Arithmetic, AddF>) {
      if (b) return rewriter.replace(op, SubF{op->lhs, b.operand(0), flags});
      if (a) return rewriter.replace(op, SubF{op->rhs, a.operand(0), flags});
    } else if constexpr (std::is_same_v<Arithmetic, SubF>) {
      if (b) return rewriter.replace(op, AddF{op->lhs, b.operand(0), flags});
      const std::optional<double> from = float_value(op->lhs);
      if (from == 0 && std::signbit(*from)) return rewriter.replace(op, NegF{op->rhs, flags});
    } else {
      if (a && b) return rewriter.replace(op, Arithmetic{a.operand(0), b.operand(0), flags});
    }
    return rewriter.decline("no negation cancels");
  }
};

// clang-format off
inline constexpr auto other_patterns = patterns(
    PropagatePoison{},
    CancelProduct<DivSI>{}, CancelProduct<DivUI>{},

    SimplifyExtended<AddUIExtended, AddI>{},
    SimplifyExtended<MulSIExtended, MulI>{},
    SimplifyExtended<MulUIExtended, MulI>{},

    ConstantToTheRight{},
    CompareThroughOperand{},
    MergeComparisons<AndI>{}, MergeComparisons<OrI>{},
    RecognizeSelect{},

    DropNegations<AddF>{}, DropNegations<SubF>{}, DropNegations<MulF>{}, DropNegations<DivF>{},

    MergeCasts<ExtSI>{},     MergeCasts<ExtUI>{},       MergeCasts<TruncI>{},
    MergeCasts<IndexCast>{}, MergeCasts<IndexCastUI>{},
    MergeCasts<SIToFP>{},    MergeCasts<UIToFP>{},
    MergeCasts<ExtF>{},      MergeCasts<TruncF>{},      MergeCasts<Bitcast>{},

    NarrowBitwise<AndI>{}, NarrowBitwise<OrI>{}, NarrowBitwise<XOrI>{},
    NarrowComparison{},
    CompareAsIntegers{},
    HighHalfOfProduct{});
// clang-format on

}  // namespace graft::arith::detail
