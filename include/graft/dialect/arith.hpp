// MLIR's integer arithmetic. Integers wrap, and `index` has 64 bits.
//
// The ops also take shaped types and integers of more than 64 bits, which they do not fold.
#pragma once

#include <graft/ir.hpp>

namespace graft::arith {

namespace detail {

/// 0 unless it is an index or an integer of 1 to 64 bits.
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

}  // namespace detail

/// The value of a constant: a 64-bit integer, or the text of anything else, such as `1.5`.
struct Literal {
  std::int64_t integer = 0;
  String text{};
  GRAFT_FIELDS(Literal, integer, text);

  [[gnu::noinline]] void print(TextWriter& out) const {
    const bool boolean = text.empty() && detail::width_of(out.result_type) == 1;
    if (boolean) return (void)(out << (integer % 2 != 0));
    text.empty() ? out << integer : out << text;
    if (out.generic() && out.result_type) out << " : " << out.result_type;
  }

  [[gnu::noinline]] static FailureOr<Literal> parse(TextReader& in) {
    Literal literal;
    const char* start = in.position();
    const char* end = start + in.rest().size();
    const auto [after, problem] = std::from_chars(start, end, literal.integer);
    if (problem == std::errc{} && (after == end || !graft::detail::continues_identifier(*after))) {
      in.seek(after);
    } else if (in.keyword("true")) {
      literal.integer = -1;
    } else if (in.keyword("false")) {
      literal.integer = 0;
    } else {
      const FailureOr<std::string> text = in.opaque(TextReader::Until::colon);
      if (!text) return failure();
      literal = {0, *text};
    }
    if (in.numbers_have_types && in.consume(":") && !in.read(in.attribute_type)) return failure();
    return literal;
  }
};

struct Constant {
  static constexpr OpSpec spec{"arith.constant", pure | constant_like,
                               "A constant of the result's type."};
  Literal value;
  Result<> result{};
  GRAFT_FIELDS(Constant, value, result);

  /// Sign-extended, so `true` is -1.
  std::optional<std::int64_t> literal() const {
    const std::uint32_t width = detail::width_of(result.type());
    return width != 0 && value.text.empty() ? std::optional(detail::wrap(value.integer, width))
                                            : std::nullopt;
  }
  static bool supports(Type type) { return detail::width_of(type) != 0; }
  static Constant of(Type type, std::int64_t integer) {
    return {{detail::wrap(integer, detail::width_of(type))}, type};
  }

  LogicalResult verify(InferContext& context) const {
    const std::uint32_t width = detail::width_of(result.type());
    if (!value.text.empty()) {
      const std::string_view text = value.text;
      // Anything else would read as another part of the op in the short form.
      const bool starts_as_value = graft::detail::continues_identifier(text[0]) ||
                                   std::string_view("-#\"").find(text[0]) != text.npos;
      // What is left for an integer type is a hexadecimal number, or an unsigned one of 64 bits.
      std::uint64_t bits = 0;
      const std::size_t prefix = text.starts_with("0x") ? 2 : 0;
      const auto read = std::from_chars(text.data() + prefix, text.data() + text.size(), bits,
                                        prefix != 0 ? 16 : 10);
      const bool fits = read.ec == std::errc{} && read.ptr == text.data() + text.size() &&
                        bits >> 1 >> (width - 1) % 64 == 0;
      return (width == 0 ? starts_as_value : fits)
                 ? success()
                 : context.error("value ", text, " is not a value of ", result.type());
    }
    if (width == 0 && !result.type().is<IntegerType>()) {
      return context.error("value ", value.integer, " is not a value of ", result.type());
    }
    const bool fits = width == 0 || detail::wrap(value.integer, width) == value.integer ||
                      value.integer >> 1 >> (width - 1) == 0;
    return fits ? success()
                : context.error("value ", value.integer, " does not fit in ", result.type());
  }
};

/// A promise that the result does not overflow as a signed or an unsigned number. Folding and
/// rewriting rely on neither, and the ops that they build promise nothing.
struct OverflowFlags {
  static constexpr bool has_default = true;
  bool nsw = false, nuw = false;
  GRAFT_FIELDS(OverflowFlags, nsw, nuw);

  void print(TextWriter& out) const {
    out << "#arith.overflow<"
        << (nsw && nuw ? "nsw, nuw"
            : nsw      ? "nsw"
            : nuw      ? "nuw"
                       : "none")
        << '>';
  }
  [[gnu::noinline]] static FailureOr<OverflowFlags> parse(TextReader& in) {
    OverflowFlags flags;
    if (in.consume("#arith.overflow<none>")) return flags;
    const auto flag = [&] {
      if (in.keyword("nsw")) return flags.nsw = true;
      if (in.keyword("nuw")) return flags.nuw = true;
      return in.keyword("none") || succeeded(in.error("expected 'none', 'nsw' or 'nuw'"));
    };
    if (!in.expect("#arith.overflow<") || !in.list(">", flag)) return failure();
    return flags;
  }
};

namespace detail {

struct IntegerLike {
  static constexpr std::string_view description = "an integer, an index or a container of them";
  static bool accepts(Type type) { return !type.is<FloatType>() && !type.is<FunctionType>(); }
};

template <Name name, Traits traits, class Function>
struct Wrapping {
  static constexpr OpSpec spec{name, pure | same_types | traits, "Wraps on overflow."};
  using Constant = arith::Constant;
  Operand<IntegerLike> lhs, rhs;
  OverflowFlags overflowFlags{};
  Result<IntegerLike> result{};
  GRAFT_FIELDS(Wrapping, lhs, rhs, overflowFlags, result);

