// Conversions between integers, indices and floats.
#pragma once

#include <graft/dialect/arith/constant.hpp>
#include <graft/dialect/arith/flags.hpp>
#include <graft/support/enums.hpp>

namespace graft::arith {
namespace detail {

enum class Conversion : std::uint8_t {
  // clang-format off
  extend_signed, extend_unsigned, truncate, index_signed, index_unsigned,
  signed_to_float, unsigned_to_float, float_to_signed, float_to_unsigned,
  extend_float, truncate_float, same_bits
  // clang-format on
};

constexpr bool is_between_integers(Conversion kind) {
  using enum Conversion;
  return graft::detail::is_any_of(kind, extend_signed, extend_unsigned, truncate, index_signed,
                                  index_unsigned);
}
constexpr bool reads_unsigned(Conversion kind) {
  using enum Conversion;
  return kind == extend_unsigned || kind == index_unsigned || kind == unsigned_to_float;
}

/// Of integers of any width too. 0 for an index and for other types.
inline std::uint32_t bits_in(Type type) {
  return type.is<IntegerType>() ? type.as<IntegerType>()->width : float_width_of(type);
}

/// Containers, and types that Graft does not know, are not checked.
[[gnu::noinline]] inline LogicalResult check_conversion(InferContext& context, Conversion kind,
                                                        Type from, Type to) {
  using enum Conversion;
  if (!is_scalar(from) || !is_scalar(to)) return success();
  const bool integers = from.is<IntegerType>() && to.is<IntegerType>();
  const bool from_float = float_width_of(from) != 0, to_float = float_width_of(to) != 0;
  const std::uint32_t before = bits_in(from), after = bits_in(to);
  const bool is_valid = [&] {
    switch (kind) {
      case extend_signed:
      case extend_unsigned: return integers && before < after;
      case truncate: return integers && before > after;
      case index_signed:
      case index_unsigned:
        return !from_float && !to_float && from.is<IndexType>() != to.is<IndexType>();
      case signed_to_float:
      case unsigned_to_float: return from.is<IntegerType>() && to_float;
      case float_to_signed:
      case float_to_unsigned: return from_float && to.is<IntegerType>();
      case extend_float: return from_float && to_float && before < after;
      case truncate_float: return from_float && to_float && before > after;
      default: return before == after && !from.is<IndexType>();
    }
  }();
  return is_valid ? success() : context.error("cannot convert ", from, " to ", to);
}

inline Value convert_integer(Conversion kind, std::int64_t value, Type from, Type to,
                             Builder& builder) {
  const std::uint64_t bits = as_unsigned(value, width_of(from));
  if (float_width_of(to) == 0)
    return create_constant<Constant>(builder, to, reads_unsigned(kind) ? bits : value);
  if (kind == Conversion::same_bits) return builder.create(Constant::of_float_bits(to, bits));
  // Going through a double would round twice.
  const bool is_negative = !reads_unsigned(kind) && value < 0;
  const std::uint64_t size = is_negative ? 0 - static_cast<std::uint64_t>(value) : bits;
  const std::uint32_t width = float_width_of(to);
  if (width == 16 && size >> 53 != 0) return {};
  const double rounded = width == 32 ? static_cast<float>(size) : static_cast<double>(size);
  return builder.create(Constant::of_float(to, is_negative ? -rounded : rounded));
}

inline Value convert_float(Conversion kind, std::uint64_t bits, Type from, Type to,
                           Builder& builder) {
  const double value = decode(from, bits);
  if (float_width_of(to) != 0) {
    return builder.create(
        Constant::of_float_bits(to, kind == Conversion::same_bits ? bits : encode(to, value)));
  }
  if (kind == Conversion::same_bits) return create_constant<Constant>(builder, to, bits);
  const double whole = std::trunc(value), span = std::ldexp(1.0, static_cast<int>(width_of(to)));
  if (kind == Conversion::float_to_signed && whole >= -span / 2 && whole < span / 2)
    return create_constant<Constant>(builder, to, static_cast<std::int64_t>(whole));
  if (kind == Conversion::float_to_unsigned && whole >= 0 && whole < span)
    return create_constant<Constant>(builder, to, static_cast<std::uint64_t>(whole));
  return {};
}

[[gnu::noinline]] inline Value fold(Conversion kind, Value in, Type to, Builder& builder) {
  if (kind == Conversion::same_bits && in.type() == to) return in;
  const Op<Constant> constant = in.defining_op<Constant>();
  if (!constant || !is_scalar(to)) return {};
  if (const auto value = constant->literal())
    return convert_integer(kind, *value, in.type(), to, builder);
  if (const auto bits = constant->float_bits())
    return convert_float(kind, *bits, in.type(), to, builder);
  return {};
}

inline IntegerRange converted_range(Conversion kind, IntegerRange range, Type from, Type to) {
  const std::uint32_t width = width_of(from);
  if (width == 0 || width_of(to) == 0) return {};
  if (!reads_unsigned(kind) || range.low >= 0) return range;
  return width < 64 ? IntegerRange{0, static_cast<std::int64_t>(as_unsigned(-1, width))}
                    : IntegerRange{};
}

template <Name name, Conversion kind, Name summary>
struct Cast {
  static constexpr OpSpec spec{name, pure | speculatable, summary};
  using Constant = arith::Constant;
  Operand<> in;
  Result<> out{};
  GRAFT_FIELDS(Cast, in, out);
  static constexpr Syntax syntax{"$in attr-dict `:` type($in) `to` type($out)"};

