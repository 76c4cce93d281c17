// The greedy driver, which rewrites to a fixed point, and the single-walk driver.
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

  /// Starts from `seeds` in one sweep, or if that is null from all ops.
  [[gnu::noinline]] FailureOr<std::uint64_t> run(const std::span<const Operation>* seeds) {
    for (std::uint32_t sweep = 1;; ++sweep) {
      worklist_.refill(config_.top_down, [&] { fill(seeds, sweep == 1); });
      const std::uint64_t edits = lane_.edits;
      if (!drain()) return failure();
      if (lane_.edits == edits || sweep == config_.max_sweeps || seeds != nullptr ||
          out_of_rewrites()) {
        return rewrites();
      }
    }
  }

 private:
  // Whatever makes an op that is passed over here worth a visit is an edit, which queues it.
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
      // Ops mostly lie in order, and the walk would otherwise wait for each link.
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
    } else {
      config_.top_down ? root_.walk_preorder(offer) : root_.walk(offer);
    }
    fill_tank(ops);
  }

  [[gnu::noinline]] void admit_strictly(Operation op, bool first) {
    if (first && op != root_) allowed_[op] = true;
    if (allowed_.contains(op)) worklist_.push(op);
  }

  bool drain() {
    while (const Operation op = worklist_.pop()) {
      if (out_of_rewrites()) [[unlikely]]
        return true;
      focus(op);
      if (is_dead(op)) {
        op.erase();
        continue;
      }
      current_ = op;
      Outcome outcome = config_.fold ? try_fold(op) : Outcome::unchanged;
      if (outcome == Outcome::unchanged && may_match(op)) outcome = try_patterns(op);
      if (outcome == Outcome::failed) return false;
      if (outcome == Outcome::changed && current_) revisit(op);
    }
    return true;
  }

  [[gnu::always_inline]] void revisit(Operation op) {
    if (is_inside_root(op) && (!strict_ || is_allowed(op))) worklist_.push(op);
  }
  [[gnu::noinline]] bool is_allowed(Operation op) const { return allowed_.contains(op); }

  void op_inserted(Operation op) override {
    if (config_.strictness == Strictness::existing_and_new_ops) allowed_[op] = true;
    revisit(op);
  }
  void op_modified(Operation op) override { revisit(op); }

  void value_replaced(const Replacement& replacement) override {
    if (replacement.all_uses) {
      for (const Use use : replacement.from.uses()) revisit(use.user());
    }
    const Operation definition = replacement.from.defining_op();
    if (definition && definition != current_) revisit(definition);
  }

  // An operand's op may now be dead, or have the one use that a pattern asks for.
  void op_erased(Operation op) override {
    for (const Value operand : op.operands()) {
      const Operation definition = operand.defining_op();
      if (definition && has_few_other_uses(operand, op) &&
          !definition.impl()->has(OpData::doomed)) {
        revisit(definition);
      }
    }
    forget(op);
    if (op == current_) current_ = {};
    if (strict_) allowed_.erase(op);
  }

  [[gnu::always_inline]] static bool has_few_other_uses(Value value, Operation op) {
    int others = 0, seen = 0;
    for (Use use(value.impl()->first_use.get()); use && ++seen <= 8; use = use.next()) {
      if (use.user() != op && ++others == 2) return false;
    }
    return true;
  }

  GreedyRewriteConfig config_;
  bool strict_;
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

/// Folds, rewrites and erases dead ops inside `root` until nothing applies. Gives the number of
/// rewrites and folds.
inline FailureOr<std::uint64_t> apply_greedily(Operation root, const PatternSet& patterns,
                                               const GreedyRewriteConfig& config = {},
                                               const RewriteOptions& options = {}) {
  return detail::GreedyDriver(root, patterns, config, options).run(nullptr);
}

/// Likewise, but starts from just `ops`, which are inside `root`, and makes one sweep.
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
