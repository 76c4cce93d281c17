// An op's `meaning` states once, on `Numeric`s, what its single result is. Constant folding
// evaluates it, and the prover turns it into formulas.
//
//   Numeric meaning(Numeric a, Numeric b) const { return a + b; }
//
//   Numeric meaning(MeaningContext& context, Numeric a, Numeric b) const {
//     context.undefined_if(b == 0);
//     return a / b;
//   }
//
// Each operand has the format of its type. A type of your own has `NumberFormat number_format()`.
#pragma once

#include <graft/ir/op.hpp>
#include <graft/support/numeric.hpp>

namespace graft {

/// Returns the number format of a type, or none if its values are not numbers.
[[gnu::always_inline]] inline NumberFormat number_format(Type type) {
  if (const auto* integer = type.as<IntegerType>()) return integer->number_format();
  const auto format_of = (*type.impl()->descriptor)->number_format;
  return format_of != nullptr ? format_of(type) : NumberFormat();
}

/// Lets a `meaning` state the conditions under which its result is undefined or poison.
class MeaningContext {
 public:
  static constexpr std::size_t max_operands = 4;

  explicit MeaningContext(NumberFormat result, std::span<const Numeric> poison_operands = {})
      : result_(result) {
    for (std::size_t i = 0; i < poison_operands.size(); ++i)
      is_poison_[i] = propagates_poison_[i] = poison_operands[i];
  }

  /// The format to which the result of `meaning` is converted.
  NumberFormat result_format() const { return result_; }

  /// States that running the op is undefined behaviour, or fails, if `condition` holds.
  void undefined_if(const Numeric& condition) { undefined_ = undefined_ || condition; }
  /// States that the result is poison if `condition` holds. The op may still run: poison is harmful
  /// only where the value is needed.
  void poison_if(const Numeric& condition) { poison_ = poison_ || condition; }
  /// Is like `poison_if(!holds)`, for a flag such as `nsw`, but folding still gives the plain
  /// value.
  void promise(const Numeric& holds) { promise_broken_ = promise_broken_ || !holds; }
  /// States that the op may give other results too, as with fast-math flags. No proof covers it
  /// then.
  void allow_inexact() { is_inexact_ = true; }

  Numeric is_poison(std::size_t operand) const { return is_poison_.at(operand); }
  /// States that a poison `operand` makes the result poison only if `condition` holds. By default
  /// it always does.
  void needs_only_if(std::size_t operand, const Numeric& condition) {
    propagates_poison_.at(operand) = is_poison(operand) && condition;
    is_strict_ = false;
  }

  // Queries of what the `meaning` has stated.

  Numeric undefined() const { return undefined_; }
  Numeric poison() const {
    Numeric any = poison_ || promise_broken_;
    for (const Numeric& each : propagates_poison_) any = any || each;
    return any;
  }
  bool may_fold() const { return undefined_.is_false() && poison_.is_false(); }
  /// Whether the result is poison whenever an operand is.
  bool is_strict() const { return is_strict_; }
  bool is_inexact() const { return is_inexact_; }

 private:
  NumberFormat result_;
  bool is_strict_ = true, is_inexact_ = false;
  Numeric undefined_, poison_, promise_broken_;
  std::array<Numeric, max_operands> is_poison_, propagates_poison_;
};

/// The interface of every op that has a `meaning` member.
struct Meaning {
  static constexpr InterfaceSpec spec{"graft.meaning"};
  Numeric (*compute)(Operation, MeaningContext&, std::span<const Numeric> operands);

  template <class T, std::size_t... I>
  static auto call(const T& op, [[maybe_unused]] MeaningContext& context,
                   [[maybe_unused]] std::span<const Numeric> operands, std::index_sequence<I...>) {
    if constexpr (requires { op.meaning(context, operands[I]...); }) {
      return Numeric(op.meaning(context, operands[I]...));
    } else if constexpr (requires { op.meaning(operands[I]...); }) {
      return Numeric(op.meaning(operands[I]...));
    }
  }
  template <class T>
  using OperandsOf = std::make_index_sequence<detail::placed<T>.layout.operands.fields>;

  template <class T>
    requires requires { &T::meaning; } && requires(const T& op, MeaningContext& context) {
      { call(op, context, {}, OperandsOf<T>{}) } -> std::same_as<Numeric>;
    }
  static constexpr Meaning of() {
    constexpr const detail::OpLayout& layout = detail::placed<T>.layout;
    static_assert(layout.operands.fields <= MeaningContext::max_operands &&
                      layout.operands.flexible + layout.results.flexible == 0 &&
                      layout.results.fields == 1,
                  "graft: an op with a `meaning` has one result, and at most four plain operands");
    return {[](Operation op, MeaningContext& context, std::span<const Numeric> operands) {
      return call(*Op<T>(op.impl()), context, operands, OperandsOf<T>{});
    }};
  }
};

}  // namespace graft
