// Interval arithmetic on DimExprs, in which the extreme int64s are infinities.
#pragma once

#include <graft/shape/detail/dim_handle.hpp>

namespace graft {
namespace detail {

inline constexpr DimBounds unbounded{};

constexpr bool is_infinite(std::int64_t bound) {
  return bound == unbounded.low || bound == unbounded.high;
}

constexpr DimBounds add_bounds(DimBounds a, DimBounds b) {
  const auto add = [](std::int64_t x, std::int64_t y, std::int64_t infinity) {
    std::int64_t sum = 0;
    return x == infinity || y == infinity || __builtin_add_overflow(x, y, &sum) ? infinity : sum;
  };
  return {add(a.low, b.low, unbounded.low), add(a.high, b.high, unbounded.high)};
}

constexpr DimBounds multiply_bounds(DimBounds a, DimBounds b) {
  const auto multiply = [](std::int64_t x, std::int64_t y) -> std::int64_t {
    if (x == 0 || y == 0) return 0;
    std::int64_t product = 0;
    if (!is_infinite(x) && !is_infinite(y) && !__builtin_mul_overflow(x, y, &product)) {
      return product;
    }
    return (x < 0) == (y < 0) ? unbounded.high : unbounded.low;
  };
  const auto [low, high] = std::minmax({multiply(a.low, b.low), multiply(a.low, b.high),
                                        multiply(a.high, b.low), multiply(a.high, b.high)});
  return {low, high};
}

inline DimBounds bounds_of(const DimExpr::Polynomial& polynomial) {
  DimBounds sum{0, 0};
  for (const auto& term : polynomial.terms()) {
    DimBounds product{term.coefficient, term.coefficient};
    for (const DimExpr atom : term.factors) product = multiply_bounds(product, atom.bounds());
    sum = add_bounds(sum, product);
  }
  return sum;
}

constexpr DimBounds bounds_of(DimKind kind, DimBounds a, DimBounds b) {
  switch (kind) {
    case DimKind::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case DimKind::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case DimKind::floor_mod:
      if (b.low < 0) return unbounded;
      return {0, std::min(std::max<std::int64_t>(b.high, 1) - 1, a.low >= 0 ? a.high : b.high)};
    case DimKind::floor_div:
      if (b.low < 0) return unbounded;
      if (b.low != b.high) {
        return {std::min<std::int64_t>(a.low, 0), std::max<std::int64_t>(a.high, 0)};
      }
      return {a.low == unbounded.low ? a.low : floor_div(a.low, b.low),
              a.high == unbounded.high ? a.high : floor_div(a.high, b.low)};
    default: return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
}

}  // namespace detail

inline DimBounds DimExpr::bounds() const {
  const DimBounds offset{offset_, offset_};
  if (is_constant()) return offset;
  // A constant near a limit may have wrapped, and the rest then takes the sum back across it.
  constexpr std::int64_t huge = std::int64_t{1} << 62;
  if ((offset_ < -huge && node_->bounds.low < 0) || (offset_ > huge && node_->bounds.high > 0))
    return detail::unbounded;
  return detail::add_bounds(node_->bounds, offset);
}

}  // namespace graft
