// Step 3: an analysis of the range of each number, and a pattern that decides comparisons by it.
#pragma once

#include <graft/rewrite.hpp>
#include <limits>

#include "1_dialect.hpp"

namespace calc {

struct Range {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
};

class Ranges;

/// The interface of an op that can compute the range of its result.
struct Bounded {
  static constexpr InterfaceSpec spec{"calc.bounded"};
  Range (*range)(Operation, const Ranges&);
};

class Ranges {
 public:
  explicit Ranges(Operation root) {
    root.walk([&](Operation op) {
      if (const Bounded* bounded = op.interface<Bounded>()) {
        const Range range = bounded->range(op, *this);
        known_[op.result()] = range;
      }
    });
  }

  Range of(Value value) const {
    const Range* range = known_.find(value);
    return range != nullptr ? *range : Range{};
  }

 private:
  SideTable<Value, Range> known_;
};

/// The dialect knows nothing of ranges, so the interface is attached from outside.
inline void attach_bounds(Context& context) {
  context.attach<Number>(Bounded{[](Operation op, const Ranges&) {
    const std::int64_t value = op.cast<Number>()->value;
    return Range{value, value};
  }});
  context.attach<And>(Bounded{[](Operation op, const Ranges& ranges) {
    const Range a = ranges.of(op.operand(0)), b = ranges.of(op.operand(1));
    return a.low >= 0 ? Range{0, a.high} : b.low >= 0 ? Range{0, b.high} : Range{};
  }});
  context.attach<Add>(Bounded{[](Operation op, const Ranges& ranges) {
    const Range a = ranges.of(op.operand(0)), b = ranges.of(op.operand(1));
    Range sum;
    const bool wraps = __builtin_add_overflow(a.low, b.low, &sum.low) ||
                       __builtin_add_overflow(a.high, b.high, &sum.high);
    return wraps ? Range{} : sum;
  }});
}

struct DecideIf : OpRewritePattern<If> {
  LogicalResult match_and_rewrite(Op<If> op, PatternRewriter& rewriter) const {
    const Op<Less> less = op->condition.defining_op<Less>();
    if (!less) return rewriter.decline("the condition is not a comparison");
    const Ranges& ranges = rewriter.analysis<Ranges>();
    const Range a = ranges.of(less->lhs), b = ranges.of(less->rhs);
    if (a.high < b.low) return rewriter.replace(op, op->then);
    if (a.low >= b.high) return rewriter.replace(op, op->otherwise);
    return rewriter.decline("[", a.low, ", ", a.high, "] overlaps [", b.low, ", ", b.high, "]");
  }
};

/// Without folding no op is created, so no new op can reuse the identity of an erased one that
/// `Ranges` still remembers.
inline constexpr GreedyRewriteConfig without_folding{.fold = false};

}  // namespace calc