  std::int64_t evaluate(std::uint64_t a, std::uint64_t b) const {
    return static_cast<std::int64_t>(Function{}(a, b));
  }
};

}  // namespace detail
/// These have `lhs`, `rhs`, `overflowFlags` and `result`, and wrap on overflow.
using AddI = detail::Wrapping<"arith.addi", commutative, std::plus<>>;
using SubI = detail::Wrapping<"arith.subi", Traits::none, std::minus<>>;
using MulI = detail::Wrapping<"arith.muli", commutative, std::multiplies<>>;

namespace detail {

template <Name name, class Function>
struct Bitwise {
  static constexpr OpSpec spec{name, pure | same_types | commutative, "Bit by bit."};
  using Constant = arith::Constant;
  Operand<IntegerLike> lhs, rhs;
  Result<IntegerLike> result{};
  GRAFT_FIELDS(Bitwise, lhs, rhs, result);

  std::int64_t evaluate(std::int64_t a, std::int64_t b) const { return Function{}(a, b); }
};

}  // namespace detail
/// These have `lhs`, `rhs` and `result`.
using AndI = detail::Bitwise<"arith.andi", std::bit_and<>>;
using OrI = detail::Bitwise<"arith.ori", std::bit_or<>>;
using XOrI = detail::Bitwise<"arith.xori", std::bit_xor<>>;

struct ShLI {
  static constexpr OpSpec spec{
      "arith.shli", pure | same_types,
      "Shifts left. A count of the width or more gives poison, and is not folded."};
  using Constant = arith::Constant;
  Operand<detail::IntegerLike> lhs, rhs;
  OverflowFlags overflowFlags{};
  Result<detail::IntegerLike> result{};
  GRAFT_FIELDS(ShLI, lhs, rhs, overflowFlags, result);

  std::optional<std::int64_t> evaluate(std::uint64_t a, std::uint64_t count) const {
    if (count >= detail::width_of(lhs.type())) return std::nullopt;
    return static_cast<std::int64_t>(a << count);
  }
};

/// MLIR's, in its order: `s` compares as signed numbers, `u` as unsigned.
enum class Predicate : std::uint8_t { eq, ne, slt, sle, sgt, sge, ult, ule, ugt, uge };
constexpr std::array<std::string_view, 10> enum_names(Predicate) {
  return {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"};
}
constexpr bool enum_is_numbered(Predicate) { return true; }

namespace detail {

/// Of sign-extended values, which keep their unsigned order too.
constexpr bool compare(Predicate predicate, std::int64_t a, std::int64_t b) {
  using enum Predicate;
  const bool less =
      predicate >= ult ? static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b) : a < b;
  switch (predicate) {
    case eq: return a == b;
    case ne: return a != b;
    case slt:
    case ult: return less;
    case sle:
    case ule: return less || a == b;
    case sgt:
    case ugt: return !less && a != b;
    default: return !less;
  }
}

inline bool is_scalar(Type type) {
  return type.is<IntegerType>() || type.is<IndexType>() || type.is<FloatType>();
}
}  // namespace detail

struct CmpI {
  static constexpr OpSpec spec{
      "arith.cmpi", pure, "Compares, by one of eq, ne, slt, sle, sgt, sge, ult, ule, ugt and uge."};
  using Constant = arith::Constant;
  Predicate predicate;
  Operand<detail::IntegerLike> lhs, rhs;
  Result<detail::IntegerLike> result{};
  GRAFT_FIELDS(CmpI, predicate, lhs, rhs, result);

  FailureOr<Type> infer(InferContext& context) const {
    if (lhs.type() != rhs.type())
      return context.error("compares ", lhs.type(), " with ", rhs.type());
    if (detail::is_scalar(lhs.type())) return I1::get(context.context());
    if (!result.type()) return context.error("needs a result type to compare ", lhs.type());
    return result.type();
  }
  std::int64_t evaluate(std::int64_t a, std::int64_t b) const {
    return detail::compare(predicate, a, b) ? 1 : 0;
  }
};

struct Select {
  static constexpr OpSpec spec{"arith.select", pure, "One of two values, by an `i1`."};
  using Constant = arith::Constant;
  Operand<detail::IntegerLike> condition;
  Operand<> true_value, false_value;
  Result<> result{};
  GRAFT_FIELDS(Select, condition, true_value, false_value, result);

  FailureOr<Type> infer(InferContext& context) const {
    if (detail::is_scalar(condition.type()) && !I1::accepts(condition.type())) {
      return context.error("operand 'condition' must be i1, but is ", condition.type());
    }
    if (true_value.type() == false_value.type()) return true_value.type();
    return context.error("selects between ", true_value.type(), " and ", false_value.type());
  }
  Value fold(Builder&) const {
    if (true_value == false_value) return true_value;
    const std::optional<std::int64_t> known = constant_value<Constant>(condition);
    return !known ? Value() : *known != 0 ? Value(true_value) : Value(false_value);
  }
};

/// For `context.load`.
using Dialect = graft::Dialect<Constant, AddI, SubI, MulI, AndI, OrI, XOrI, ShLI, CmpI, Select>;

}  // namespace graft::arith
