// Number formats, which say how the bits of a number are interpreted.
#pragma once

#include <bit>
#include <cstdint>

namespace graft {

/// An integer of 1 to 64 bits, an IEEE 754 float, an integer of any size, or a truth value.
struct alignas(4) NumberFormat {
  enum class Kind : std::uint8_t { none, truth, signed_integer, unsigned_integer, unbounded, real };

  Kind kind = Kind::none;
  std::uint8_t width = 0;
  std::uint8_t precision = 0;  ///< For a float, the significand's bits, counting the hidden bit.
  std::uint8_t unused = 0;     ///< Avoids padding, so a format is copied and compared as one word.

  /// These two functions return `none` for a width of 0, or above 64.
  static constexpr NumberFormat signed_integer(unsigned width) {
    return integer(Kind::signed_integer, width);
  }
  static constexpr NumberFormat unsigned_integer(unsigned width) {
    return integer(Kind::unsigned_integer, width);
  }
  /// `width` is 16, 32 or 64.
  static constexpr NumberFormat ieee(unsigned width) {
    return {Kind::real, static_cast<std::uint8_t>(width),
            static_cast<std::uint8_t>(width == 16 ? 11 : (width == 32 ? 24 : 53))};
  }
  static constexpr NumberFormat bfloat16() { return {Kind::real, 16, 8}; }
  static constexpr NumberFormat truth() { return {Kind::truth, 1}; }
  /// A mathematical integer, which never overflows in a proof. A known value has 64 bits.
  static constexpr NumberFormat unbounded() { return {Kind::unbounded, 64}; }

  constexpr explicit operator bool() const { return kind != Kind::none; }
  constexpr bool operator==(NumberFormat other) const {
    return std::bit_cast<std::uint32_t>(*this) == std::bit_cast<std::uint32_t>(other);
  }

  constexpr bool is_float() const { return kind == Kind::real; }
  constexpr bool is_truth() const { return kind == Kind::truth; }
  constexpr bool is_unbounded() const { return kind == Kind::unbounded; }
  /// Whether it is an integer that can be negative.
  constexpr bool is_signed() const { return kind == Kind::signed_integer || is_unbounded(); }

 private:
  static constexpr NumberFormat integer(Kind kind, unsigned width) {
    if (width == 0 || width > 64) return {};
    return {kind, static_cast<std::uint8_t>(width)};
  }
};

}  // namespace graft
