// Rounds to narrow types with ordinary arithmetic, and unpacks narrow constants.
#include "import/onnx/narrowing.hpp"

#include "import/library/quantization.hpp"

namespace graft::import::onnx {
namespace {

/// Returns the greatest power of two that is at most `x`, by a binary search from `least` to past
/// `most`.
Expr power_of_two_below(Expr x, double least, double most) {
  Expr power = x.like(least);
  const auto doublings = static_cast<unsigned>(std::ilogb(most) - std::ilogb(least) + 1);
  for (auto step = static_cast<int>(std::bit_floor(doublings)); step > 0; step /= 2) {
    const Expr higher = power * std::ldexp(1.0, step);
    power = where(x >= higher, higher, power);
  }
  return power;
}

Expr to_power_of_two(Expr x, const NarrowType& type, Narrowing how) {
  using enum Narrowing::Direction;
  const double least = type.value_of(0);
  const Expr below = power_of_two_below(x, least, type.largest());
  const Expr rounds_up = how.direction == up ? x > below : x >= below * 1.5;
  const Expr rounded = how.direction == down ? below : where(rounds_up, below * 2, below);
  if (how.saturates) return where(is_nan(x), x, min(rounded, type.largest()));
  return where((x >= least) & (rounded <= type.largest()), rounded, std::nan(""));
}

Expr to_narrow_float(Expr x, const NarrowType& type, Narrowing how) {
  using enum NarrowType::Specials;
  const double largest = type.largest();
  const double least_normal = std::ldexp(1.0, 1 - type.exponent_bias);
  const Expr spacing =
      power_of_two_below(abs(x), least_normal, largest) * std::ldexp(1.0, -type.mantissa_bits);
  Expr y = round(x / spacing) * spacing;
  if (how.saturates || type.specials == none) {
    y = clamp(y, -largest, largest);
  } else {
    y = where(abs(y) > largest, y * (type.specials == ieee ? infinity : std::nan("")), y);
  }
  if (type.specials == negative_zero) return where(equal(y, 0), 0, y);
  return type.specials == none ? where(is_nan(y), -0.0, y) : y;
}

}  // namespace

Expr narrowed(Expr x, const NarrowType& type, Narrowing how) {
  if (is_integer(type.held_in)) {
    const int sign = is_signed_integer(type.held_in) ? 1 << (type.bits - 1) : 0;
    const Expr low_bits = cast(x, ElementType::i32) & ((1 << type.bits) - 1);
    return cast((low_bits ^ sign) - sign, type.held_in);
  }
  // Both paths compute exactly, so that the result is rounded only once.
  if (type.is_power_of_two())
    return cast(to_power_of_two(cast(x, ElementType::f64), type, how), type.held_in);
  const Expr wide = is_float(x.element()) ? widen(x) : cast(x, ElementType::f32);
  return cast(to_narrow_float(wide, type, how), type.held_in);
}

Expr constant_of(ops::Builder& builder, const StoredTensor& stored) {
  const Expr data = builder.constant(stored.data);
  const NarrowType* type = stored.narrow;
  if (type == nullptr) return data;
  const Dims dims(stored.shape.begin(), stored.shape.end());
  const Expr codes = reshape(slice(unpack_bits(data, type->bits), 0, 0, element_count(dims)), dims);
  if (is_integer(type->held_in)) return codes;
  Tensor values(type->held_in, {1 << type->bits});
  for (int code = 0; code < values.size(); ++code)
    values.set_bits(code, from_double(type->held_in, type->value_of(code)));
  return take(builder.constant(values), cast(codes, ElementType::i32), 0);
}

}  // namespace graft::import::onnx
