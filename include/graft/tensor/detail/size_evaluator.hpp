// Runs an op's element formula on DimExprs, so that every fusible op, a user's too, takes part in
// shape arithmetic.
//
// Sizes are exact, whereas a tensor's integers wrap and cannot be divided by 0. The evaluator lists
// in `assumptions` what must hold for the two to agree, and the run checks that.
#pragma once

#include <graft/shape/constraint.hpp>
#include <graft/tensor/interfaces.hpp>
#include <graft/tensor/scalar_eval.hpp>

namespace graft::detail {

using MaybeSize = std::optional<DimExpr>;

/// Returns a size that is 1 if `a < b` and else 0, or nothing if that cannot be expressed.
inline MaybeSize size_is_less(DimExpr a, DimExpr b) {
  if (provably_le(b, a)) return 0;
  if (provably_le(a, b) && provably_different(a, b)) return 1;
  if (!has_low(a.bounds()) || !has_low(b.bounds())) return std::nullopt;
  return min(max(b - a, 0), 1);
}

/// Applies `op` to sizes of which at least one is symbolic. A bool is the size 0 or 1. Returns
/// nothing if the result cannot be expressed as a size.
inline MaybeSize apply_to_sizes(ScalarOp op, bool on_bools, DimExpr a, DimExpr b) {
  // A tensor's division truncates and a size's floors. They differ for a dividend that may be
  // negative, as the number of a convolution's windows may be.
  const auto truncating = [&](DimExpr (*flooring)(DimExpr, DimExpr)) -> MaybeSize {
    if (b.bounds().low < 0 || !has_low(a.bounds())) return std::nullopt;
    return flooring(max(a, 0), b) - flooring(max(-a, 0), b);
  };
  const auto negated = [](MaybeSize truth) { return truth ? MaybeSize(1 - *truth) : truth; };
  const auto different = [&]() -> MaybeSize {
    if (provably_different(a, b)) return 1;
    const MaybeSize less = size_is_less(a, b);
    const MaybeSize greater = size_is_less(b, a);
    return less && greater ? MaybeSize(max(*less, *greater)) : std::nullopt;
  };
  switch (op) {
    case ScalarOp::add: return a + b;
    case ScalarOp::sub: return a - b;
    case ScalarOp::mul: return a * b;
    case ScalarOp::div: return truncating(graft::floor_div);
    case ScalarOp::rem: return truncating(graft::floor_mod);
    case ScalarOp::min: return min(a, b);
    case ScalarOp::max: return max(a, b);
    case ScalarOp::neg: return -a;
    case ScalarOp::abs: return max(a, -a);
    case ScalarOp::lt: return size_is_less(a, b);
    case ScalarOp::le: return negated(size_is_less(b, a));
    case ScalarOp::ne: return different();
    case ScalarOp::eq: return negated(different());
    case ScalarOp::bit_and: return on_bools ? MaybeSize(min(a, b)) : std::nullopt;
    case ScalarOp::bit_or: return on_bools ? MaybeSize(max(a, b)) : std::nullopt;
    case ScalarOp::bit_xor: return on_bools ? different() : std::nullopt;
    case ScalarOp::bit_not: return on_bools ? negated(a) : std::nullopt;
    default: return std::nullopt;
  }
}

/// Adds the constraints that `size` fits an element of `type`, and so has not wrapped.
inline void add_fits(Constraints& constraints, DimExpr size, ElementType type) {
  if (size.is_constant() || type == ElementType::boolean) return;
  const bool narrow = type == ElementType::i32;
  const std::int64_t most = narrow ? std::numeric_limits<std::int32_t>::max() : unbounded.high;
  const char* what = narrow ? "a size does not fit i32" : "a size does not fit i64";
  constraints.add(Relation::at_most, size, most, what);
  constraints.add(Relation::at_most, -most, size, what);
}

class SizeEvaluator final : public ElementBuilder {
 public:
  /// Returns an operand's element at a row-major position, if that is known.
  using Reader = FunctionRef<MaybeSize(Value, std::int64_t)>;
  explicit SizeEvaluator(Reader reader) : reader_(reader) {}

  Constraints assumptions;

  MaybeSize operator[](Scalar scalar) const { return scalars_[scalar.id].size; }

  Scalar read(Value operand, Indices at) override {
    const TensorType& type = tensor_type(operand);
    DimExpr position = 0;
    for (std::size_t i = 0; i < at.size(); ++i) {
      if (!(*this)[at[i]]) return add(type.element, std::nullopt);
      position = position * type.dims[i] + *(*this)[at[i]];
    }
    return add(type.element,
               position.is_constant() ? reader_(operand, position.value()) : std::nullopt);
  }
  Scalar read_if(Scalar condition, Value operand, Indices at) override {
    return (*this)[condition] == DimExpr(1) ? read(operand, at)
                                            : add(tensor_type(operand).element, std::nullopt);
  }
  /// An index that may be out of range stays unknown, so that the run reports it.
  Scalar checked_index(Scalar element, DimExpr extent) override {
    MaybeSize position = (*this)[element];
    if (position && position->bounds().high < 0) position = *position + extent;
    return position && SizeSimplifier::lies_below(position->polynomial(), extent.polynomial())
               ? index(*position)
               : add(std::nullopt, std::nullopt);
  }

