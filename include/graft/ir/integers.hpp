// The interfaces through which an op describes integer arithmetic to passes. An op implements one
// automatically if it has the required members. Integers of any width are read sign-extended to 64
// bits.
#pragma once

#include <algorithm>
#include <graft/ir/op.hpp>
#include <limits>
#include <span>

namespace graft {

/// The signed numbers from `low` to `high`, both included.
struct IntegerRange {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();

  /// Returns the full range of a built-in integer type, or the 64-bit range for any other type.
  static IntegerRange of(Type type) {
    const IntegerType* integer = type.as<IntegerType>();
    if (integer == nullptr || integer->width == 0 || integer->width >= 64) return {};
    const std::int64_t half = std::int64_t{1} << (integer->width - 1);
    return {-half, half - 1};
  }

  bool operator==(const IntegerRange&) const = default;
  bool is_single() const { return low == high; }
  bool contains(std::int64_t value) const { return low <= value && value <= high; }
  bool contains(IntegerRange other) const { return low <= other.low && other.high <= high; }
  /// Returns the smallest range that contains both.
  IntegerRange joined(IntegerRange other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
};

/// A constant op whose `value`, or else `literal()`, is a signed integer or a bool.
struct IntegerConstant {
  static constexpr InterfaceSpec spec{"graft.integer_constant"};
  std::optional<std::int64_t> (*value)(Operation);

  template <class V>
  static constexpr bool is_integer = std::signed_integral<V> || std::is_same_v<V, bool>;

  template <class T>
    requires(has_any(T::spec.traits, constant_like)) &&
            (is_integer<typename decltype(std::declval<T>().literal())::value_type> ||
             (!requires { &T::literal; } && is_integer<decltype(T::value)>))
  static constexpr IntegerConstant of() {
    return {[](Operation op) -> std::optional<std::int64_t> {
      if constexpr (requires { &T::literal; }) {
        return Op<T>(op.impl())->literal();
      } else {
        return Op<T>(op.impl())->value;
      }
    }};
  }
};

/// Returns the value of an integer constant of any dialect, or nothing if `value` is not one.
inline std::optional<std::int64_t> integer_value(Value value) {
  const Operation op = value.defining_op();
  const auto* constant = op && op.has(constant_like) ? op.interface<IntegerConstant>() : nullptr;
  return constant != nullptr ? constant->value(op) : std::nullopt;
}

/// The predicate of a comparison: the orderings of its two operands for which it is true.
struct Compared {
  bool less = false, equal = false, greater = false;
  bool is_unsigned = false;
};

namespace detail {
/// Defined in constant.hpp.
template <class C>
Value create_truth(Builder& builder, Type type, bool truth);
}  // namespace detail

/// An op that compares its two operands, which are integers of at most 64 bits. It has
/// `std::optional<Compared> compares() const`, and a `Constant` that makes its result from 0 and 1.
struct Comparison {
  static constexpr InterfaceSpec spec{"graft.comparison"};
  std::optional<Compared> (*compares)(Operation);
  Value (*create_result)(Builder&, Type, bool);

  template <class T>
    requires requires { &T::compares; }
  static constexpr Comparison of() {
    return {[](Operation op) -> std::optional<Compared> { return op.cast<T>()->compares(); },
            detail::create_truth<typename T::Constant>};
  }
};

/// Describes a value as `base + amount`.
struct OffsetFrom {
  Value base;                          ///< Null if there is none.
  std::optional<std::int64_t> amount;  ///< In elements, for a pointer. Empty if it is not constant.
};

/// An op with `OffsetFrom offset_from() const`, for alias analysis: pointer arithmetic, whose
/// result points into the same allocation as `base`, or the addition of a constant to a 64-bit
/// integer.
struct Offset {
  static constexpr InterfaceSpec spec{"graft.offset"};
  OffsetFrom (*from)(Operation);

  template <class T>
    requires requires { &T::offset_from; }
  static constexpr Offset of() {
    return {[](Operation op) -> OffsetFrom { return op.cast<T>()->offset_from(); }};
  }
};

/// A pure, commutative op that is also associative. It has `Value identity(Builder&) const`, the
/// constant that leaves its other operand as it is, and `bool is_associative() const`.
struct Associative {
  static constexpr InterfaceSpec spec{"graft.associative"};
  bool (*holds)(Operation);
  Value (*identity)(Operation, Builder&);

  template <class T>
    requires requires { &T::is_associative; }
  static constexpr Associative of() {
    return {
        [](Operation op) -> bool { return op.cast<T>()->is_associative(); },
        [](Operation op, Builder& builder) -> Value { return op.cast<T>()->identity(builder); }};
  }
};

/// Whether the op is both commutative and associative. It is false for a null op.
inline bool is_associative(Operation op) {
  const Associative* law = op && op.has(commutative) ? op.interface<Associative>() : nullptr;
  return law != nullptr && law->holds(op);
}

/// An op of one result with `IntegerRange range(std::span<const IntegerRange> operands) const`. A
/// range that does not fit the result's type counts as unknown.
struct RangeRule {
  static constexpr InterfaceSpec spec{"graft.range"};
  IntegerRange (*range)(Operation, std::span<const IntegerRange>);

  template <class T>
    requires requires(const T& op, std::span<const IntegerRange> operands) {
      { op.range(operands) } -> std::same_as<IntegerRange>;
    }
  static constexpr RangeRule of() {
    return {[](Operation op, std::span<const IntegerRange> operands) {
      return op.cast<T>()->range(operands);
    }};
  }
};

}  // namespace graft