  LogicalResult verify(InferContext& context) const {
    return check_conversion(context, kind, in.type(), out.type());
  }
  Value fold(Builder& builder) const { return detail::fold(kind, in, out.type(), builder); }
  IntegerRange range(std::span<const IntegerRange> of) const
    requires(is_between_integers(kind))
  {
    return converted_range(kind, of[0], in.type(), out.type());
  }
  OffsetFrom offset_from() const
    requires(kind == Conversion::index_signed || kind == Conversion::index_unsigned)
  {
    if (width_of(in.type()) != 64 || width_of(out.type()) != 64) return {};
    return {in, 0};
  }
};

}  // namespace detail

// clang-format off
/// These have `in` and `out`.
using ExtSI       = detail::Cast<"arith.extsi", detail::Conversion::extend_signed, "Widens with copies of the sign bit.">;
using ExtUI       = detail::Cast<"arith.extui", detail::Conversion::extend_unsigned, "Widens with zeros.">;
using IndexCast   = detail::Cast<"arith.index_cast", detail::Conversion::index_signed, "To or from an index, as a signed number.">;
using IndexCastUI = detail::Cast<"arith.index_castui", detail::Conversion::index_unsigned, "To or from an index, as an unsigned number.">;
using SIToFP      = detail::Cast<"arith.sitofp", detail::Conversion::signed_to_float, "The float nearest to a signed number.">;
using UIToFP      = detail::Cast<"arith.uitofp", detail::Conversion::unsigned_to_float, "The float nearest to an unsigned number.">;
using FPToSI      = detail::Cast<"arith.fptosi", detail::Conversion::float_to_signed, "Rounds towards 0. Poison if that does not fit.">;
using FPToUI      = detail::Cast<"arith.fptoui", detail::Conversion::float_to_unsigned, "Rounds towards 0. Poison if that does not fit.">;
using Bitcast     = detail::Cast<"arith.bitcast", detail::Conversion::same_bits, "The same bits in another type.">;
// clang-format on

struct TruncI {
  static constexpr OpSpec spec{"arith.trunci", pure | speculatable, "Keeps the low bits."};
  static constexpr auto kind = detail::Conversion::truncate;
  using Constant = arith::Constant;
  Operand<> in;
  OverflowFlags overflowFlags{};
  Result<> out{};
  GRAFT_FIELDS(TruncI, in, overflowFlags, out);
  static constexpr Syntax syntax{"$in ($overflowFlags)? attr-dict `:` type($in) `to` type($out)"};

  LogicalResult verify(InferContext& context) const {
    return detail::check_conversion(context, kind, in.type(), out.type());
  }
  Value fold(Builder& builder) const { return detail::fold(kind, in, out.type(), builder); }
  IntegerRange range(std::span<const IntegerRange> of) const {
    return detail::converted_range(kind, of[0], in.type(), out.type());
  }
};

struct ExtF {
  static constexpr OpSpec spec{"arith.extf", pure | speculatable, "Widens a float, exactly."};
  static constexpr auto kind = detail::Conversion::extend_float;
  Operand<> in;
  std::optional<FastMath> fastmath{};
  Result<> out{};
  GRAFT_FIELDS(ExtF, in, fastmath, out);
  static constexpr Syntax syntax{"$in ($fastmath)? attr-dict `:` type($in) `to` type($out)"};

  LogicalResult verify(InferContext& context) const {
    return detail::check_conversion(context, kind, in.type(), out.type());
  }
  Value fold(Builder& builder) const { return detail::fold(kind, in, out.type(), builder); }
};

struct TruncF {
  static constexpr OpSpec spec{"arith.truncf", pure | speculatable,
                               "Narrows a float, by default to the nearest."};
  static constexpr auto kind = detail::Conversion::truncate_float;
  Operand<> in;
  std::optional<Rounding> roundingmode{};
  std::optional<FastMath> fastmath{};
  Result<> out{};
  GRAFT_FIELDS(TruncF, in, roundingmode, fastmath, out);
  static constexpr Syntax syntax{
      "$in ($roundingmode)? ($fastmath)? attr-dict `:` type($in) `to` type($out)"};

  bool rounds_to_even() const {
    return !roundingmode || roundingmode->mode == Rounding::to_nearest_even;
  }
  LogicalResult verify(InferContext& context) const {
    return detail::check_conversion(context, kind, in.type(), out.type());
  }
  Value fold(Builder& builder) const {
    const std::optional<double> value = float_value(in);
    if (!value || detail::float_width_of(out.type()) == 0) return {};
    const bool is_exact = detail::decode(out.type(), detail::encode(out.type(), *value)) == *value;
    return is_exact || rounds_to_even() ? detail::fold(kind, in, out.type(), builder) : Value();
  }
};

}  // namespace graft::arith
