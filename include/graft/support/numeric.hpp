// A number that is either known, or symbolic: a term over unknowns. Code that is written once on
// Numerics both computes, as in constant folding, and builds the formulas of a proof.
//
//   Numeric clamp_to_zero(Numeric a) { return choose(a < 0, 0, a); }
//
// The format decides what an operator does: integers wrap, `/` truncates, `<` and `>>` are signed
// or unsigned, and floats follow IEEE 754. A plain C++ number takes the format of the other
// operand. A comparison gives a Numeric too, so branch with `choose` and not with `if`.
#pragma once

#include <concepts>
#include <graft/support/contract.hpp>
#include <graft/support/number_bits.hpp>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

namespace graft {

class Numeric;

namespace detail {

/// Builds the terms that represent symbolic `Numeric`s.
class TermRecorder {
 public:
  virtual Numeric record(Primitive op, NumberFormat result, std::span<const Numeric> operands) = 0;
  /// Records a call of an uninterpreted function: a proof knows only that equal operands give equal
  /// results.
  virtual Numeric record_call(std::string_view name, std::span<const Numeric> operands) = 0;

 protected:
  ~TermRecorder() = default;
};

Numeric apply_primitive(Primitive op, NumberFormat result, std::initializer_list<Numeric> operands);
Numeric arithmetic(Primitive op, Numeric a, Numeric b);
Numeric comparison(Primitive op, Numeric a, Numeric b);
Numeric logic(Primitive op, const Numeric& a, const Numeric& b);

}  // namespace detail

/// A known or symbolic number, together with its format. It is cheap to copy.
class Numeric {
 public:
  /// Constructs the truth value false.
  constexpr Numeric() = default;
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr Numeric(T value) : is_literal_(true) {
    if constexpr (std::is_floating_point_v<T>) {
      format_ = NumberFormat::ieee(64);
      bits_ = std::bit_cast<std::uint64_t>(static_cast<double>(value));
    } else {
      if (!std::is_same_v<T, bool>) format_ = NumberFormat::signed_integer(64);
      bits_ = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
      if (std::is_unsigned_v<T> && bits_ >> 63 != 0) format_ = NumberFormat::unsigned_integer(64);
    }
  }
  /// Bits above the format's width are dropped.
  static constexpr Numeric from_bits(NumberFormat format, std::uint64_t bits) {
    return {format, detail::low_bits(bits, format.width), nullptr};
  }
  /// Constructs a symbolic number for a `TermRecorder`, which keeps the term's index in `bits`.
  constexpr Numeric(NumberFormat format, std::uint64_t bits, detail::TermRecorder* recorder)
      : format_(format), bits_(bits), recorder_(recorder) {}

  constexpr NumberFormat format() const { return format_; }
  constexpr bool is_known() const { return recorder_ == nullptr; }
  /// Whether it was a plain C++ number, and so has no format of its own.
  constexpr bool is_literal() const { return is_literal_; }
  /// Whether it is known, and not zero.
  bool is_true() const { return is_known() && (format_.is_float() ? to_double() : bits_) != 0; }
  bool is_false() const { return is_known() && !is_true(); }

  // These three functions require a known number.
  constexpr std::uint64_t bits() const { return bits_; }
  std::int64_t to_integer() const {
    if (!format_.is_float()) return detail::decode_integer(format_, bits_);
    return detail::convert_bits(format_, NumberFormat::signed_integer(64), bits_);
  }
  double to_double() const {
    if (format_.is_float()) return detail::decode_float(format_, bits_);
    return std::bit_cast<double>(detail::convert_bits(format_, NumberFormat::ieee(64), bits_));
  }

  /// For Graft's own headers.
  constexpr detail::TermRecorder* recorder() const { return recorder_; }

  /// Converts like a cast in C, except that a float saturates at the limits of an integer, and NaN
  /// gives 0.
  Numeric converted(NumberFormat to) const {
    if (to == format_) return {format_, bits_, recorder_};
    return detail::apply_primitive(detail::Primitive::convert, to, {*this});
  }
  /// Returns the same bits, read in another format of that width.
  Numeric reinterpreted(NumberFormat to) const {
    if (to == format_) return {format_, bits_, recorder_};
    detail::require(to.width == format_.width, "Numeric::reinterpreted: the widths differ");
    return detail::apply_primitive(detail::Primitive::reinterpret, to, {*this});
  }
  Numeric as_unsigned() const {
    return reinterpreted(NumberFormat::unsigned_integer(format_.width));
  }
  Numeric as_signed() const { return reinterpreted(NumberFormat::signed_integer(format_.width)); }

