// Computes random numbers by integer arithmetic on each element's position. They therefore fuse,
// and are the same on every target and at any thread count.
#include <numbers>

#include "import/library/library.hpp"

namespace graft::import {
namespace {

using Words = std::array<Expr, 2>;

/// Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
Words threefry(const Words& key, const Words& counter) {
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  const std::array keys{key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDA};
  Expr a = counter[0] + keys[0];
  Expr b = counter[1] + keys[1];
  for (int round = 1; round <= 20; ++round) {
    const int bits = rotations[(round - 1) % 8];
    a = a + b;
    b = (binary(ScalarOp::shl, b, bits) | binary(ScalarOp::shr, b, 32 - bits)) ^ a;
    if (const int injection = round / 4; round % 4 == 0) {
      a = a + keys[injection % 3];
      b = b + (keys[(injection + 1) % 3] + injection);
    }
  }
  return {a, b};
}

/// Returns two random u32 words for each element of a tensor of `dims`.
Words random_words(ops::Builder& builder, const Dims& dims, std::uint32_t stream) {
  const auto halves = [](Expr x) {
    return Words{cast(x & 0xFFFFFFFF, ElementType::u32),
                 cast(binary(ScalarOp::shr, x, 32), ElementType::u32)};
  };
  const DimExpr drawn = fresh_symbol(builder.ir().context(), "key");
  builder.create_op(prim::Draw{drawn});
  Words key = halves(builder.scalar(ElementType::i64, drawn));
  key[1] = key[1] ^ stream;
  return threefry(key, halves(positions(builder, dims)));
}

/// Returns the highest `bits` bits of `word` as a fraction in [0, 1).
Expr fraction(Expr word, int bits, ElementType type) {
  const Expr top = cast(binary(ScalarOp::shr, word, 32 - bits), ElementType::i32);
  return cast(top, type) * std::ldexp(1.0, -bits);
}

}  // namespace

Expr random_uniform(ops::Builder& builder, ElementType type, const Dims& dims,
                    std::uint32_t stream) {
  const auto [high, low] = random_words(builder, dims, stream);
  if (type == ElementType::f32) return fraction(high, 24, type);
  return fraction(high, 26, type) + fraction(low, 27, type) * std::ldexp(1.0, -26);
}

/// Uses the Box-Muller transform.
Expr random_normal(ops::Builder& builder, ElementType type, const Dims& dims,
                   std::uint32_t stream) {
  const auto transform = [](Expr radial, Expr angular) {
    const Expr angle = (angular - 0.5) * (2 * std::numbers::pi);
    return sqrt(-2 * log(1 - radial)) * elementwise(ScalarOp::cos, angle);
  };
  if (type == ElementType::f32) {
    const auto [first, second] = random_words(builder, dims, stream);
    return transform(fraction(first, 24, type), fraction(second, 24, type));
  }
  const Expr radial = random_uniform(builder, type, dims, stream);
  return transform(radial, random_uniform(builder, type, dims, stream));
}

}  // namespace graft::import
