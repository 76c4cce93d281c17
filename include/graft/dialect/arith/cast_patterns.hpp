// The simplifications of `arith` that merge two conversions, or compute in the narrow type.
//
//   extsi(extsi(x))             =>   extsi(x)
//   andi(extui(a), extui(b))    =>   extui(andi(a, b))
#pragma once

#include <graft/dialect/arith.hpp>
#include <graft/rewrite.hpp>

namespace graft::arith::detail {

inline bool is_extension(Operation op) { return op.is<ExtSI>() || op.is<ExtUI>(); }

/// Builds one conversion that equals `outer(inner(x))`. Each method returns null if there is none.
class CastMerger {
 public:
  CastMerger(Operation outer, Operation inner, Builder& builder)
      : outer_(outer),
        inner_(inner),
        builder_(builder),
        x_(inner.operand(0)),
        from_(x_.type()),
        via_(inner.result().type()),
        to_(outer.result().type()) {}

  [[gnu::noinline]] Value merge() {
    if (!is_scalar(from_) || !is_scalar(via_) || !is_scalar(to_)) return {};
    if (outer_.is<Bitcast>()) return inner_.is<Bitcast>() ? convert<Bitcast>() : Value();
    if (outer_.is<ExtF>() || outer_.is<TruncF>()) return between_floats();
    if (outer_.is<IndexCast>() || outer_.is<IndexCastUI>()) return to_or_from_index();
    if (outer_.is<TruncI>()) return truncation();
    // After a zero extension the sign bit is 0, so the signed and unsigned readings agree.
    const bool is_zero_extended = inner_.is<ExtUI>();
    const bool is_signed = outer_.is<ExtSI>() || outer_.is<SIToFP>();
    if (!is_zero_extended && !(is_signed && inner_.is<ExtSI>())) return {};
    if (is_extension(outer_)) return is_zero_extended ? convert<ExtUI>() : convert<ExtSI>();
    return is_zero_extended ? convert<UIToFP>() : convert<SIToFP>();
  }

 private:
  template <class Cast>
  Value convert() {
    return from_ == to_ ? x_ : Value(builder_.create(Cast{.in = x_, .out = to_}));
  }

  Value truncation() {
    if (!is_extension(inner_) && !inner_.is<TruncI>()) return {};
    if (bits_in(from_) >= bits_in(to_)) return convert<TruncI>();
    return inner_.is<ExtSI>() ? convert<ExtSI>() : convert<ExtUI>();
  }

  Value to_or_from_index() {
    const bool is_signed = outer_.is<IndexCast>();
    if (inner_.is<ExtUI>()) return convert<IndexCastUI>();
    if (inner_.is<ExtSI>() && is_signed) return convert<IndexCast>();
    const bool is_lossless = (inner_.is<IndexCast>() || inner_.is<IndexCastUI>()) && from_ == to_ &&
                             width_of(from_) != 0 && width_of(via_) >= width_of(from_);
    return is_lossless ? x_ : Value();
  }

  Value between_floats() {
    if (outer_.is<ExtF>()) {
      if (inner_.is<ExtF>()) return convert<ExtF>();
      const auto contracts = [](const std::optional<FastMath>& flags) {
        return flags && flags->has_all(FastMath::contract);
      };
      const bool may_skip = inner_.is<TruncF>() && from_ == to_ &&
                            contracts(inner_.cast<TruncF>()->fastmath) &&
                            contracts(outer_.cast<ExtF>()->fastmath);
      return may_skip ? x_ : Value();
    }
    const TruncF outer = *outer_.cast<TruncF>();
    if (inner_.is<ExtF>()) {
      if (from_ == to_ || bits_in(from_) < bits_in(to_)) return convert<ExtF>();
      if (bits_in(from_) == bits_in(to_)) return {};
      return builder_.create(TruncF{x_, outer.roundingmode, outer.fastmath, to_});
    }
    // The first conversion must be exact, or the two would round twice.
    if (!outer.rounds_to_even() || bits_in(from_) > precision_of(via_)) return {};
    return inner_.is<SIToFP>()   ? convert<SIToFP>()
           : inner_.is<UIToFP>() ? convert<UIToFP>()
                                 : Value();
  }

  Operation outer_, inner_;
  Builder& builder_;
  Value x_;
  Type from_, via_, to_;
};

template <class Cast>
struct MergeCasts : OpRewritePattern<Cast> {
  static constexpr std::string_view name = Cast::spec.name;

  LogicalResult match_and_rewrite(Op<Cast> op, PatternRewriter& rewriter) const {
    const Operation inner = op.operand(0).defining_op();
    const bool may_be_cast = inner && inner.num_operands() == 1 && inner.num_results() == 1;
    const Value merged = may_be_cast ? CastMerger(op, inner, rewriter).merge() : Value();
    return merged ? rewriter.replace(op, merged) : rewriter.decline("no conversions merge");
  }
};

/// If both operands are the same kind of extension from the same type, returns the first one's op.
/// Otherwise returns null.
inline Operation common_extension(Operation op) {
  const Operation a = op.operand(0).defining_op(), b = op.operand(1).defining_op();
  const bool agree = is_extension(a) && is_extension(b) && a.name() == b.name() &&
                     a.operand(0).type() == b.operand(0).type();
  return agree ? a : Operation();
}

/// Rewrites `ext(a) & ext(b)` to `ext(a & b)`, and likewise for `|` and `^`.
template <class Bitwise>
struct NarrowBitwise : OpRewritePattern<Bitwise> {
  static constexpr std::string_view name = Bitwise::spec.name;

