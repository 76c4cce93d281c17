// Runs passes, and handles verification, analyses, instrumentation and threads between them.
//
//   PassManager manager;
//   manager.nest<func::Func>().add(Canonicalize(rules)).add(Cse());
//   if (failed(manager.run(program))) ...
#pragma once

#include <chrono>
#include <functional>
#include <graft/ir/verifier.hpp>
#include <graft/pass/parallel.hpp>
#include <graft/pass/pipeline.hpp>
#include <graft/rewrite/monitor.hpp>
#include <limits>

namespace graft {

/// The options of a PassManager. They change neither the IR that a pass makes nor the order of
/// diagnostics.
struct PassManagerOptions {
  /// Verifies an op after each pass that edited it.
  bool verify = true;
  /// Passes of a higher level are skipped.
  int level = std::numeric_limits<int>::max();
  std::size_t threads = 1;
  RewriteMonitor* monitor = nullptr;
};

namespace detail {

using ReplacementHook = std::function<void(const Replacement&)>;
using Instrumentations = std::vector<std::shared_ptr<PassInstrumentation>>;

/// One run of a manager.
class PassRunner final : Listener {
 public:
  PassRunner(const PassManagerOptions& options, const Instrumentations& instrumentations,
             const std::vector<ReplacementHook>& hooks)
      : options_(options), instrumentations_(instrumentations), hooks_(hooks) {
    bool ordered = options.monitor != nullptr && options.monitor->max_rewrites;
    for (const auto& each : instrumentations) ordered |= each->needs_order();
    if (ordered) options_.threads = 1;
  }

  [[gnu::noinline]] LogicalResult run(const PassPipeline& pipeline, Operation root) {
    std::optional<ListenerScope> scope;
    if (!hooks_.empty()) scope.emplace(root.context(), static_cast<Listener&>(*this));
    root_ = root;
    Anchor anchor(root);
    return success(run_steps(pipeline.steps_, anchor));
  }

 private:
  using Step = PassPipeline::Step;

  // An op that passes run on, with its analyses. `inner` holds the anchors of the last step that
  // ran inside the op, so that the next can reuse their analyses.
  struct Anchor {
    explicit Anchor(Operation op) : analyses(op) {}
    AnalysisCache analyses;
    std::vector<Anchor> inner;
  };

  // Restores `pass_anchor`, which is set while passes run so that erasing their op is caught.
  struct AnchorGuard {
    Lane& lane;
    OpData* outer;
    ~AnchorGuard() { lane.pass_anchor = outer; }
  };

  void value_replaced(const Replacement& replacement) override {
    for (const ReplacementHook& hook : hooks_) hook(replacement);
  }

  [[gnu::always_inline]] static bool accepts(const Step& step, Operation op) {
    return step.pass ? step.pass->can_apply_on(op) : is_anchor_of(step, op);
  }
  [[gnu::noinline]] static bool is_anchor_of(const Step& step, Operation op) {
    if (step.anchor == PassPipeline::any_function) return op.has(isolated) && !op.has(symbol_table);
    return op.name() == step.anchor;
  }

  bool run_steps(std::span<const Step> steps, Anchor& anchor) {
    const Operation op = anchor.analyses.op();
    Lane& lane = lane_of(op.impl());
    const AnchorGuard guard{lane, std::exchange(lane.pass_anchor, op.impl())};
    PassState state(anchor.analyses, options_.monitor, !instrumentations_.empty());
    for (const Step& step : steps) {
      if (step.pass && step.pass->level() > options_.level) continue;
      const bool done = !accepts(step, op) ? run_inside(step, anchor)
                        : step.pass        ? run_pass(*step.pass, anchor, state, lane)
                                           : run_steps(step.nested->steps_, anchor);
      if (!done) return false;
    }
    return true;
  }

  [[gnu::always_inline]] bool run_pass(const Pass& pass, Anchor& anchor, PassState& state,
                                       Lane& lane) {
    if (!instrumentations_.empty()) [[unlikely]]
      return run_instrumented(pass, anchor, state, lane);
    const std::uint64_t edits = lane.edits;
    const LogicalResult result = pass.run(anchor.analyses.op(), state);
    if (succeeded(result) && lane.edits == edits && state.preserved_.empty()) [[likely]]
      return true;
    return finish(pass, anchor, state, result, lane.edits != edits);
  }

  [[gnu::noinline]] bool run_instrumented(const Pass& pass, Anchor& anchor, PassState& state,
                                          Lane& lane) {
    const Operation op = anchor.analyses.op();
    std::unique_lock lock(mutex_);
    for (const auto& each : instrumentations_) each->before_pass(pass, op);
    lock.unlock();
    const std::uint64_t edits = lane.edits;
    const auto start = std::chrono::steady_clock::now();
    const LogicalResult result = pass.run(op, state);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    const bool changed = lane.edits != edits;
    const bool done = finish(pass, anchor, state, result, changed);
    lock.lock();
    for (const auto& each : instrumentations_) {
      each->after_pass({pass, op, changed, !done, elapsed.count(), state.counts_});
    }
    state.counts_.clear();
    return done;
  }

