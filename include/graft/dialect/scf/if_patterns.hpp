// The simplifications of `scf.if`.
//
//   if true { A } else { B }      =>   A
//   if %c { A }; if %c { B }      =>   if %c { A; B }
#pragma once

#include <graft/dialect/cf_rules.hpp>
#include <graft/dialect/scf/edits.hpp>

namespace graft::scf::detail {

inline void ensure_else(Op<If> op) {
  if (op->else_region.empty()) Builder(op->else_region.add_block(), op.location()).create(Yield{});
}

inline void swap_regions(Op<If> op) {
  ensure_else(op);
  const Block first = op->then_region.front();
  op->else_region.front().move_to(op->then_region);
  first.move_to(op->else_region);
}

/// Inlines the arm that a constant condition picks, drops an empty else, absorbs a negated
/// condition, or replaces the condition by true and false inside the arms.
struct SimplifyCondition : OpRewritePattern<If> {
  LogicalResult match_and_rewrite(Op<If> op, PatternRewriter& rewriter) const {
    if (may_be_on_cycle(op)) return rewriter.decline(on_cycle);
    const Value condition = op->condition;
    if (const std::optional<std::int64_t> known = integer_value(condition))
      return rewriter.replace(op, inline_region(op.region(*known != 0 ? 0 : 1), op));
    if (op.num_results() == 0 && !op->else_region.empty() && does_nothing(op->else_region)) {
      op->else_region.clear();
      return success();
    }
    if (const Value plain = cf::negated_in(condition); plain && !op->else_region.empty()) {
      swap_regions(op);
      return rewriter.update(op, &If::condition, plain);
    }
    if (condition.has_one_use()) return rewriter.decline("the condition is not known");
    const bool in_then = assume_inside(op->then_region, condition, true);
    const bool in_else = assume_inside(op->else_region, condition, false);
    return in_then || in_else ? success() : rewriter.decline("the condition is not used inside");
  }
};

/// Drops unused results. A result for which both arms yield an outer value becomes a select.
struct DropIfResults : OpRewritePattern<If> {
  LogicalResult match_and_rewrite(Op<If> op, PatternRewriter& rewriter) const {
    if (may_be_on_cycle(op)) return rewriter.decline(on_cycle);
    Mask dropped(op.num_results());
    for (const Value result : op.results()) {
      const Value a = yielded(op->then_region)[result.index()],
                  b = yielded(op->else_region)[result.index()];
      if (result.is_used() && is_from_outside(op, a) && is_from_outside(op, b))
        result.replace_all_uses_with(a == b ? a
                                            : rewriter.create(arith::Select{op->condition, a, b}));
      dropped[result.index()] = !result.is_used();
    }
    if (!has_any(dropped)) return rewriter.decline("each result is needed");
    for (const Region region : op.regions())
      region.front().back().set_operands(kept(yielded(region), dropped));
    const std::vector<Type> types = yielded(op->then_region).types();
    replace_op(op, rewriter.create(If{op->condition, op.region(0), op.region(1), types}), dropped);
    return success();
  }
};

/// Merges two adjacent `scf.if` ops whose conditions are equal or opposite.
struct MergeAdjacentIfs : OpRewritePattern<If> {
  LogicalResult match_and_rewrite(Op<If> second, PatternRewriter& rewriter) const {
    std::vector<Operation> constants;
    Operation before = second.previous();
    for (; before && before.has(constant_like) && constants.size() < most_between;
         before = before.previous())
      constants.push_back(before);
    const Op<If> first = before.as<If>();
    if (!first) return rewriter.decline("no 'scf.if' comes before it");
    const bool is_opposite = cf::negated_in(first->condition) == second->condition ||
                             cf::negated_in(second->condition) == first->condition;
    if (!is_opposite && first->condition != second->condition)
      return rewriter.decline("the conditions differ");
    if (first.num_results() + second.num_results() > most_results)
      return rewriter.decline("they have many results");
    if (may_be_on_cycle(first) || may_be_on_cycle(second)) return rewriter.decline(on_cycle);
    for (const Operation constant : constants) constant.move_to(InsertionPoint::before(first));
    is_opposite ? swap_regions(second) : ensure_else(second);
    ensure_else(first);
    for (std::size_t arm = 0; arm < 2; ++arm) {
      const Operation end = first.region(arm).front().back();
      std::vector<Value> values = end.operands().to_vector();
      for (const Value result : first.results()) {
        result.replace_uses_if(values[result.index()],
                               [&](Use use) { return is_in_arm(use.user(), second.region(arm)); });
      }
      for (const Value value : inline_region(second.region(arm), end)) values.push_back(value);
      end.set_operands(values);
    }
    const Operation merged = rewriter.create(
        If{first->condition, first.region(0), first.region(1), yielded(first.region(0)).types()});
    second.replace_with(merged.results().slice(first.num_results(), second.num_results()));
    replace_op(first, merged, Mask(first.num_results()));
    return success();
  }

  /// Limits on the merged op's results, and on the constants that may stand between the two ops.
  static constexpr std::size_t most_results = 64, most_between = 16;

  static bool is_in_arm(Operation op, Region arm) {
    while (op && op.block() && op.block().region() != arm) op = op.parent_op();
    return op && op.block();
  }
};

/// Rewrites `if a { if b { ... } }` to `if (a ? b : false) { ... }`. An `andi` would be wrong,
/// since `b` may be poison where `a` is false.
struct MergeNestedIfs : OpRewritePattern<If> {
  LogicalResult match_and_rewrite(Op<If> op, PatternRewriter& rewriter) const {
    if (may_be_on_cycle(op)) return rewriter.decline(on_cycle);
    const Operation end = op->then_region.front().back();
    const Op<If> inner = op->then_region.front().front().as<If>();
    if (!inner || inner.next() != end || !does_nothing(op->else_region) ||
        !does_nothing(inner->else_region) || !else_arms_agree(op, inner)) {
      return rewriter.decline("it holds more than one 'scf.if'");
    }
    const Value no = rewriter.create(arith::Constant::of(op->condition.type(), 0));
    const Value both = rewriter.create(arith::Select{op->condition, inner->condition, no});
    inner.replace_with(inline_region(inner->then_region, inner));
    return rewriter.update(op, &If::condition, both);
  }

  // Whether, when the inner condition is false, the outer op yields what its own else arm yields.
  static bool else_arms_agree(Op<If> op, Op<If> inner) {
    return std::ranges::all_of(op.results(), [&](Value result) {
      const Value value = yielded(op->then_region)[result.index()];
      return value.defining_op() == inner &&
             yielded(inner->else_region)[value.index()] == yielded(op->else_region)[result.index()];
    });
  }
};

}  // namespace graft::scf::detail
