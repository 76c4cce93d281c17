// Range analysis: a lower and an upper bound for each integer value.
#pragma once

#include <graft/analysis/sparse_dataflow.hpp>

namespace graft {

/// Returns which of less, equal and greater are possible between a number in `a` and one in `b`.
inline Compared possible_orders(IntegerRange a, IntegerRange b, bool is_unsigned) {
  const bool overlap = a.low <= b.high && b.low <= a.high;
  if (is_unsigned && (a.low < 0 || b.low < 0)) {
    const bool differ = !a.is_single() || a != b;
    return {differ, overlap, differ, true};
  }
  const bool may_be_less = a.low < b.high;
  const bool may_be_greater = a.high > b.low;
  return {may_be_less, overlap, may_be_greater, is_unsigned};
}

/// Returns the result of `comparison` if it is the same for every `possible` order, or else
/// nothing.
inline std::optional<bool> decide(Compared comparison, Compared possible) {
  const auto may_be = [&](bool truth) {
    return (possible.less && comparison.less == truth) ||
           (possible.equal && comparison.equal == truth) ||
           (possible.greater && comparison.greater == truth);
  };
  return may_be(true) != may_be(false) ? std::optional(may_be(true)) : std::nullopt;
}

/// The lattice of integer ranges, for `ForwardDataflow`. Its transfer function is each op's
/// `range`.
struct RangeAnalysis {
  using State = IntegerRange;

  static State unknown(Value value) { return IntegerRange::of(value.type()); }
  static bool join(State& into, State other) {
    return std::exchange(into, into.joined(other)) != into;
  }
  static void widen(State& state, Value value) { state = state.joined(unknown(value)); }

  static void transfer(Operation op, std::span<const State> operands, std::span<State> results) {
    if (const std::optional<std::int64_t> value = integer_value(op.result())) {
      results[0] = {*value, *value};
    } else if (const RangeRule* rule = op.interface<RangeRule>()) {
      const IntegerRange range = rule->range(op, operands);
      if (results[0].contains(range)) results[0] = range;
    }
  }
};

}  // namespace graft
