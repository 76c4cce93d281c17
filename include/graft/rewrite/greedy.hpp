// The single-walk driver, and the greedy driver, which rewrites to a fixed point. With the rules
// `x * 1 => x` and `x + 0 => x`:
//
//   %a = muli %x, 1
//   %b = addi %a, 0    =>    return %x
//   return %b
#pragma once

#include <graft/rewrite/applier.hpp>

namespace graft {

namespace detail {

class GreedyDriver final : Applier {
 public:
  GreedyDriver(Operation root, const PatternSet& patterns, const GreedyRewriteConfig& config,
               const RewriteOptions& options)
      : Applier(root, patterns, options),
        config_(config),
        strict_(config.strictness != Strictness::any_op) {}

  /// Makes one sweep from `seeds`. If that is null, sweeps over all ops until nothing changes.
  [[gnu::noinline]] FailureOr<std::uint64_t> run(const std::span<const Operation>* seeds) {
    may_erase_blocks_ = !strict_ && seeds == nullptr;
    // A run from seeds must not take time proportional to the size of the root.
    if (seeds != nullptr) {
      cycles_.note_unsurveyed();
    } else {
      survey();
    }
    for (std::uint32_t sweep = 1;; ++sweep) {
      dead_.reset();
      worklist_.refill(config_.top_down, [&] { fill(seeds, sweep == 1); });
      const std::uint64_t edits = lane_.edits;
      if (!drain()) return failure();
      if (seeds != nullptr || lane_.edits == edits) return rewrites();
      if (cycles_.is_stale()) survey();
      if (sweep == config_.max_sweeps || out_of_rewrites()) return rewrites();
    }
  }

 private:
  static constexpr std::uint64_t least_survey_interval = 256;

  void survey() {
    cycles_.survey(root_, may_erase_blocks_);
    surveyed_at_ = rewrites();
  }

  // Whether `op` may be dead, fold or match. Skipping the others is safe, since only an edit can
  // change that, and the edit queues the op.
  [[gnu::always_inline]] bool is_worth_a_visit(Operation op) const {
    const bool unused =
        op.num_results() == 1 ? !op.result().is_used() : op.num_results() > 1 || !op.has(writes);
    const bool matches = may_match(op), folds = op.impl()->info->folds;
    return unused | matches | (config_.fold & folds);
  }

  [[gnu::flatten]] void fill(const std::span<const Operation>* seeds, bool first) {
    std::size_t ops = 0;
    const auto offer = [&](Operation op) {
      if (op == root_) return;
      // Ops mostly lie in order in memory, so prefetching saves a cache miss on each link.
      __builtin_prefetch(reinterpret_cast<const char*>(op.impl()) + 1024);
      worklist_.push_if(is_worth_a_visit(op), op);
      ++ops;
    };
    const auto admit = [&](Operation op) {
      admit_strictly(op, first);
      ++ops;
    };
    if (seeds != nullptr) {
      for (const Operation op : *seeds) admit(op);
    } else if (strict_) {
      root_.walk_preorder(admit);
    } else if (config_.top_down && cycles_.has_branches()) {
      fill_in_dominance_order(ops);
    } else if (config_.top_down) {
      root_.walk_preorder(offer);
    } else {
      root_.walk(offer);
    }
    set_default_fuel(ops);
    survey_interval_ = least_survey_interval + ops;
  }

  // Queues definitions before uses. In the other order, a chain of replacements would move the same
  // uses again and again.
  [[gnu::noinline]] void fill_in_dominance_order(std::size_t& ops) {
    walk_in_dominance_order(root_, [&](Operation op) {
      if (op == root_) return;
      worklist_.push_if(is_worth_a_visit(op), op);
      ++ops;
    });
  }

  [[gnu::noinline]] void admit_strictly(Operation op, bool first) {
    if (first && op != root_) allowed_[op] = true;
    if (allowed_.contains(op)) worklist_.push(op);
  }

  /// Visits ops until the worklist is empty. Returns false if a pattern failed.
  bool drain() {
    while (const Operation op = worklist_.pop()) {
      if (out_of_rewrites()) [[unlikely]]
        return true;
      focus(op);
      if (dead_.is_dead(op)) {
        op.erase();
        continue;
      }
      current_ = op;
      if (cycles_.is_active() && !may_rewrite_current()) [[unlikely]]
        continue;
      Outcome outcome = config_.fold ? try_fold(op) : Outcome::unchanged;
      if (outcome == Outcome::unchanged && may_match(op)) outcome = try_patterns(op);
      if (outcome == Outcome::failed) return false;
      if (outcome == Outcome::changed && current_) revisit(op);
    }
    return true;
  }