  /// Invalidates analyses and verifies the op after a pass. Returns false if either the pass or the
  /// verifier failed.
  [[gnu::noinline]] bool finish(const Pass& pass, Anchor& anchor, PassState& state,
                                LogicalResult result, bool changed) {
    const Operation op = anchor.analyses.op();
    if (changed) {
      anchor.analyses.invalidate(state.preserved_);
      anchor.inner.clear();
    }
    state.preserved_.clear();
    if (failed(result)) return blame(op, pass.name(), "failed");
    // Symbol references reach outside an inner op, so they are verified after all inner ops.
    if (changed && options_.verify && failed(Verifier(op == root_).verify(op))) {
      return blame(op, pass.name(), "left the IR invalid");
    }
    return true;
  }

  static bool blame(Operation op, std::string_view pass, std::string_view what) {
    return succeeded(op.context().error(op.location(), "pass '", pass, "' ", what));
  }

  // Returns the ops inside `root` that have regions, in postorder.
  static std::vector<Operation> ops_with_regions(Operation root) {
    std::vector<Operation> found;
    for_each_region(root, [&](Region region) {
      const Operation holder = region.parent_op();
      if (holder != root && region == holder.region()) found.push_back(holder);
    });
    std::reverse(found.begin(), found.end());
    return found;
  }

  /// Runs a step on each op inside the anchor that it accepts, in parallel if they are isolated
  /// siblings.
  [[gnu::noinline]] bool run_inside(const Step& step, Anchor& outer) {
    const Operation root = outer.analyses.op();
    std::vector<Operation> ops;
    bool siblings = true, all_isolated = true;
    for (const Operation op : ops_with_regions(root)) {
      if (!accepts(step, op)) continue;
      ops.push_back(op);
      siblings &= op.parent_op() == ops.front().parent_op();
      all_isolated &= op.has(isolated) && op.num_operands() == 0;
    }
    if (ops.empty()) return true;

    // The previous step's analyses are reused only if it ran on the same sibling ops.
    bool same = siblings && outer.inner.size() == ops.size();
    for (std::size_t i = 0; same && i < ops.size(); ++i)
      same = outer.inner[i].analyses.op() == ops[i];
    if (!same) outer.inner = std::vector<Anchor>(ops.begin(), ops.end());

    Lane& lane = lane_of(root.impl());
    const std::uint64_t edits = lane.edits;
    const auto run_one = [&](std::size_t i) { return run_steps({&step, 1}, outer.inner[i]); };
    const std::size_t threads = std::min(options_.threads, ops.size());
    if (threads > 1 && siblings && all_isolated && !header_of(root.impl()).parallel) {
      if (!run_in_parallel(root.context(), threads, ops.size(), run_one)) return false;
    } else {
      for (std::size_t i = 0; i < ops.size(); ++i) {
        if (!run_one(i)) return false;
      }
    }
    if (!siblings) outer.inner.clear();
    if (lane.edits == edits) return true;
    outer.analyses.invalidate();
    return !options_.verify || root != root_ || succeeded(verify_symbol_uses(root)) ||
           blame(root, step.pass ? step.pass->name() : step.anchor + "(...)",
                 "left the IR invalid");
  }

  static LogicalResult verify_symbol_uses(Operation root) {
    SymbolTables tables;
    return success(root.walk([&](Operation op) {
      const SymbolUser* user = op.interface<SymbolUser>();
      return user == nullptr || succeeded(user->verify_symbols(op, tables)) ? WalkResult::advance
                                                                            : WalkResult::interrupt;
    }) != WalkResult::interrupt);
  }

  PassManagerOptions options_;
  const Instrumentations& instrumentations_;
  const std::vector<ReplacementHook>& hooks_;
  Operation root_;
  std::mutex mutex_;
};

}  // namespace detail

/// A pipeline that can run. Copies share the passes and the instrumentations.
class PassManager : public PassPipeline {
 public:
  PassManager() = default;
  explicit PassManager(PassManagerOptions options) : options(options) {}

  PassManagerOptions options;

  /// Calls `hook` just before each replacement that any pass makes. Several hooks may be added.
  /// They are called one at a time, and must not edit the IR.
  void on_value_replaced(std::function<void(const Replacement&)> hook) {
    hooks_.push_back(std::move(hook));
  }

  /// See instruments.hpp for IR printing, timing, statistics and reproducers.
  void add_instrumentation(std::shared_ptr<PassInstrumentation> instrumentation) {
    instrumentations_.push_back(std::move(instrumentation));
  }

  /// Runs the passes on `op`, and stops at the first that fails. A manager can run any number of
  /// times.
  LogicalResult run(Operation op) const {
    return detail::PassRunner(options, instrumentations_, hooks_).run(*this, op);
  }
  LogicalResult run(Program& program) const { return run(program.module()); }

 private:
  detail::Instrumentations instrumentations_;
  std::vector<detail::ReplacementHook> hooks_;
};

}  // namespace graft
