// The simplifications of `scf.for` and `scf.while`.
//
//   for %i = 0 to 1 { use %i }                         =>   use 0
//   for ... iter_args(%x = %a) { use %x; yield %x }    =>   for ... { use %a }
#pragma once

#include <graft/analysis/folder.hpp>
#include <graft/dialect/arith.hpp>
#include <graft/dialect/scf/edits.hpp>
#include <graft/rewrite.hpp>
#include <map>

namespace graft::scf::detail {

/// Removes a loop of zero or one iterations, or an empty loop of known length that yields only
/// outer values.
struct DropShortFor : OpRewritePattern<For> {
  LogicalResult match_and_rewrite(Op<For> op, PatternRewriter& rewriter) const {
    if (may_be_on_cycle(op)) return rewriter.decline(on_cycle);
    const std::optional<std::uint64_t> trips = op->trip_count();
    std::vector<Value> values = op->initial.to_vector();
    if (trips == 0) return rewriter.replace(op, values);
    if (trips == 1) {
      values.insert(values.begin(), op->lower);
      return rewriter.replace(op, inline_region(op->body, op, values));
    }
    values = yielded(op->body).to_vector();
    const bool is_invariant =
        std::ranges::all_of(values, [&](Value value) { return is_from_outside(op, value); });
    if (trips && does_nothing(op->body) && is_invariant) return rewriter.replace(op, values);
    return rewriter.decline("it may make several trips");
  }
};

/// Finds the loop arguments that always hold their initial values: each iteration passes such an
/// argument that value, or another such argument with the same initial value.
inline Mask find_unchanging(ValueRange initial, ValueRange arguments, ValueRange next) {
  constexpr int most_steps = 16;
  Mask unchanging(initial.size());
  for (std::size_t i = 0; i < initial.size(); ++i) {
    std::vector<std::size_t> chain{i};
    for (int step = 0; step < most_steps && !unchanging[i]; ++step) {
      const Value value = next[chain.back()];
      unchanging[i] = is_same_value(value, initial[i]);
      if (!value.is_argument() || value.block() != arguments[0].block() ||
          value.index() < arguments[0].index())
        break;
      const std::size_t source = value.index() - arguments[0].index();
      if (!is_same_value(initial[source], initial[i])) break;
      unchanging[i] = std::ranges::count(chain, source) != 0;
      chain.push_back(source);
    }
  }
  return unchanging;
}

/// For each index `i`, returns the first index `j` for which `a[j] == a[i]` and `b[j] == b[i]`.
inline std::vector<std::size_t> first_equal(ValueRange a, ValueRange b) {
  std::map<std::pair<const void*, const void*>, std::size_t> seen;
  std::vector<std::size_t> first;
  first.reserve(a.size());
  for (std::size_t i = 0; i < a.size(); ++i)
    first.push_back(seen.try_emplace({a[i].impl(), b[i].impl()}, i).first->second);
  return first;
}

/// Drops the loop-carried values of a `for` that are invariant, duplicate another, or are unused.
struct DropCarriedValues : OpRewritePattern<For> {
  LogicalResult match_and_rewrite(Op<For> op, PatternRewriter& rewriter) const {
    if (may_be_on_cycle(op)) return rewriter.decline(on_cycle);
    const For loop = *op;
    const ValueRange carried = loop.carried();
    const std::vector<std::size_t> first = first_equal(loop.initial, yielded(loop.body));
    Mask dropped = find_unchanging(loop.initial, carried, yielded(loop.body));
    for (std::size_t i = 0; i < carried.size(); ++i) {
      if (!dropped[i] && first[i] == i) continue;
      carried[i].replace_all_uses_with(dropped[i] ? loop.initial[i] : carried[first[i]]);
      op.result(i).replace_all_uses_with(dropped[i] ? loop.initial[i] : op.result(first[i]));
    }
    for (std::size_t i = 0; i < carried.size(); ++i)
      dropped[i] = !carried[i].is_used() && !op.result(i).is_used();
    if (!has_any(dropped)) return rewriter.decline("each carried value is needed");
    const Block body = loop.body.front();
    const std::vector<Value> initial = kept(loop.initial, dropped);
    body.back().set_operands(kept(yielded(loop.body), dropped));
    body.erase_arguments([&](std::size_t i) { return i > 0 && dropped[i - 1]; });
    replace_op(op,
               rewriter.create(For{loop.lower, loop.upper, loop.step, initial, loop.unsignedCmp,
                                   loop.body, ValueRange(initial).types()}),
               dropped);
    return success();
  }
};

/// Replaces a `while` whose condition is false by its first region. In other loops, it uses the
/// fact that the condition is true in the body.
struct UseWhileCondition : OpRewritePattern<While> {
  LogicalResult match_and_rewrite(Op<While> op, PatternRewriter& rewriter) const {
    if (may_be_on_cycle(op)) return rewriter.decline(on_cycle);
    const While loop = *op;
    const Value condition = loop.test()->condition;
    if (integer_value(condition) == 0) {
      const std::vector<Value> values = inline_region(loop.before, op, loop.initial.to_vector());
      return rewriter.replace(op, ValueRange(values).slice(1, op.num_results()));
    }
    bool changed = false;
    for (const Value argument : loop.after.front().arguments()) {
      const Value passed = loop.forwarded()[argument.index()];
      if (passed == condition) changed |= assume_inside(loop.after, argument, true);
      if (const auto test = condition.defining_op<arith::CmpI>())
        changed |= fold_repeated_tests(test, passed, argument, rewriter);
    }
    return changed ? success() : rewriter.decline("the body does not ask again");
  }

