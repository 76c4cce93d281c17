// Interval arithmetic on integers. A bound that does not fit 64 bits is replaced by a weaker one.
#pragma once

#include <graft/shape/polynomial.hpp>
#include <graft/support/wide.hpp>

namespace graft {

/// The kind of a DimExpr's root. All kinds but `constant`, `polynomial` and `overflow` are atoms:
/// the factors of which polynomials are made.
enum class DimKind : std::uint8_t {
  constant,
  symbol,
  floor_div,
  floor_mod,
  min,
  max,
  broadcast,
  polynomial,
  overflow,  ///< A number does not fit 64 bits. Like a NaN, it propagates and proves nothing.
};

/// An inclusive interval. The least int64 as `low`, or the greatest as `high`, means no bound.
struct DimBounds {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
};

namespace detail {

inline constexpr DimBounds unbounded{};

constexpr bool has_low(DimBounds bounds) { return bounds.low != unbounded.low; }
constexpr bool has_high(DimBounds bounds) { return bounds.high != unbounded.high; }

constexpr Wide low_of(DimBounds bounds) { return has_low(bounds) ? bounds.low : -wide_infinity; }
constexpr Wide high_of(DimBounds bounds) { return has_high(bounds) ? bounds.high : wide_infinity; }

constexpr DimBounds add_bounds(DimBounds a, DimBounds b) {
  return {saturated(low_of(a) + low_of(b)), saturated(high_of(a) + high_of(b))};
}

constexpr DimBounds multiply_bounds(DimBounds a, DimBounds b) {
  const auto [low, high] =
      std::minmax({wide_mul(low_of(a), low_of(b)), wide_mul(low_of(a), high_of(b)),
                   wide_mul(high_of(a), low_of(b)), wide_mul(high_of(a), high_of(b))});
  return {saturated(low), saturated(high)};
}

/// Returns the bounds of the atom `kind(a, b)`, given those of its operands.
constexpr DimBounds bounds_of(DimKind kind, DimBounds a, DimBounds b) {
  switch (kind) {
    case DimKind::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case DimKind::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case DimKind::floor_mod: {
      if (b.low < 0) return unbounded;
      const std::int64_t below_divisor = saturated(std::max<Wide>(high_of(b), 1) - 1);
      return {0, a.low >= 0 ? std::min(below_divisor, a.high) : below_divisor};
    }
    case DimKind::floor_div:
      if (b.low < 0) return unbounded;
      if (b.low != b.high || !has_high(b)) {
        return {std::min<std::int64_t>(a.low, 0), std::max<std::int64_t>(a.high, 0)};
      }
      return {has_low(a) ? floor_div(a.low, b.low) : a.low,
              has_high(a) ? floor_div(a.high, b.low) : a.high};
    default: return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
}

}  // namespace detail
}  // namespace graft