  LogicalResult match_and_rewrite(Op<Bitwise> op, PatternRewriter& rewriter) const {
    const Operation extension = common_extension(op);
    if (!extension || (!op->lhs.has_one_use() && !op->rhs.has_one_use()))
      return rewriter.decline("no two extensions would go");
    const Value narrow =
        rewriter.create(Bitwise{extension.operand(0), op->rhs.defining_op().operand(0)});
    if (extension.is<ExtSI>()) return rewriter.replace(op, ExtSI{narrow, op.result().type()});
    return rewriter.replace(op, ExtUI{narrow, op.result().type()});
  }
};

/// Compares extended values in their original, narrow type.
struct NarrowComparison : OpRewritePattern<CmpI> {
  LogicalResult match_and_rewrite(Op<CmpI> op, PatternRewriter& rewriter) const {
    const Operation extension = op->lhs.defining_op();
    if (!is_extension(extension)) return rewriter.decline("nothing is extended");
    const Value narrow = extension.operand(0);
    const std::uint32_t width = width_of(narrow.type());
    const bool adds_zeros = extension.is<ExtUI>();
    Compared orders = orders_of(op->predicate);
    orders.is_unsigned |= adds_zeros;
    if (common_extension(op)) {
      return rewriter.replace(op, CmpI{predicate_of(orders), narrow,
                                       op->rhs.defining_op().operand(0), op.result().type()});
    }
    const std::optional<std::int64_t> limit = constant_value<Constant>(op->rhs);
    if (!limit || width == 0 ||
        *limit != (adds_zeros ? static_cast<std::int64_t>(as_unsigned(*limit, width))
                              : wrap(*limit, width)))
      return rewriter.decline("the other side does not fit the narrow type");
    return rewriter.replace(op, CmpI{predicate_of(orders), narrow,
                                     create_constant<Constant>(rewriter, narrow.type(), *limit)});
  }
};

/// Turns a float comparison of a converted integer with a constant into an integer comparison.
struct CompareAsIntegers : OpRewritePattern<CmpF> {
  LogicalResult match_and_rewrite(Op<CmpF> op, PatternRewriter& rewriter) const {
    const Operation cast = op->lhs.defining_op();
    const std::optional<double> limit =
        cast.is<SIToFP>() || cast.is<UIToFP>() ? float_value(op->rhs) : std::nullopt;
    if (!limit || std::isnan(*limit))
      return rewriter.decline("no converted integer meets a constant");
    const Value x = cast.operand(0);
    const std::uint32_t width = width_of(x.type());
    const std::uint32_t precision = precision_of(op->lhs.type());
    const bool is_near_zero = std::abs(*limit) < std::ldexp(1.0, static_cast<int>(precision));
    if (width == 0 || (width > precision && !is_near_zero))
      return rewriter.decline("the conversion may round to the constant");

    Compared orders = orders_of(op->predicate);
    orders.is_unsigned = cast.is<UIToFP>();
    const double span = std::ldexp(1.0, static_cast<int>(width));
    const double least = orders.is_unsigned ? 0 : -span / 2, greatest = least + span - 1;
    const double whole = std::clamp(std::floor(*limit), least, greatest);
    // Compare `x` with `whole` instead. Where they are equal, `x` compares with the limit as
    // `whole` does.
    if (whole != *limit) orders.equal = whole < *limit ? orders.less : orders.greater;
    if (whole == least) orders.less = orders.equal;
    if (whole == greatest) orders.greater = orders.equal;
    if (orders.less == orders.equal && orders.equal == orders.greater)
      return rewriter.replace(op, Constant::of(op.result().type(), orders.equal ? 1 : 0));
    const Value bound =
        create_constant<Constant>(rewriter, x.type(), static_cast<std::int64_t>(whole));
    return rewriter.replace(op, CmpI{predicate_of(orders), x, bound});
  }
};

/// Rewrites `trunc((ext(a) * ext(b)) >> n)`, for `a` and `b` of `n` bits, to the high half of an
/// extended product.
struct HighHalfOfProduct : OpRewritePattern<TruncI> {
  LogicalResult match_and_rewrite(Op<TruncI> op, PatternRewriter& rewriter) const {
    const Operation shift = op->in.defining_op();
    const Type type = op.result().type();
    const bool takes_half = (shift.is<ShRUI>() || shift.is<ShRSI>()) && width_of(type) != 0 &&
                            width_of(op->in.type()) == 2 * width_of(type) &&
                            constant_value<Constant>(shift.operand(1)) == width_of(type);
    const Operation product = takes_half ? shift.operand(0).defining_op<MulI>() : Operation();
    const Operation extension = product ? common_extension(product) : Operation();
    if (!extension || extension.operand(0).type() != type)
      return rewriter.decline("it is no high half of a product");
    const Value a = extension.operand(0), b = product.operand(1).defining_op().operand(0);
    if (extension.is<ExtSI>())
      return rewriter.replace(op, rewriter.create(MulSIExtended{a, b}).result(1));
    return rewriter.replace(op, rewriter.create(MulUIExtended{a, b}).result(1));
  }
};

}  // namespace graft::arith::detail