  /// These two functions return the limits of a format, which for a float are the infinities.
  static Numeric least(NumberFormat format) {
    if (!format.is_float()) return from_bits(format, detail::least_bits(format));
    return Numeric(-std::numeric_limits<double>::infinity()).converted(format);
  }
  static Numeric greatest(NumberFormat format) {
    return format.is_float() ? -least(format) : from_bits(format, detail::greatest_bits(format));
  }

#define GRAFT_DETAIL_OPERATOR(symbol, result) \
  friend Numeric operator symbol(const Numeric& a, const Numeric& b) { return result; }
  // clang-format off
  GRAFT_DETAIL_OPERATOR(+,  detail::arithmetic(detail::Primitive::add, a, b))
  GRAFT_DETAIL_OPERATOR(-,  detail::arithmetic(detail::Primitive::sub, a, b))
  GRAFT_DETAIL_OPERATOR(*,  detail::arithmetic(detail::Primitive::mul, a, b))
  GRAFT_DETAIL_OPERATOR(/,  detail::arithmetic(detail::Primitive::div, a, b))
  GRAFT_DETAIL_OPERATOR(%,  detail::arithmetic(detail::Primitive::rem, a, b))
  GRAFT_DETAIL_OPERATOR(&,  detail::arithmetic(detail::Primitive::bit_and, a, b))
  GRAFT_DETAIL_OPERATOR(|,  detail::arithmetic(detail::Primitive::bit_or, a, b))
  GRAFT_DETAIL_OPERATOR(^,  detail::arithmetic(detail::Primitive::bit_xor, a, b))
  GRAFT_DETAIL_OPERATOR(<<, detail::arithmetic(detail::Primitive::shift_left, a, b))
  GRAFT_DETAIL_OPERATOR(>>, detail::arithmetic(detail::Primitive::shift_right, a, b))
  GRAFT_DETAIL_OPERATOR(==, detail::comparison(detail::Primitive::equal, a, b))
  GRAFT_DETAIL_OPERATOR(!=, !detail::comparison(detail::Primitive::equal, a, b))
  GRAFT_DETAIL_OPERATOR(<,  detail::comparison(detail::Primitive::less, a, b))
  GRAFT_DETAIL_OPERATOR(<=, detail::comparison(detail::Primitive::less_equal, a, b))
  GRAFT_DETAIL_OPERATOR(>,  detail::comparison(detail::Primitive::less, b, a))
  GRAFT_DETAIL_OPERATOR(>=, detail::comparison(detail::Primitive::less_equal, b, a))
  GRAFT_DETAIL_OPERATOR(&&, detail::logic(detail::Primitive::bit_and, a, b))
  GRAFT_DETAIL_OPERATOR(||, detail::logic(detail::Primitive::bit_or, a, b))
  // clang-format on
#undef GRAFT_DETAIL_OPERATOR

  Numeric operator-() const { return unary(detail::Primitive::negate); }
  Numeric operator~() const { return unary(detail::Primitive::bit_not); }
  Numeric operator!() const {
    const NumberFormat truth = NumberFormat::truth();
    return detail::apply_primitive(detail::Primitive::bit_not, truth, {converted(truth)});
  }

  // These are hidden friends, which only ADL finds, so they cannot clash with a user's names.

  /// Returns `a` if `condition` holds, and otherwise `b`.
  [[gnu::noinline]] friend Numeric choose(const Numeric& condition, Numeric a, Numeric b) {
    if (!a.format_.is_truth() || !b.format_.is_truth()) unify(a, b);
    if (condition.is_known()) return condition.is_true() ? a : b;
    return detail::apply_primitive(detail::Primitive::choose, a.format_,
                                   {condition.converted(NumberFormat::truth()), a, b});
  }
  /// Is like `==`, except that -0.0 differs from 0.0, and NaN equals NaN.
  friend Numeric identical(const Numeric& a, const Numeric& b) {
    return detail::comparison(detail::Primitive::identical, a, b);
  }
  /// Whether `a` is negative. It is true for -0.0, and false for a NaN.
  friend Numeric is_negative(const Numeric& a) {
    return detail::apply_primitive(detail::Primitive::is_negative, NumberFormat::truth(), {a});
  }
  friend Numeric is_nan(const Numeric& a) { return a != a; }  // NOLINT(misc-redundant-expression)
  friend Numeric abs(const Numeric& a) { return choose(is_negative(a), -a, a); }
  /// `min` and `max` return NaN if either operand is NaN, and take -0.0 to be less than 0.0.
  friend Numeric min(const Numeric& a, const Numeric& b) {
    return choose(selects_first(a, b, true), a, b);
  }
  friend Numeric max(const Numeric& a, const Numeric& b) {
    return choose(selects_first(a, b, false), a, b);
  }