  Scalar index(std::int64_t value) override { return index(DimExpr(value)); }
  Scalar index(DimExpr value) override { return add(std::nullopt, value); }
  Scalar constant(ElementType type, double value) override {
    return constant_bits(type, from_double(type, value));
  }
  Scalar constant_bits(ElementType type, std::uint64_t bits) override {
    return add(type, to_integer(type, bits));
  }

  Scalar cast(Scalar value, ElementType type) override {
    const MaybeSize size = (*this)[value];
    if (size && size->is_constant()) return constant_bits(type, from_integer(type, size->value()));
    const std::optional<ElementType> from = scalars_[value.id].type;
    if (size && from && !is_float(type) &&
        (type == ElementType::boolean || size_of(type) > size_of(*from)))
      add_fits(assumptions, *size, *from);
    if (size && type == ElementType::boolean)
      return add(type, apply_to_sizes(ScalarOp::ne, false, *size, 0));
    return add(type, size);
  }

  using ElementBuilder::apply;
  Scalar apply(ScalarOp op, std::span<const Scalar> operands) override {
    const auto [type, b] = scalars_[operands.back().id];
    const MaybeSize a = (*this)[operands.front()];
    if (op == ScalarOp::select) {
      if (a && a->is_constant()) return operands[*a != 0 ? 1 : 2];
      const MaybeSize if_true = (*this)[operands[1]];
      return add(type, a && b && if_true ? MaybeSize(*b + *a * (*if_true - *b)) : std::nullopt);
    }
    const std::optional<ElementType> result = is_comparison(op) ? ElementType::boolean : type;
    if (!a || !b) return add(result, std::nullopt);
    if (!type && op == ScalarOp::div) return index(floor_div(*a, *b));
    if (!type && op == ScalarOp::rem) return index(floor_mod(*a, *b));
    const bool divides = op == ScalarOp::div || op == ScalarOp::rem;
    if (divides && *b == 0) return add(result, std::nullopt);  // The run reports it.
    if (!a->is_constant() || !b->is_constant()) {
      const MaybeSize size = apply_to_sizes(op, type == ElementType::boolean, *a, *b);
      if (!size || !type) return add(result, size);
      // Sums and products are right modulo the type's width, whether or not they wrap.
      if (op == ScalarOp::add || op == ScalarOp::sub || op == ScalarOp::mul || op == ScalarOp::neg)
        return add(result, looks_like_hash(*size, *type) ? std::nullopt : size);
      add_fits(assumptions, *a, *type);
      add_fits(assumptions, *b, *type);
      if (divides) assumptions.add(Relation::at_most, 1, *b, "a size is divided by 0");
      return add(result, size);
    }
    const ElementType exact = type.value_or(ElementType::i64);
    const std::array bits{from_integer(exact, a->value()), from_integer(exact, b->value())};
    return add(result, to_integer(result.value_or(exact), evaluate(op, exact, bits)));
  }

 private:
  /// A size with more atoms than this is treated as unknown.
  static constexpr std::uint32_t max_complexity = 48;

  struct Entry {
    std::optional<ElementType> type;  ///< Nothing for an index.
    MaybeSize size;
  };

  /// Whether `size` looks like a hash, which relies on wrapping: it has a large constant or a power
  /// of a symbol. A false positive is harmless: the value is just computed at run time.
  static bool looks_like_hash(DimExpr size, ElementType type) {
    const bool narrow = type == ElementType::i32;
    const std::int64_t limit = std::int64_t{1} << (narrow ? 13 : 32);
    const DimExpr::Polynomial polynomial = size.polynomial();
    return std::ranges::any_of(polynomial.terms(), [&](const auto& term) {
      const auto may_wrap = [&](DimExpr atom) {
        return std::ranges::count(term.factors, atom) > (narrow ? 1 : 2) || has_huge_operand(atom);
      };
      return term.coefficient >= limit || term.coefficient <= -limit ||
             std::ranges::any_of(term.factors, may_wrap);
    });
  }
  static bool has_huge_operand(DimExpr atom) {
    const auto is_huge = [](DimExpr side) {
      return DimTable::offset(side) > 2 * max_extent || DimTable::offset(side) < -2 * max_extent;
    };
    return !atom.is_symbol() && !atom.overflowed() && (is_huge(atom.lhs()) || is_huge(atom.rhs()));
  }

  /// Records a scalar. Only i64, i32 and bool, in which models keep sizes, may hold symbols.
  Scalar add(std::optional<ElementType> type, MaybeSize size) {
    const ElementType held = type.value_or(ElementType::i64);
    const bool holds_symbols =
        held == ElementType::i64 || held == ElementType::i32 || held == ElementType::boolean;
    if (is_float(held) || held == ElementType::u64 ||
        (size && size->complexity() > (holds_symbols ? max_complexity : 0))) {
      size.reset();
    }
    scalars_.push_back({type, size});
    return {static_cast<std::uint32_t>(scalars_.size() - 1)};
  }

  Reader reader_;
  std::vector<Entry> scalars_;
};

}  // namespace graft::detail