  // A survey finds the unreachable blocks that the guard's local search misses. Surveys are spaced
  // out so that the total time stays linear.
  [[gnu::noinline]] bool may_rewrite_current() {
    if (cycles_.is_stale() && rewrites() - surveyed_at_ > survey_interval_) survey();
    return current_ && !cycles_.forbids(current_);
  }

  [[gnu::noinline]] void note_rare_erasure(Operation op) {
    note_structural_edit(op);
    cycles_.note_erased(op);
    roots_.forget(op);
  }
  [[gnu::noinline]] void note_structural_edit(Operation op) {
    if (op.num_successors() > 0) cycles_.note_unsurveyed();
    for (const Region region : op.regions()) {
      if (has_several_blocks(region)) return cycles_.note_unsurveyed();
    }
  }

  [[gnu::always_inline]] void revisit(Operation op) {
    if (is_inside_root(op) && (!strict_ || is_allowed(op))) worklist_.push(op);
  }
  [[gnu::noinline]] bool is_allowed(Operation op) const { return allowed_.contains(op); }

  void op_inserted(Operation op) override {
    if (config_.strictness == Strictness::existing_and_new_ops) allowed_[op] = true;
    if (op.impl()->has(OpData::has_regions)) [[unlikely]]
      roots_.moved(op);
    op_modified(op);
  }
  void op_modified(Operation op) override {
    if (op.impl()->has(OpData::has_side)) [[unlikely]]
      note_structural_edit(op);
    revisit(op);
  }

  void value_replaced(const Replacement& replacement) override {
    if (replacement.all_uses) {
      for (const Use use : replacement.from.uses()) revisit(use.user());
    }
    const Operation definition = replacement.from.defining_op();
    if (definition && definition != current_) revisit(definition);
  }

  // An operand's defining op may have become dead, or have the one use that a pattern asks for.
  void op_erased(Operation op) override {
    for (const Value operand : op.operands()) {
      const Operation definition = operand.defining_op();
      if (definition && has_few_other_uses(operand, op) &&
          !definition.impl()->has(OpData::being_erased)) {
        revisit(definition);
      }
    }
    forget(op);
    if (op.impl()->has(OpData::has_side) || cycles_.is_active()) [[unlikely]]
      note_rare_erasure(op);
    if (op == current_) current_ = {};
    if (strict_) allowed_.erase(op);
  }

  /// Whether `value` may have at most one use outside `op`. It looks at no more than 8 uses.
  [[gnu::always_inline]] static bool has_few_other_uses(Value value, Operation op) {
    int others = 0, seen = 0;
    for (Use use(value.impl()->first_use.get()); use && ++seen <= 8; use = use.next()) {
      if (use.user() != op && ++others == 2) return false;
    }
    return true;
  }

  GreedyRewriteConfig config_;
  bool strict_, may_erase_blocks_ = false;
  CycleGuard cycles_;
  std::uint64_t surveyed_at_ = 0, survey_interval_ = 0;  // In rewrites.
  DeadOpFinder dead_;
  Operation current_;  // Null once it is erased.
  SideTable<Operation, bool> allowed_;
};

class WalkDriver final : Applier {
 public:
  using Applier::Applier;

  [[gnu::noinline]] FailureOr<std::uint64_t> run() {
    queue_all(false);
    while (const Operation op = worklist_.pop()) {
      if (out_of_rewrites()) [[unlikely]]
        break;
      if (may_match(op) && try_patterns(op) == Outcome::failed) return failure();
    }
    return rewrites();
  }
};

}  // namespace detail

/// Folds, rewrites, and erases dead ops and unreachable blocks inside `root`, until nothing
/// applies. Returns the number of rewrites and folds.
inline FailureOr<std::uint64_t> apply_greedily(Operation root, const PatternSet& patterns,
                                               const GreedyRewriteConfig& config = {},
                                               const RewriteOptions& options = {}) {
  return detail::GreedyDriver(root, patterns, config, options).run(nullptr);
}

/// Rewrites greedily, but starts from just `ops`, which are inside `root`. It makes one sweep, and
/// erases no block.
inline FailureOr<std::uint64_t> apply_greedily(Operation root, std::span<const Operation> ops,
                                               const PatternSet& patterns,
                                               const GreedyRewriteConfig& config = {},
                                               const RewriteOptions& options = {}) {
  return detail::GreedyDriver(root, patterns, config, options).run(&ops);
}

/// Applies at most one pattern to each op inside `root`, in postorder. It does not fold, erase dead
/// ops or visit new ones.
inline FailureOr<std::uint64_t> apply_once(Operation root, const PatternSet& patterns,
                                           const RewriteOptions& options = {}) {
  return detail::WalkDriver(root, patterns, options).run();
}

}  // namespace graft
