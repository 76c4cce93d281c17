// Folds comparisons by using integer ranges, and the conditions of dominating branches.
//
//   %a = cmpi slt, %x, 5
//   cond_br %a, ^then, ^else
//   ^then: %b = cmpi slt, %x, 7    =>    %b = true
#pragma once

#include <graft/analysis/folder.hpp>
#include <graft/analysis/ranges.hpp>
#include <graft/transform/cfg_edits.hpp>

namespace graft {
namespace detail {

/// Walks the dominator tree, and folds ops by the facts that hold in the current block.
class ConditionFolder {
 public:
  /// If `ranges` is null, it only replaces the branch conditions themselves, which is quicker.
  ConditionFolder(ConstantFolder& folder, const ForwardDataflow<RangeAnalysis>* ranges)
      : folder_(folder), ranges_(ranges) {}

  [[gnu::noinline]] std::size_t run(const DominatorTree& dominators) {
    const Tree& tree = dominators.tree();
    std::vector<std::pair<Cfg::Id, std::size_t>> scopes;  // A block, and the fact count on entry.
    for (const Cfg::Id id : tree.preorder()) {
      for (; !scopes.empty() && !tree.contains(scopes.back().first, id); scopes.pop_back())
        forget_from(scopes.back().second);
      scopes.emplace_back(id, facts_.size());
      const Block block = dominators.cfg().block(id);
      if (const Edge edge = block.only_incoming()) learn(edge);
      if (facts_.empty() && ranges_ == nullptr) continue;
      for (const Operation op : block.ops()) fold(op);
    }
    forget_from(0);
    return std::exchange(folded_, 0);
  }

 private:
  static constexpr int most_facts_read = 8;  // Per comparison, about its left operand.

  // A fact about `value`: it equals `constant`, or it is in one of `orders` relative to `other`.
  struct Fact {
    Value value, constant = {}, other = {};
    Compared orders = {};
    IntegerRange range = {};     // The range that this and the earlier facts imply.
    std::uint32_t previous = 0;  // The previous fact about `value`, counted from 1.
  };

  const Fact* latest(Value value) const {
    const std::uint32_t* index = latest_.find(value);
    return index != nullptr && *index != 0 ? &facts_[*index - 1] : nullptr;
  }
  void add(Fact fact) {
    if (is_constant(fact.value)) return;
    if (const Fact* before = latest(fact.value); before != nullptr && !fact.constant)
      fact.constant = before->constant;
    fact.previous = std::exchange(latest_[fact.value], facts_.size() + 1);
    facts_.push_back(fact);
  }
  void forget_from(std::size_t count) {
    for (; facts_.size() > count; facts_.pop_back())
      latest_[facts_.back().value] = facts_.back().previous;
  }

  std::optional<Compared> comparison_in(Operation op) const {
    if (ranges_ == nullptr) return std::nullopt;
    const Comparison* comparison =
        op && op.num_operands() == 2 ? op.interface<Comparison>() : nullptr;
    return comparison != nullptr ? comparison->compares(op) : std::nullopt;
  }

  /// Records what taking `edge` implies about its branch's condition, and about the values
  /// compared.
  void learn(Edge edge) {
    const Operation op = edge.branch();
    const BranchLike* branch = op.interface<BranchLike>();
    if (branch == nullptr || op.own_operands().empty()) return;
    const Value selector = op.operand(0);
    const std::optional<Compared> test = comparison_in(selector.defining_op());
    if (!test && selector.has_one_use()) return;
    const Value constant =
        folder_.build([&](Builder& builder) { return branch->implied(op, edge.index(), builder); });
    if (!constant) return;
    add({selector, constant});
    const std::optional<std::int64_t> truth = integer_value(constant);
    if (!test || !truth) return;
    const bool holds = *truth != 0;
    const Compared orders{test->less == holds, test->equal == holds, test->greater == holds,
                          test->is_unsigned};
    const Value lhs = selector.defining_op().operand(0), rhs = selector.defining_op().operand(1);
    learn_order(lhs, rhs, orders);
    learn_order(rhs, lhs, {orders.greater, orders.equal, orders.less, orders.is_unsigned});
  }

