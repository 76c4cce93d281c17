// The base class of all rewrite drivers. It tries the patterns on one op, counts the rewrites
// against the fuel, and reports to the monitor.
#pragma once

#include <algorithm>
#include <graft/rewrite/cycles.hpp>
#include <graft/rewrite/monitor.hpp>
#include <graft/rewrite/options.hpp>
#include <graft/rewrite/pattern_set.hpp>
#include <graft/rewrite/worklist.hpp>
#include <vector>

namespace graft {

namespace detail {

class Applier : public Listener {
 public:
  enum class Outcome : std::uint8_t { unchanged, changed, failed };

  [[gnu::noinline]] Applier(Operation root, const PatternSet& patterns,
                            const RewriteOptions& options, TypeBridge* types = nullptr)
      : root_(root),
        lane_(lane_of(root.impl())),
        worklist_(lane_),
        index_(patterns.impl()),
        monitor_(options.monitor),
        own_analyses_(root),
        rewriter_(options.analyses != nullptr ? *options.analyses : own_analyses_),
        fuel_(options.fuel),
        scope_(root.context(), *this) {
    rewriter_.types_ = types;
    if (monitor_ == nullptr) return;
    rewriter_.explaining_ = monitor_->explain;
    for (const std::string_view name : patterns.names()) monitor_->record(name, 0);
  }

  void op_erased(Operation op) override { forget(op); }

 protected:
  /// Queues every op inside the root, in preorder or postorder.
  [[gnu::flatten]] void queue_all(bool preorder) {
    erase_unreachable_cycles(root_);
    std::size_t ops = 0;
    worklist_.refill(true, [&] {
      const auto push = [&](Operation op) {
        if (op != root_) worklist_.push_if(true, op);
        ++ops;
      };
      if (preorder) {
        root_.walk_preorder(push);
      } else {
        root_.walk(push);
      }
    });
    set_default_fuel(ops - 1);
  }
  /// Sets the fuel from the number of ops, unless the options gave one.
  void set_default_fuel(std::size_t ops) {
    if (fuel_ == 0) fuel_ = 1'000'000 + 50 * ops;
  }
  std::uint64_t rewrites() const { return rewrites_; }
  bool out_of_rewrites() const {
    return monitor_ != nullptr && monitor_->max_rewrites &&
           monitor_->rewrites() >= *monitor_->max_rewrites;
  }

  /// Takes an op that is being erased off the worklist, and moves the insertion point past it.
  [[gnu::always_inline]] void forget(Operation op) {
    worklist_.remove(op);
    if (rewriter_.insertion_point().next == op)
      rewriter_.set_insertion_point(InsertionPoint::after(op));
  }

  /// Whether `op`, which a pattern has edited, is inside the root, so that the driver may visit it.
  [[gnu::always_inline]] bool is_inside_root(Operation op) {
    return op.impl()->block.offset == current_block_ || is_deep_inside_root(op);
  }

  /// Records the block of the op being visited, for the fast path of `is_inside_root`.
  [[gnu::always_inline]] void focus(Operation op) { current_block_ = op.impl()->block.offset; }

  [[gnu::always_inline]] bool may_match(Operation op) const {
    return rewriter_.explaining_ || index_.may_match(op);
  }

  Outcome try_patterns(Operation op) {
    for (const PatternRun& run : index_.runs(op)) {
      if (run.guard.defining_op != 0 && !passes(run.guard, op) && !rewriter_.explaining_) continue;
      if (const Outcome outcome = try_run(run, op); outcome != Outcome::unchanged) return outcome;
    }
    return Outcome::unchanged;
  }

  [[gnu::always_inline]] Outcome try_fold(Operation op) {
    if (!op.impl()->info->folds) return Outcome::unchanged;
    static constexpr RunnablePattern folder{{"fold", 1, 0, nullptr, fold}, nullptr};
    return attempt(folder, op);
  }

  Operation root_;
  Lane& lane_;
  Worklist worklist_;
  AncestorCache roots_;  // For `is_inside_root`. A driver that calls it must update this cache.

 private:
  /// The patterns of this many last rewrites are named when the fuel runs out.
  static constexpr std::uint64_t remembered_rewrites = 1000;

  static LogicalResult fold(const void*, Operation op, PatternRewriter& rewriter) {
    const Value value = op.impl()->info->descriptor->fold(op, op.operands(), rewriter);
    if (!value) return rewriter.decline(std::string_view("nothing folds"));
    return value == op.result() ? success() : rewriter.replace(op, value);
  }

  [[gnu::noinline]] bool is_deep_inside_root(Operation op) {
    if (op == root_) return false;
    if (!root_.block() && root_.context().impl().programs == 1) return true;
    return static_cast<bool>(roots_.nearest(op, [&](Operation each) { return each == root_; }));
  }

