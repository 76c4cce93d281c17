// Helpers for the scalar types of `arith`: widths, wrapping, and the bits and text of floats.
#pragma once

#include <cmath>
#include <graft/ir.hpp>

namespace graft::arith::detail {

/// Returns the bit width of an index or of an integer of 1 to 64 bits, and 0 for any other type.
inline std::uint32_t width_of(Type type) {
  if (const IntegerType* integer = type.as<IntegerType>())
    return integer->width <= 64 ? integer->width : 0;
  return type.is<IndexType>() ? 64 : 0;
}

/// The low `width` bits, read as a signed number.
constexpr std::int64_t wrap(std::int64_t value, std::uint32_t width) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(value) << (64 - width)) >>
         (64 - width);
}
/// The low `width` bits, read as an unsigned number.
constexpr std::uint64_t as_unsigned(std::int64_t value, std::uint32_t width) {
  return static_cast<std::uint64_t>(value) << (64 - width) >> (64 - width);
}

/// Returns the bit width of a float type, and 0 for any other type.
inline std::uint32_t float_width_of(Type type) {
  if (const FloatType* real = type.as<FloatType>()) return real->width;
  return type.is<BFloat16Type>() ? 16 : 0;
}

/// Returns the number of bits in a float's significand, including the implicit one.
inline std::uint32_t precision_of(Type type) { return number_format(type).precision; }

inline double decode(Type type, std::uint64_t bits) {
  return graft::detail::decode_float(number_format(type), bits);
}
inline std::uint64_t encode(Type type, double value) {
  return graft::detail::encode_float(number_format(type), value);
}

/// Parses a float and returns its bits. The text is the bits in hexadecimal, or a decimal, which is
/// read as a double and then rounded, as MLIR does.
inline std::optional<std::uint64_t> read_float(Type type, std::string_view text) {
  const char* const end = text.data() + text.size();
  if (text.starts_with("0x")) {
    std::uint64_t bits = 0;
    const auto read = std::from_chars(text.data() + 2, end, bits, 16);
    const bool fits = read.ec == std::errc{} && read.ptr == end &&
                      bits == as_unsigned(static_cast<std::int64_t>(bits), float_width_of(type));
    return fits ? std::optional(bits) : std::nullopt;
  }
  double value = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
  if (read.ec != std::errc{} || read.ptr != end) return std::nullopt;
  return encode(type, value);
}

/// Prints a float with six decimals, as MLIR does, or with as many more as it needs to read back
/// exactly. An infinity or a NaN is printed as its bits.
[[gnu::noinline]] inline std::string spell_float(Type type, std::uint64_t bits) {
  const double value = decode(type, bits);
  if (!std::isfinite(value))
    return (TextWriter() << "0x").hex(bits, static_cast<int>(float_width_of(type) / 4)).take();
  for (int decimals = 6;; ++decimals) {
    char digits[32];
    char* end =
        std::to_chars(digits, std::end(digits), value, std::chars_format::scientific, decimals).ptr;
    if (read_float(type, {digits, end}) == bits) return {digits, end};
  }
}

inline bool is_scalar(Type type) {
  return type.is<IntegerType>() || type.is<IndexType>() || float_width_of(type) != 0;
}

struct IntegerLike {
  static constexpr std::string_view description = "an integer, an index or a container of them";
  static bool accepts(Type type) { return float_width_of(type) == 0 && !type.is<FunctionType>(); }
};
struct FloatLike {
  static constexpr std::string_view description = "a float or a container of them";
  static bool accepts(Type type) {
    return !type.is<IntegerType>() && !type.is<IndexType>() && !type.is<FunctionType>();
  }
};

/// Returns `i1` in the shape of `type`, such as `vector<4xi1>` for `vector<4xf32>`.
[[gnu::noinline]] inline Type truth_type_for(Type type) {
  const std::string text = is_scalar(type) ? "" : type.str();
  if (!text.starts_with("vector<") && !text.starts_with("tensor<")) return I1::get(type.context());
  const std::size_t first = text.find_first_not_of("0123456789?*[]x ", text.find('<') + 1);
  const std::size_t end = text.find_first_of(",>", first);
  const std::string truth = text.substr(0, first) + "i1" + text.substr(std::min(end, text.size()));
  return TextReader(type.context(), truth).attribute<Type>().value_or(I1::get(type.context()));
}

}  // namespace graft::arith::detail
