// Builds and rebuilds expressions of the loop IR. Every function simplifies what it builds, so
// substituting into an expression simplifies it too.
#pragma once

#include <bit>
#include <graft/loop/index.hpp>
#include <graft/shape/run_errors.hpp>
#include <graft/tensor/scalar_eval.hpp>

namespace graft::loop {

/// Returns the constant `value`, converted to `type` as `cast` would.
inline Expr constant(Pool& pool, Type type, double value) {
  return constant_bits(pool, type, from_double(type.element, value));
}

namespace detail {
inline Expr make(Kind kind, Type type, Exprs operands, std::uint64_t bits = 0,
                 std::uint8_t code = 0) {
  Pool& pool = operands[0].pool();
  return pool.intern(
      {.kind = kind, .type = type, .code = code, .bits = bits, .operands = std::move(operands)});
}

/// Folds a select or a logical op that a constant or a repeated operand decides, and negations that
/// cancel. Returns null if nothing folds.
inline Expr fold_logic(ScalarOp op, std::span<const Expr> x) {
  if (op == ScalarOp::select) {
    if (const auto condition = x[0].as_integer()) return x[*condition != 0 ? 1 : 2];
    const bool is_guarded_load = x[1].kind() == Kind::load && x[1][2] == x[0] &&
                                 x[2].kind() == Kind::constant && x[2].bits() == 0;
    return x[1] == x[2] || is_guarded_load ? x[1] : Expr();
  }
  if (x[0].type().scalar() != bool_type) return {};
  if (op == ScalarOp::bit_not) {
    const Expr a = x[0];
    if (a.is(ScalarOp::bit_not)) return a[0];
    if (a.is(ScalarOp::lt) && a[0].type() == index_type)
      return index_binary(ScalarOp::le, a[1], a[0]);
  }
  if (op != ScalarOp::bit_and && op != ScalarOp::bit_or) return {};
  for (const int i : {0, 1}) {
    if (const auto known = x[i].as_integer())
      return (*known != 0) == (op == ScalarOp::bit_and) ? x[1 - i] : x[i];
  }
  return x[0] == x[1] ? x[0] : Expr();
}
}  // namespace detail

/// Applies any operation but `cast`. The operands have the same number of lanes, except that a
/// select's condition may be a scalar.
inline Expr apply(ScalarOp op, Exprs x) {
  Pool& pool = x[0].pool();
  const Type operand = x.back().type();
  if (op == ScalarOp::neg && operand == index_type)
    return detail::from_poly(pool, -detail::to_poly(x[0]));
  if (x.size() == 2 && operand == index_type) {
    if (const Expr result = detail::index_binary(op, x[0], x[1])) return result;
  }
  if (const Expr result = detail::fold_logic(op, {x.data(), x.size()})) return result;

  const Type type =
      graft::detail::is_comparison(op) ? bool_type.with_lanes(operand.lanes) : operand;
  // A math function is not folded, so that one argument gives one value everywhere on the target.
  if (!operand.is_index && !graft::detail::is_transcendental(op) &&
      std::ranges::all_of(x, [](Expr e) { return e.kind() == Kind::constant; })) {
    return constant_bits(pool, type,
                         evaluate(op, operand.element, std::array{x[0].bits(), x.back().bits()}));
  }
  detail::Node node{.kind = Kind::apply, .type = type, .code = static_cast<std::uint8_t>(op)};
  if (op == ScalarOp::select && type == index_type) {
    node.range = {std::min(x[1]->range.low, x[2]->range.low),
                  std::max(x[1]->range.high, x[2]->range.high)};
  }
  if (op == ScalarOp::bit_xor && type == index_type && x[0]->range.low >= 0 &&
      x[1]->range.low >= 0) {
    const auto all_bits = static_cast<std::uint64_t>(x[0]->range.high | x[1]->range.high);
    node.range = {0, static_cast<std::int64_t>(std::bit_ceil(all_bits + 1) - 1)};
  }
  node.operands = std::move(x);
  return pool.intern(std::move(node));
}

/// Converts `value` to the element type of `to`, or to an index. The number of lanes is kept.
inline Expr cast(Expr value, Type to) {
  to.lanes = value.type().lanes;
  if (to == value.type()) return value;
  if (value.kind() == Kind::constant) {
    return constant_bits(value.pool(), to,
                         evaluate_cast(value.type().element, to.element, value.bits()));
  }
  if (value.is(ScalarOp::select) && !to.is_index && value[1].kind() == Kind::constant &&
      value[2].kind() == Kind::constant)
    return apply(ScalarOp::select, {value[0], cast(value[1], to), cast(value[2], to)});
  detail::Node node{.kind = Kind::apply,
                    .type = to,
                    .code = static_cast<std::uint8_t>(ScalarOp::cast),
                    .operands = {value}};
  if (to == index_type && value.type().element == ElementType::u16) node.range = {0, 0xffff};
  return value.pool().intern(std::move(node));
}

/// Shorthands for `apply`.
inline Expr select(Expr condition, Expr a, Expr b) {
  return apply(ScalarOp::select, {condition, a, b});
}
inline Expr min(Expr a, Expr b) { return apply(ScalarOp::min, {a, b}); }
inline Expr max(Expr a, Expr b) { return apply(ScalarOp::max, {a, b}); }
inline Expr less(Expr a, Expr b) { return apply(ScalarOp::lt, {a, b}); }
inline Expr equal(Expr a, Expr b) { return apply(ScalarOp::eq, {a, b}); }

inline Expr operator+(Expr a, Expr b) { return apply(ScalarOp::add, {a, b}); }
inline Expr operator-(Expr a, Expr b) { return apply(ScalarOp::sub, {a, b}); }
inline Expr operator*(Expr a, Expr b) { return apply(ScalarOp::mul, {a, b}); }
inline Expr operator/(Expr a, Expr b) { return apply(ScalarOp::div, {a, b}); }
inline Expr operator%(Expr a, Expr b) { return apply(ScalarOp::rem, {a, b}); }

// These overloads combine an index with a number.
inline Expr operator+(Expr a, std::int64_t b) { return a + index(a.pool(), b); }
inline Expr operator-(Expr a, std::int64_t b) { return a - index(a.pool(), b); }
inline Expr operator*(Expr a, std::int64_t b) { return a * index(a.pool(), b); }
inline Expr operator/(Expr a, std::int64_t b) { return a / index(a.pool(), b); }
inline Expr operator%(Expr a, std::int64_t b) { return a % index(a.pool(), b); }
inline Expr min(Expr a, std::int64_t b) { return min(a, index(a.pool(), b)); }
inline Expr max(Expr a, std::int64_t b) { return max(a, index(a.pool(), b)); }
inline Expr less(Expr a, std::int64_t b) { return less(a, index(a.pool(), b)); }
inline Expr less(std::int64_t a, Expr b) { return less(index(b.pool(), a), b); }

namespace detail {

inline Expr ceil_div(Expr a, std::int64_t b) { return (a + (b - 1)) / b; }
inline Expr ceil_div(Expr a, Expr b) { return (a + b - 1) / b; }

/// Builds a vector from one value for each lane, or from a single value that is repeated.
inline Expr pack(Exprs values, int lanes) {
  const Expr first = values[0];
  if (first.type().lanes == lanes) return first;
  const Type type = first.type().with_lanes(lanes);
  if (std::ranges::count(values, first) == std::ssize(values)) {
    if (first.kind() == Kind::constant) return constant_bits(first.pool(), type, first.bits());
    values.resize(1);
  }
  return make(Kind::pack, type, std::move(values));
}

inline Expr splat(Expr value, int lanes) { return pack({value}, lanes); }

inline Expr lane(Expr vector, int which) {
  const Type type = vector.type().scalar();
  if (vector.type().lanes == 1) return vector;
  if (vector.kind() == Kind::constant) return constant_bits(vector.pool(), type, vector.bits());
  if (vector.kind() == Kind::pack) return vector[vector.operands().size() == 1 ? 0 : which];
  return make(Kind::lane, type, {vector}, which);
}

inline Expr ramp(Expr first, Expr stride, int lanes) {
  return make(Kind::ramp, index_type.with_lanes(lanes), {first, stride});
}

inline Expr first_lanes(Expr count, int lanes) {
  const Type type = bool_type.with_lanes(lanes);
  if (count->range.low >= lanes || count->range.high <= 0) {
    return constant_bits(count.pool(), type, count->range.high <= 0 ? 0 : 1);
  }
  return make(Kind::first_lanes, type, {count});
}

inline Expr negated(Expr condition) { return apply(ScalarOp::bit_not, {condition}); }
inline Expr either(Expr a, Expr b) { return apply(ScalarOp::bit_or, {a, b}); }

/// Returns the conjunction of two guards. Either may be a scalar where the other is a vector.
inline Expr both(Expr a, Expr b) {
  if (a.as_integer() == 1) return b;
  if (b.as_integer() == 1) return a;
  const int lanes = std::max(a.type().lanes, b.type().lanes);
  return apply(ScalarOp::bit_and, {splat(a, lanes), splat(b, lanes)});
}

}  // namespace detail

/// Loads from `buffer` at `index`; see `Kind::load`. With no guard the load always happens.
inline Expr load(Expr buffer, Expr index, Expr guard = {}, int lanes = 1) {
  const Type type = buffer.type().with_lanes(lanes);
  if (!guard || guard.as_integer() == 1) guard = truth(buffer.pool(), true);
  if (guard.as_integer() == 0) return constant_bits(buffer.pool(), type, 0);
  return detail::make(Kind::load, type, {buffer, index, guard});
}

namespace detail {

/// Converts `element` to an index with a bounds check; see `Kind::checked`. `code` must be above 0,
/// and tells the run which op to name in the error.
inline Expr checked(Expr element, Expr extent, Expr guard, std::uint64_t code) {
  Pool& pool = element.pool();
  if (element.kind() == Kind::constant && element.type().lanes == 1 &&
      element.type().element != ElementType::u64) {
    const Expr at = cast(element, index_type);
    const Expr wrapped = *at.as_integer() < 0 ? at + extent : at;
    if (lies_below(to_poly(wrapped), to_poly(extent))) return wrapped;
  }
  return pool.intern({.kind = Kind::checked,
                      .type = index_type.with_lanes(element.type().lanes),
                      .bits = code,
                      .operands = {element, extent, guard},
                      .range = range_below(extent)});
}

/// Returns `divisor`, with a check that fails where it is 0 and `guard` holds. The check uses
/// `divisor == 0` as an index into an extent of 1, and adds that index, which is always 0.
inline Expr checked_divisor(Expr divisor, Expr guard, std::uint64_t code) {
  Pool& pool = divisor.pool();
  const Expr is_zero = cast(equal(divisor, constant(pool, divisor.type(), 0)), {ElementType::i32});
  const Expr nothing =
      checked(is_zero, index(pool, 1), guard, code | graft::detail::division_check);
  return nothing.as_integer() ? divisor : divisor + cast(nothing, divisor.type());
}

}  // namespace detail

/// Returns the identity of a reduction: its result for no elements.
inline Expr identity(Pool& pool, ReduceKind kind, Type type) {
  return constant_bits(pool, type, graft::detail::identity_of(kind, type.element));
}

/// Reduces `value` over all reduced axes of the enclosing Space. `kind` must not be `argmax` or
/// `argmin`.
inline Expr reduce(ReduceKind kind, Expr value) {
  return detail::make(Kind::reduce, value.type(), {value}, 0, static_cast<std::uint8_t>(kind));
}
namespace detail {

inline Expr across_lanes(ReduceKind kind, Expr vector) {
  if (vector.type().lanes == 1) return vector;
  return make(Kind::across_lanes, vector.type().scalar(), {vector}, 0,
              static_cast<std::uint8_t>(kind));
}

inline Expr across_threads(ReduceKind kind, Expr value, std::int64_t mask) {
  if (mask == 0) return value;
  return make(Kind::across_threads, value.type(), {value, index(value.pool(), mask)}, 0,
              static_cast<std::uint8_t>(kind));
}

/// Returns the intrinsic's result type, or nothing if it does not take these operands.
inline std::optional<Type> type_of(Intrinsic which, std::span<const Expr> x) {
  constexpr Type f32{ElementType::f32};
  constexpr int fragment = 8;
  if (x.empty()) return std::nullopt;
  const Type first = x[0].type();
  const auto given = [&](std::initializer_list<Type> types, bool fits, Type result) {
    return fits && std::ranges::equal(x, types, {}, &Expr::type) ? std::optional(result)
                                                                 : std::nullopt;
  };
  const bool halves = is_half(first.element);
  switch (which) {
    case Intrinsic::fma:
      return given({first, first, first}, is_float(first.element) && !halves && first.lanes == 1,
                   first);
    case Intrinsic::exp2_approx: return given({f32}, true, f32);
    case Intrinsic::shuffle: return given({first, index_type}, !halves && first.lanes == 1, first);
    case Intrinsic::mma:
      return given({first, first, f32.with_lanes(fragment)}, halves && first.lanes == fragment,
                   f32.with_lanes(fragment));
    default:
      return given({first, index_type},
                   halves && x[0].kind() == Kind::variable && x[0].role() == Role::shared,
                   first.with_lanes(fragment));
  }
}

/// Builds an intrinsic. `type_of` must accept the operands.
inline Expr intrinsic(Intrinsic which, Exprs x) {
  const Type type = type_of(which, {x.data(), x.size()}).value();
  return make(Kind::intrinsic, type, std::move(x), 0, static_cast<std::uint8_t>(which));
}

/// Builds one step of a reduction.
inline Expr combine(ReduceKind kind, Expr a, Expr b) { return apply(combiner_of(kind), {a, b}); }

/// Rebuilds `e` with the operands `x`, and simplifies it.
inline Expr with_operands(Expr e, Exprs x) {
  if (std::ranges::equal(x, e.operands())) return e;
  const int lanes = e.type().lanes;
  switch (e.kind()) {
    case Kind::sum: {
      Poly total;
      for (const Term& term : e.polynomial().terms()) {
        Poly product = term.coefficient;
        for (const Expr factor : term.factors) {
          product =
              product * to_poly(x[std::ranges::find(e.operands(), factor) - e.operands().begin()]);
        }
        total = std::move(total) + product;
      }
      return from_poly(e.pool(), std::move(total));
    }
    case Kind::apply:
      return e.op() == ScalarOp::cast ? cast(x[0], e.type()) : apply(e.op(), std::move(x));
    case Kind::load: return load(x[0], x[1], x[2], lanes);
    case Kind::checked: return checked(x[0], x[1], x[2], e.bits());
    case Kind::pack: return pack(std::move(x), lanes);
    case Kind::lane: return lane(x[0], static_cast<int>(e.bits()));
    case Kind::first_lanes: return first_lanes(x[0], lanes);
    default: return make(e.kind(), e.type(), std::move(x), e.bits(), e->code);
  }
}

/// Rewrites `root` bottom-up: `remake(node, rewritten operands)` returns each node's replacement.
/// It is called once for each node, and nodes that are already in `memo` are not entered.
template <class Remake>
Expr transform(Expr root, ExprMap<Expr>& memo, Remake&& remake) {
  if (const auto known = memo.find(root); known != memo.end()) return known->second;
  std::vector<std::pair<Expr, Exprs>> stack{{root, {}}};
  while (true) {
    auto& [node, mapped] = stack.back();
    if (mapped.size() < node.operands().size()) {
      const Expr next = node[mapped.size()];
      if (const auto known = memo.find(next); known != memo.end()) {
        mapped.push_back(known->second);
      } else {
        stack.emplace_back(next, Exprs());
      }
      continue;
    }
    const Expr result = remake(node, std::move(mapped));
    memo[node] = result;
    stack.pop_back();
    if (stack.empty()) return result;
    stack.back().second.push_back(result);
  }
}

/// Replaces nodes, most often variables, by other expressions. Results are memoised, so add each
/// replacement before mapping any expression that contains the replaced node.
class Substitution {
 public:
  Substitution() = default;
  Substitution(Expr from, Expr to) { add(from, to); }