  [[gnu::always_inline]] static bool comes_from(Value value, std::uint64_t id) {
    const Operation definition = value.defining_op();
    return definition && definition.impl()->info->id == id;
  }
  [[gnu::always_inline]] static bool passes(const Guard& guard, Operation op) {
    if (guard.defining_op == Guard::same_operands) return operand_at(op, 0) == operand_at(op, 1);
    return comes_from(operand_at(op, guard.operand), guard.defining_op) ||
           (guard.either_operand &&
            comes_from(operand_at(op, guard.operand ^ 1), guard.defining_op));
  }

  /// Tries the patterns of one run. If they need a literal, skips those whose key is another.
  [[gnu::always_inline]] Outcome try_run(const PatternRun& run, Operation op) {
    const bool keyed = run.guard.has_key && !rewriter_.explaining_;
    std::int64_t keys[2]{};
    if (keyed) {
      int found = 0;
      for (std::uint32_t flip = 0; flip <= (run.guard.either_operand ? 1U : 0U); ++flip) {
        std::int64_t& key = keys[found];
        found += run.read_key(operand_at(op, run.guard.operand ^ flip), key) &&
                 key >= run.lowest_key && key <= run.highest_key;
      }
      if (found == 0) return Outcome::unchanged;
      if (found == 1) keys[1] = keys[0];
    }
    for (std::uint32_t i = run.begin; i < run.end; ++i) {
      const RunnablePattern& pattern = index_.pattern(i);
      if (keyed && pattern.key != keys[0] && pattern.key != keys[1]) continue;
      if (pattern.accepts != nullptr && !pattern.accepts(op)) continue;
      if (const Outcome outcome = attempt(pattern, op); outcome != Outcome::unchanged)
        return outcome;
    }
    return Outcome::unchanged;
  }

  // Applies one pattern. The outcome depends on whether it edited the IR, not on what it returned.
  [[gnu::always_inline]] Outcome attempt(const RunnablePattern& pattern, Operation op) {
    const std::uint64_t edits = lane_.edits;
    const Location location = op.location();
    const OpInfo* info = &*op.impl()->info;
    rewriter_.set_insertion_point({Block(&*op.impl()->block), op});
    rewriter_.set_location(location);
    const LogicalResult result = pattern.apply(pattern.object, op, rewriter_);
    const bool edited = lane_.edits != edits;
    if (monitor_ == nullptr && !rewriter_.failed_) [[likely]] {
      if (!edited) return Outcome::unchanged;
      if (succeeded(result) && rewrites_ + remembered_rewrites < fuel_) [[likely]] {
        ++rewrites_;
        return Outcome::changed;
      }
    }
    return conclude(pattern.name, info->name, location, edited, result);
  }

  /// The slow path of `attempt`: reports errors and remarks, updates the monitor and checks the
  /// fuel.
  [[gnu::noinline, gnu::cold]] Outcome conclude(std::string_view pattern, std::string_view op,
                                                Location location, bool edited,
                                                LogicalResult result) {
    const auto say = [&](Severity severity, std::string_view what, std::string_view detail = {}) {
      root_.context().report(
          {severity, location,
           concat('\'', pattern, "' ", what, " '", op, '\'', detail.empty() ? "" : ": ", detail)});
    };
    const std::string reason = std::exchange(rewriter_.reason_, {});
    if (rewriter_.failed_) {
      say(Severity::error, "failed on");
      return Outcome::failed;
    }
    if (edited && failed(result)) {
      say(Severity::error, "edited the IR and then declined");
      return Outcome::failed;
    }
    if (!edited) {
      if (rewriter_.explaining_) {
        say(Severity::remark, "does not apply to",
            succeeded(result) ? "it made no edit"
            : reason.empty()  ? "no reason given"
                              : std::string_view(reason));
      }
      return Outcome::unchanged;
    }
    if (monitor_ != nullptr) {
      monitor_->record(pattern, 1);
      if (out_of_rewrites()) {
        say(Severity::remark, "was the last rewrite allowed, on");
      } else if (monitor_->explain) {
        say(Severity::remark, "rewrites");
      }
    }
    if (++rewrites_ + remembered_rewrites > fuel_ &&
        std::find(recent_.begin(), recent_.end(), pattern) == recent_.end()) {
      recent_.push_back(pattern);
    }
    if (rewrites_ <= fuel_) return Outcome::changed;
    (void)root_.context().error(
        location, "rewriting does not converge; after ", fuel_,
        " rewrites these patterns still fire: ", TextWriter().list(recent_).view());
    return Outcome::failed;
  }

  const PatternIndex& index_;
  RewriteMonitor* monitor_;
  AnalysisCache own_analyses_;
  PatternRewriter rewriter_;
  std::uint64_t fuel_, rewrites_ = 0;
  std::uint32_t current_block_ = ~0U;
  std::vector<std::string_view> recent_;
  ListenerScope scope_;
};

}  // namespace detail
}  // namespace graft