  /// These two functions round the quotient down, and return 0 for a divisor of 0. On floats they
  /// are `/` and `%`.
  friend Numeric floor_div(const Numeric& a, const Numeric& b) { return floored(a, b, true); }
  friend Numeric floor_mod(const Numeric& a, const Numeric& b) { return floored(a, b, false); }

  // These four functions require floats. `round` breaks ties to even.
  friend Numeric sqrt(const Numeric& a) { return a.unary(detail::Primitive::sqrt); }
  friend Numeric floor(const Numeric& a) { return a.unary(detail::Primitive::floor); }
  friend Numeric ceil(const Numeric& a) { return a.unary(detail::Primitive::ceil); }
  friend Numeric round(const Numeric& a) { return a.unary(detail::Primitive::round); }

  /// Converts both to a common format. It prefers a float's format, then that of a number that is
  /// not a literal, then the wider one.
  [[gnu::noinline]] static void unify(Numeric& a, Numeric& b) {
    if (a.format_ == b.format_ && !a.format_.is_truth()) return;
    const auto rank = [](const Numeric& n) {
      const int own = n.is_literal_ || n.format_.is_truth() ? 0 : n.format_.width;
      return (n.format_.is_float() ? 100 : 0) + own - (n.format_.is_truth() ? 1 : 0);
    };
    NumberFormat format = (rank(a) >= rank(b) ? a : b).format_;
    if (format.is_truth()) format = NumberFormat::signed_integer(64);
    for (Numeric* each : {&a, &b}) {
      const bool was_literal = each->is_literal_ || (each->format_.is_truth() && each->is_known());
      *each = each->converted(format);
      each->is_literal_ = was_literal;
    }
  }

 private:
  friend Numeric detail::arithmetic(detail::Primitive, Numeric, Numeric);

  Numeric unary(detail::Primitive op) const {
    const Numeric number = format_.is_truth() ? converted(NumberFormat::signed_integer(64)) : *this;
    Numeric result = detail::apply_primitive(op, number.format_, {number});
    result.is_literal_ = is_literal_;
    return result;
  }

  // Whether `min`, or `max`, selects `a` over `b`.
  [[gnu::noinline]] static Numeric selects_first(Numeric a, Numeric b, bool is_minimum) {
    const Numeric is_beyond = is_minimum ? a < b : a > b;
    unify(a, b);
    if (!a.format_.is_float()) return is_beyond;
    return is_nan(a) || is_beyond || (a == b && is_negative(is_minimum ? a : b));
  }

  [[gnu::noinline]] static Numeric floored(Numeric a, Numeric b, bool wants_quotient) {
    unify(a, b);
    const Numeric plain = wants_quotient ? a / b : a % b;
    if (a.format_.is_float() || a.format_.is_unbounded()) return plain;
    const Numeric steps_down = a % b != 0 && (is_negative(a) != is_negative(b));
    return choose(b == 0, 0, choose(steps_down, wants_quotient ? plain - 1 : plain + b, plain));
  }