  void learn_order(Value value, Value other, Compared orders) {
    const IntegerRange old = range_of(value), bound = range_of(other);
    IntegerRange range = old;
    // An unsigned comparison narrows the signed range only where the two orders agree: from 0 up to
    // a bound that is not negative.
    if (!orders.is_unsigned || (bound.low >= 0 && (!orders.greater || old.low >= 0))) {
      if (orders.is_unsigned) range.low = std::max<std::int64_t>(range.low, 0);
      if (!orders.greater) range.high = std::min(range.high, bound.high);
      if (!orders.less) range.low = std::max(range.low, bound.low);
      const bool is_strict = !orders.equal && range.low < range.high;
      if (is_strict && range.high == bound.high && (!orders.greater || bound.is_single())) {
        --range.high;
      } else if (is_strict && range.low == bound.low && (!orders.less || bound.is_single())) {
        ++range.low;
      }
    }
    const bool is_constant_now = !orders.less && !orders.greater && is_constant(other);
    add({value, is_constant_now ? other : Value(), other, orders,
         range.low <= range.high ? range : old});
  }

  IntegerRange range_of(Value value, int depth = 2) const {
    if (const auto constant = integer_value(value)) return {*constant, *constant};
    const Fact* fact = latest(value);
    if (fact != nullptr && fact->other) return fact->range;
    const IntegerRange* solved = ranges_ != nullptr ? ranges_->state(value) : nullptr;
    const IntegerRange known = solved != nullptr ? *solved : IntegerRange::of(value.type());
    const Operation op = value.defining_op();
    const RangeRule* rule =
        op && depth > 0 && op.num_operands() <= 3 ? op.interface<RangeRule>() : nullptr;
    if (rule == nullptr) return known;
    std::array<IntegerRange, 3> operands;
    for (std::size_t i = 0; i < op.num_operands(); ++i)
      operands[i] = range_of(op.operand(i), depth - 1);
    const IntegerRange derived = rule->range(op, {operands.data(), op.num_operands()});
    return known.contains(derived) ? derived : known;
  }

  /// Returns the orders that `lhs` and `rhs` can be in, given their ranges and the recent facts.
  Compared possible(Value lhs, Value rhs, bool is_unsigned) const {
    Compared orders = possible_orders(range_of(lhs), range_of(rhs), is_unsigned);
    const Fact* fact = latest(lhs);
    for (int i = 0; fact != nullptr && i < most_facts_read; ++i) {
      if (fact->other && is_same_value(fact->other, rhs)) {
        const Compared& known = fact->orders;
        const bool is_comparable = known.is_unsigned == is_unsigned;
        orders.equal &= known.equal;
        orders.less &= is_comparable ? known.less : known.less || known.greater;
        orders.greater &= is_comparable ? known.greater : known.less || known.greater;
      }
      fact = fact->previous != 0 ? &facts_[fact->previous - 1] : nullptr;
    }
    return orders;
  }

  void fold(Operation op) {
    if (const std::optional<Compared> test = comparison_in(op)) {
      if (const auto truth =
              decide(*test, possible(op.operand(0), op.operand(1), test->is_unsigned))) {
        Builder builder = Builder::before(op);
        if (const Value result =
                op.interface<Comparison>()->create_result(builder, op.result().type(), *truth)) {
          op.replace_with(result);
          ++folded_;
          return;
        }
      }
    }
    // Successor operands are left alone: a constant there would only hide that the value is
    // unchanged.
    const std::size_t count = op.own_operands().size();
    for (std::size_t i = 0; i < count; ++i) {
      const Fact* fact = latest(op.operand(i));
      if (fact == nullptr || !fact->constant) continue;
      Builder builder = Builder::before(op);
      op.set_operand(i, ConstantFolder::materialize(fact->constant, builder));
      ++folded_;
    }
  }

  ConstantFolder& folder_;
  const ForwardDataflow<RangeAnalysis>* ranges_;
  std::vector<Fact> facts_;
  SideTable<Value, std::uint32_t> latest_;
  std::size_t folded_ = 0;
};

}  // namespace detail

/// Replaces the comparisons and operands inside `root` that ranges or dominating branches decide by
/// constants. Returns their number.
inline std::size_t fold_comparisons(Operation root) {
  const ForwardDataflow<RangeAnalysis> ranges(root);
  ConstantFolder folder(root);
  detail::ConditionFolder conditions(folder, &ranges);
  std::size_t folded = 0;
  detail::for_each_region(root, [&](Region region) {
    if (detail::has_control_flow(region.parent_op()))
      folded += conditions.run(DominatorTree(region));
  });
  return folded;
}

/// `fold_comparisons` as the pass `fold-comparisons`.
struct FoldComparisons : detail::CountingPass {
  FoldComparisons() : CountingPass("fold-comparisons", 2, "folded", fold_comparisons) {}
};

}  // namespace graft
