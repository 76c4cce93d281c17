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

/// Returns the bit width of a float or of any integer, however wide. 0 for an index or another
/// type.
inline std::uint32_t bits_in(Type type) {
  return type.is<IntegerType>() ? type.as<IntegerType>()->width : float_width_of(type);
}

/// Verifies a conversion's types. Containers, and types that Graft does not know, are not checked.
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

[[gnu::noinline]] inline Numeric meaning_of(Conversion kind, MeaningContext& context, Numeric in) {
  using enum Conversion;
  NumberFormat to = context.result_format();
  if (kind == same_bits) return in.reinterpreted(to);
  if (kind == float_to_signed || kind == float_to_unsigned) {
    if (kind == float_to_unsigned) to = NumberFormat::unsigned_integer(to.width);
    const double limit = std::ldexp(1.0, to.width - (to.is_signed() ? 1 : 0));
    const Numeric fits = ceil(in) >= (to.is_signed() ? -limit : 0) && floor(in) < limit;
    context.poison_if(!fits);
  }
  return (reads_unsigned(kind) ? in.as_unsigned() : in).converted(to);
}

/// Converts `in` to the narrower format `to`, with the given rounding mode.
[[gnu::noinline]] inline Numeric narrow_float(Numeric in, NumberFormat to, Rounding rounding) {
  const Numeric nearest = in.converted(to);
  if (rounding.mode == Rounding::to_nearest_even) return nearest;
  const auto size_of = [&](Numeric narrow) { return abs(narrow.converted(in.format())); };
  const auto stepped = [&](Numeric narrow, int step) {
    return (narrow.as_unsigned() + step).reinterpreted(to);
  };
  // The neighbours of `in` towards zero and away from it.
  const Numeric inner = choose(size_of(nearest) > abs(in), stepped(nearest, -1), nearest);
  const Numeric outer = choose(size_of(nearest) < abs(in), stepped(nearest, 1), nearest);
  switch (rounding.mode) {
    case Rounding::downward: return choose(in < 0, outer, inner);
    case Rounding::upward: return choose(in < 0, inner, outer);
    case Rounding::toward_zero: return inner;
    default: return choose(abs(in) - size_of(inner) == size_of(outer) - abs(in), outer, nearest);
  }
}

/// Returns the range of an integer conversion's result, given the range of its operand.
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
  Numeric meaning(MeaningContext& context, Numeric a) const { return meaning_of(kind, context, a); }
  Value fold(Builder&) const
    requires(kind == Conversion::same_bits)
  {
    return in.type() == out.type() ? Value(in) : Value();
  }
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
/// Conversions with the fields `in` and `out`.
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

/// `arith.trunci`: narrows an integer by keeping its low bits.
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
  Numeric meaning(MeaningContext& context, Numeric a) const {
    const Numeric low = a.converted(context.result_format());
    if (overflowFlags.nsw) context.promise(low.converted(a.format()) == a);
    if (overflowFlags.nuw) context.promise(low.as_unsigned().converted(a.format()) == a);
    return low;
  }
  IntegerRange range(std::span<const IntegerRange> of) const {
    return detail::converted_range(kind, of[0], in.type(), out.type());
  }
};

/// `arith.extf`: widens a float, exactly.
struct ExtF {
  static constexpr OpSpec spec{"arith.extf", pure | speculatable, "Widens a float, exactly."};
  static constexpr auto kind = detail::Conversion::extend_float;
  using Constant = NumberOf<arith::Constant>;
  Operand<> in;
  std::optional<FastMath> fastmath{};
  Result<> out{};
  GRAFT_FIELDS(ExtF, in, fastmath, out);
  static constexpr Syntax syntax{"$in ($fastmath)? attr-dict `:` type($in) `to` type($out)"};

  LogicalResult verify(InferContext& context) const {
    return detail::check_conversion(context, kind, in.type(), out.type());
  }
  Numeric meaning(MeaningContext& context, Numeric a) const {
    if (fastmath) fastmath->promise(context, {a});
    return a;
  }
};

/// `arith.truncf`: narrows a float, by default rounding to nearest even.
struct TruncF {
  static constexpr OpSpec spec{"arith.truncf", pure | speculatable,
                               "Narrows a float, by default to the nearest."};
  static constexpr auto kind = detail::Conversion::truncate_float;
  using Constant = NumberOf<arith::Constant>;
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
  Numeric meaning(MeaningContext& context, Numeric a) const {
    const Numeric narrow =
        detail::narrow_float(a, context.result_format(), roundingmode.value_or(Rounding{}));
    if (fastmath) fastmath->promise(context, {a, narrow});
    return narrow;
  }
};

}  // namespace graft::arith