  NumberFormat format_ = NumberFormat::truth();
  bool is_literal_ = false;
  std::uint64_t bits_ = 0;
  detail::TermRecorder* recorder_ = nullptr;
};

/// Applies a function that proofs treat as uninterpreted, such as `exp`. Its operands and its
/// result have one format. `compute` returns the result for known operands.
template <class Compute>
Numeric uninterpreted(std::string_view name, std::span<const Numeric> operands, Compute compute) {
  for (const Numeric& operand : operands) {
    if (!operand.is_known()) return operand.recorder()->record_call(name, operands);
  }
  return compute().converted(operands[0].format());
}

namespace detail {

/// Converts a known `Numeric` to the arithmetic type T. Any other argument is returned unchanged.
template <class T, class From>
constexpr decltype(auto) number_as(const From& value) {
  if constexpr (!std::is_same_v<From, Numeric> || !std::is_arithmetic_v<T>) {
    return (value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return value.is_true();
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value.to_double());
  } else {
    return static_cast<T>(value.to_integer());
  }
}

[[gnu::noinline]] inline Numeric apply_primitive(Primitive op, NumberFormat result,
                                                 std::initializer_list<Numeric> operands) {
  const NumberFormat format = (operands.end() - 1)->format();
  const bool needs_integers = op >= Primitive::bit_and && op <= Primitive::shift_right;
  require(format.is_float() ? !needs_integers : op < Primitive::sqrt,
          "Numeric: the operation is not defined on that format");
  for (const Numeric& operand : operands) {
    if (!operand.is_known()) return operand.recorder()->record(op, result, operands);
  }
  const std::uint64_t a = operands.begin()->bits(), b = (operands.end() - 1)->bits();
  if (op == Primitive::reinterpret) return Numeric::from_bits(result, a);
  if (op == Primitive::convert) return Numeric::from_bits(result, convert_bits(format, result, a));
  return Numeric::from_bits(result, format.is_float() ? compute_floats(op, format, a, b)
                                                      : compute_integers(op, format, a, b));
}

[[gnu::noinline]] inline Numeric arithmetic(Primitive op, Numeric a, Numeric b) {
  Numeric::unify(a, b);
  Numeric result = apply_primitive(op, a.format(), {a, b});
  result.is_literal_ = a.is_literal_ && b.is_literal_;
  return result;
}

/// Returns -1 or 1 if the integer `literal` lies below or above the range of the integer `format`,
/// and otherwise 0. Floats always give 0; see `leaves_float_range`.
inline int side_of_range(const Numeric& literal, NumberFormat format) {
  const NumberFormat own = literal.format();
  if (format.is_float() || format.is_truth() || !literal.is_literal() || own.is_float() ||
      own.is_truth())
    return 0;
  if (own.is_signed() && literal.to_integer() < 0)
    return literal.to_integer() < decode_integer(format, least_bits(format)) ? -1 : 0;
  return literal.bits() > greatest_bits(format) ? 1 : 0;
}

/// Whether `literal` would round to 0 or to infinity in the float `format`. It is then compared as
/// a double instead.
inline bool leaves_float_range(const Numeric& literal, NumberFormat format) {
  if (!literal.is_literal() || !format.is_float()) return false;
  const double exact = literal.to_double(), rounded = literal.converted(format).to_double();
  return exact != rounded && (rounded == 0 || std::isinf(rounded));
}

/// Compares two numbers. A literal is not wrapped to fit the other operand, so every `i8` is less
/// than 200.
[[gnu::noinline]] inline Numeric comparison(Primitive op, Numeric a, Numeric b) {
  const NumberFormat truth = NumberFormat::truth();
  if (a.format() != b.format()) {
    if (const int order = side_of_range(a, b.format()) - side_of_range(b, a.format()))
      return Numeric::from_bits(truth,
                                order < 0 && op != Primitive::equal && op != Primitive::identical);
    if (leaves_float_range(a, b.format()) || leaves_float_range(b, a.format())) {
      a = a.converted(NumberFormat::ieee(64));
      b = b.converted(NumberFormat::ieee(64));
    }
  }
  const bool tests_truths = a.format().is_truth() && b.format().is_truth() &&
                            (op == Primitive::equal || op == Primitive::identical);
  if (!tests_truths) Numeric::unify(a, b);
  return apply_primitive(op, truth, {a, b});
}

/// Whether a pattern that asks for `wanted` matches `held`. A literal may round to a float, as 0.1
/// must; apart from that the two are the same number, whatever their formats.
[[gnu::noinline]] inline Numeric same_number(const Numeric& held, const Numeric& wanted) {
  const Numeric is_close = identical(held, wanted);
  if (held.format() == wanted.format()) return is_close;
  const Numeric is_nearest = is_close && identical(held, wanted.converted(held.format()));
  if (wanted.is_literal() || held.format().width == 1 || wanted.format().width == 1)
    return is_nearest;
  return is_nearest && identical(held.converted(wanted.format()), wanted) &&
         is_negative(held) == is_negative(wanted);
}

[[gnu::noinline]] inline Numeric logic(Primitive op, const Numeric& a, const Numeric& b) {
  const NumberFormat truth = NumberFormat::truth();
  if (a.is_known()) return (a.is_true() == (op == Primitive::bit_and) ? b : a).converted(truth);
  if (b.is_known()) return logic(op, b, a);
  return apply_primitive(op, truth, {a.converted(truth), b.converted(truth)});
}

}  // namespace detail
}  // namespace graft
