// `arith.constant`, and the literal that it holds.
#pragma once

#include <graft/dialect/arith/numbers.hpp>

namespace graft::arith {

/// The value of a constant: a 64-bit integer, or the text of anything else, such as `1.5`.
struct Literal {
  std::int64_t integer = 0;
  String text{};
  GRAFT_FIELDS(Literal, integer, text);

  [[gnu::noinline]] void print(TextWriter& out) const {
    const bool boolean = text.empty() && detail::width_of(out.result_type) == 1;
    if (boolean) {
      out << (integer % 2 != 0);
      return;
    }
    if (text.empty()) {
      out << integer;
    } else {
      out << text;
    }
    if (out.generic() && out.result_type) out << " : " << out.result_type;
  }

  [[gnu::noinline]] static FailureOr<Literal> parse(TextReader& in) {
    FailureOr<Literal> literal = parse_value(in);
    if (!literal || !in.numbers_have_types || !in.consume(":")) return literal;
    if (!in.read(in.attribute_type)) return failure();
    return literal->canonical(in.attribute_type);
  }

  [[gnu::noinline]] static FailureOr<Literal> parse_value(TextReader& in) {
    if (in.keyword("true")) return Literal{-1};
    if (in.keyword("false")) return Literal{0};
    const std::string_view number = number_at(in);
    if (number.empty()) {
      const FailureOr<std::string> text = in.opaque(TextReader::Until::colon);
      if (!text) return failure();
      return Literal{0, *text};
    }
    const char* const end = number.data() + number.size();
    in.seek(end);
    std::int64_t integer = 0;
    const auto read = std::from_chars(number.data(), number.data() + number.size(), integer);
    return read.ec == std::errc{} && read.ptr == end ? Literal{integer} : Literal{0, number};
  }

  /// Returns the value as a sign-extended integer of `width` bits, if it fits as either a signed or
  /// an unsigned number.
  std::optional<std::int64_t> as_integer(std::uint32_t width) const {
    if (text.empty()) {
      const bool fits = detail::wrap(integer, width) == integer || integer >> 1 >> (width - 1) == 0;
      return fits ? std::optional(detail::wrap(integer, width)) : std::nullopt;
    }
    const bool is_negative = text.view().starts_with('-');
    const std::string_view digits = text.view().substr(is_negative ? 1 : 0);
    const std::size_t prefix = digits.starts_with("0x") ? 2 : 0;
    const char* const end = digits.data() + digits.size();
    std::uint64_t bits = 0;
    const auto read = std::from_chars(digits.data() + prefix, end, bits, prefix != 0 ? 16 : 10);
    if (read.ec != std::errc{} || read.ptr != end || bits >> 1 >> (width - 1) != 0)
      return std::nullopt;
    if (is_negative && bits > std::uint64_t{1} << (width - 1)) return std::nullopt;
    return detail::wrap(static_cast<std::int64_t>(is_negative ? 0 - bits : bits), width);
  }

  /// Returns the canonical spelling of the number in `type`, so that equal constants are equal ops.
  Literal canonical(Type type) const {
    if (const std::uint32_t width = detail::width_of(type)) {
      if (const auto value = as_integer(width)) return {*value};
    } else if (detail::float_width_of(type) != 0 && !text.empty()) {
      if (const auto bits = detail::read_float(type, text))
        return {0, detail::spell_float(type, *bits)};
    }
    return *this;
  }

 private:
  static std::string_view number_at(TextReader& in) {
    in.peek();
    const std::string_view rest = in.rest();
    std::size_t size = rest.starts_with('-') ? 1 : 0;
    if (size == rest.size() || !graft::detail::is_digit(rest[size])) return {};
    const auto is_exponent_sign = [&] {
      return (rest[size] == '-' || rest[size] == '+') && (rest[size - 1] | 32) == 'e';
    };
    while (size < rest.size() &&
           (graft::detail::continues_identifier(rest[size]) || is_exponent_sign()))
      ++size;
    return rest.substr(0, size);
  }
};

/// `arith.constant`: an integer, a float, or any other literal kept as text.
struct Constant {
  static constexpr OpSpec spec{"arith.constant", pure | constant_like,
                               "A constant of the result's type."};
  Literal value;
  Result<> result{};
  GRAFT_FIELDS(Constant, value, result);