  void add(Expr from, Expr to) { memo_[from] = to; }
  Expr operator()(Expr e) { return transform(e, memo_, with_operands); }

 private:
  ExprMap<Expr> memo_;
};

/// Evaluates an index that is made of sizes and constants. `size_of_variable(size)` returns the
/// value of each size.
template <class SizeOf>
std::int64_t evaluate_index(Expr e, const SizeOf& size_of_variable) {
  if (e.kind() == Kind::constant) return static_cast<std::int64_t>(e.bits());
  if (e.kind() == Kind::variable) return size_of_variable(e);
  const auto value = [&](Expr operand) { return evaluate_index(operand, size_of_variable); };
  if (e.kind() == Kind::sum) {
    std::int64_t total = 0;
    for (const Term& term : e.polynomial().terms()) {
      std::int64_t product = term.coefficient;
      for (const Expr factor : term.factors)
        product = graft::detail::wrapping_mul(product, value(factor));
      total = graft::detail::wrapping_add(total, product);
    }
    return total;
  }
  const std::int64_t a = value(e[0]);
  const std::int64_t b = value(e.operands().back());
  switch (e.op()) {
    case ScalarOp::div: return floor_div(a, b);
    case ScalarOp::rem: return floor_mod(a, b);
    case ScalarOp::select: return a != 0 ? value(e[1]) : b;
    case ScalarOp::bit_not: return a == 0 ? 1 : 0;
    default:
      return static_cast<std::int64_t>(evaluate(
          e.op(), ElementType::i64,
          std::array<ElementBits, 2>{static_cast<ElementBits>(a), static_cast<ElementBits>(b)}));
  }
}

}  // namespace detail

}  // namespace graft::loop
