// The base classes of passes over the SSA IR, and of instrumentations.
//
//   struct Hoist : Pass {
//     Hoist() : Pass("hoist") {}
//     bool can_apply_on(Operation op) const override { return op.is<func::Func>(); }
//     LogicalResult run(Operation op, PassState& state) const override { ... }
//   };
#pragma once

#include <graft/ir/analysis.hpp>
#include <graft/rewrite/options.hpp>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

namespace graft {

namespace detail {
class PassRunner;
}  // namespace detail

/// Gives a pass its analyses, statistics and driver options while it runs on one op.
class PassState {
 public:
  /// Returns an analysis of the op that the pass runs on. See AnalysisCache.
  template <class A>
  A& analysis() {
    return analyses_->get<A>();
  }
  /// Keeps these analyses although the pass edits. A pass that makes no edit keeps all.
  template <class... Analyses>
  void preserve() {
    (preserved_.push_back(&typeid(Analyses)), ...);
  }

  /// Adds to one of the pass's statistics. `name` must outlive the run, as a literal does.
  void count(std::string_view name, std::uint64_t amount = 1) {
    if (!counting_) return;
    for (auto& [known, total] : counts_) {
      if (known != name) continue;
      total += amount;
      return;
    }
    counts_.emplace_back(name, amount);
  }

  /// Returns the options with which a driver shares the manager's analyses and monitor.
  RewriteOptions rewrite_options() const { return {monitor_, analyses_}; }

 private:
  friend class detail::PassRunner;
  PassState(AnalysisCache& analyses, RewriteMonitor* monitor, bool counting)
      : analyses_(&analyses), monitor_(monitor), counting_(counting) {}

  AnalysisCache* analyses_;
  RewriteMonitor* monitor_;
  bool counting_;
  std::vector<const std::type_info*> preserved_;
  std::vector<std::pair<std::string_view, std::uint64_t>> counts_;
};

/// The base of all passes over the SSA IR. Errors, statistics and IR dumps show its name.
class Pass {
 public:
  /// A manager whose optimisation level is below `level` skips the pass.
  explicit Pass(std::string name, int level = 0) : name_(std::move(name)), level_(level) {}
  Pass(const Pass&) = default;
  Pass(Pass&&) = default;
  virtual ~Pass() = default;

  const std::string& name() const { return name_; }
  int level() const { return level_; }

  /// Whether the pass can run on an op. If it can on the op that the manager runs on, it runs on
  /// that alone. Otherwise it runs on each op inside that has regions and is accepted, at any
  /// depth, innermost first.
  virtual bool can_apply_on(Operation) const { return true; }

  /// Runs the pass. It may change `op` and what is inside it, and must not erase it. It must report
  /// an error before it returns failure. It is const because threads may share the pass.
  virtual LogicalResult run(Operation op, PassState& state) const = 0;

 private:
  std::string name_;
  int level_;
};

/// What an instrumentation is told after a pass.
struct PassEvent {
  const Pass& pass;
  Operation op;
  bool changed;
  bool failed;  ///< The pass failed, or left the IR invalid.
  double seconds;
  std::span<const std::pair<std::string_view, std::uint64_t>> counts;
};

/// Watches the passes of a manager. Calls come one at a time.
class PassInstrumentation {
 public:
  virtual ~PassInstrumentation() = default;

  virtual void before_pass(const Pass&, Operation) {}
  virtual void after_pass(const PassEvent&) {}
  /// Unless this is false, the manager uses one thread, so that calls come in program order.
  virtual bool needs_order() const { return true; }
};

}  // namespace graft