  /// Returns the value of an integer constant. It is sign-extended, so `true` is -1.
  std::optional<std::int64_t> literal() const {
    const std::uint32_t width = detail::width_of(result.type());
    return width != 0 && value.text.empty() ? std::optional(detail::wrap(value.integer, width))
                                            : std::nullopt;
  }
  static bool supports(Type type) { return detail::width_of(type) != 0; }
  static Constant of(Type type, std::int64_t integer) {
    return {{detail::wrap(integer, detail::width_of(type))}, type};
  }

  /// Returns the bits of a float constant.
  std::optional<std::uint64_t> float_bits() const {
    if (detail::float_width_of(result.type()) == 0 || value.text.empty()) return std::nullopt;
    return detail::read_float(result.type(), value.text);
  }
  static Constant of_float_bits(Type type, std::uint64_t bits) {
    return {{0, detail::spell_float(type, bits)}, type};
  }

  /// Returns the value of an integer or a float constant.
  std::optional<Numeric> number() const {
    const std::optional<std::uint64_t> bits =
        value.text.empty() ? std::optional<std::uint64_t>(literal()) : float_bits();
    if (!bits) return std::nullopt;
    return Numeric::from_bits(number_format(result.type()), *bits);
  }
  static bool supports_number(Type type) { return detail::is_scalar(type); }
  static Constant of_number(Type type, Numeric number) {
    return number.format().is_float() ? of_float_bits(type, number.bits())
                                      : of(type, number.to_integer());
  }

  LogicalResult verify(InferContext& context) const {
    const std::uint32_t width = detail::width_of(result.type());
    if (!value.text.empty()) {
      const std::string_view text = value.text;
      // In the custom syntax, text that starts otherwise would parse as another part of the op.
      const bool starts_as_value = graft::detail::continues_identifier(text[0]) ||
                                   std::string_view("-#\"").find(text[0]) != text.npos;
      if (width == 0 ? starts_as_value : value.as_integer(width).has_value()) return success();
      return context.error("value ", text, " is not a value of ", result.type());
    }
    if (width == 0 && !result.type().is<IntegerType>()) {
      return context.error("value ", value.integer, " is not a value of ", result.type());
    }
    if (width == 0 || value.as_integer(width)) return success();
    return context.error("value ", value.integer, " does not fit in ", result.type());
  }

  void print(OpWriter& out) const {
    out.attributes({&Constant::value}) << ' ' << value;
    if (!value.text.empty() || !I1::accepts(result.type())) (out << " : ").types({result});
  }
  static bool parse(OpReader& in) {
    if (!in.attributes()) return false;
    const bool boolean = in.text.peek() == 't' || in.text.peek() == 'f';
    const FailureOr<Literal> literal = Literal::parse_value(in.text);
    if (!literal || !in.attributes()) return false;
    Context& context = in.text.context();
    Type type;
    if (!in.text.consume(":")) {
      type = context.type(IntegerType{boolean ? 1U : 64U});
      if (!literal->as_integer(64)) {
        type = context.type(FloatType{64});
        if (literal->text.view().find('.') == std::string_view::npos ||
            !detail::read_float(type, literal->text))
          return in.text.expect(":");
      }
    } else if (!in.type(type)) {
      return false;
    }
    in.set(&Constant::value, literal->canonical(type));
    return in.set_type(&Constant::result, type);
  }
};

/// Returns the number that `value` holds, if a float constant defines it.
inline std::optional<double> float_value(Value value) {
  const Op<Constant> constant = value.defining_op<Constant>();
  const std::optional<std::uint64_t> bits = constant ? constant->float_bits() : std::nullopt;
  return bits ? std::optional(detail::decode(value.type(), *bits)) : std::nullopt;
}

}  // namespace graft::arith