  /// Folds the comparisons of `argument` in the body that repeat the loop's test, or negate it.
  static bool fold_repeated_tests(Op<arith::CmpI> test, Value passed, Value argument,
                                  Builder& builder) {
    const auto is_same = [&](Value inside, Value tested) {
      return inside == argument ? tested == passed
                                : inside == tested && is_from_outside(test.parent_op(), tested);
    };
    if (test->lhs != passed && test->rhs != passed) return false;
    bool changed = false;
    for (const Use use : argument.uses()) {
      const Op<arith::CmpI> again = use.user().as<arith::CmpI>();
      if (!again || !again.is_used() || !is_same(again->lhs, test->lhs) ||
          !is_same(again->rhs, test->rhs))
        continue;
      const Compared known = arith::detail::orders_of(test->predicate),
                     asked = arith::detail::orders_of(again->predicate);
      const bool agrees = again->predicate == test->predicate;
      const bool is_opposite = known.is_unsigned == asked.is_unsigned && known.less != asked.less &&
                               known.equal != asked.equal && known.greater != asked.greater;
      if (!agrees && !is_opposite) continue;
      again.result().replace_all_uses_with(
          builder.create(arith::Constant::of(again.result().type(), agrees ? 1 : 0)));
      changed = true;
    }
    return changed;
  }
};

/// Drops the values of a `while` that are invariant, duplicate another, or are unused.
struct DropWhileValues : OpRewritePattern<While> {
  LogicalResult match_and_rewrite(Op<While> op, PatternRewriter& rewriter) const {
    if (may_be_on_cycle(op)) return rewriter.decline(on_cycle);
    const While loop = *op;
    const Block before = loop.before.front(), after = loop.after.front();
    // Take the values that the body yields, and trace its arguments back through `scf.condition`.
    std::vector<Value> next = yielded(loop.after).to_vector();
    for (Value& value : next) {
      if (value.is_argument() && value.block() == after) value = loop.forwarded()[value.index()];
    }
    Mask dropped_inputs = find_unchanging(loop.initial, before.arguments(), next);
    for (const Value argument : before.arguments()) {
      if (dropped_inputs[argument.index()])
        argument.replace_all_uses_with(loop.initial[argument.index()]);
      dropped_inputs[argument.index()] = !argument.is_used();
    }

    const ValueRange forwarded = loop.forwarded();
    const std::vector<std::size_t> first = first_equal(forwarded, forwarded);
    for (std::size_t i = 0; i < forwarded.size(); ++i) {
      const bool is_invariant = is_from_outside(op, forwarded[i]);
      after.argument(i).replace_all_uses_with(is_invariant ? forwarded[i]
                                                           : after.argument(first[i]));
      op.result(i).replace_all_uses_with(is_invariant ? forwarded[i] : op.result(first[i]));
    }
    Mask dropped_outputs(forwarded.size());
    for (std::size_t i = 0; i < forwarded.size(); ++i)
      dropped_outputs[i] = !after.argument(i).is_used() && !op.result(i).is_used();
    if (!has_any(dropped_inputs) && !has_any(dropped_outputs))
      return rewriter.decline("each value is needed");

    after.back().set_operands(kept(yielded(loop.after), dropped_inputs));
    loop.test().set(&Condition::args, kept(forwarded, dropped_outputs));
    before.erase_arguments([&](std::size_t i) { return dropped_inputs[i]; });
    after.erase_arguments([&](std::size_t i) { return dropped_outputs[i]; });
    replace_op(op,
               rewriter.create(While{kept(loop.initial, dropped_inputs), loop.before, loop.after,
                                     after.arguments().types()}),
               dropped_outputs);
    return success();
  }
};

}  // namespace graft::scf::detail
