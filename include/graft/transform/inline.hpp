// Inlining, for any op with the `CallLike` interface. This file chooses the calls, and
// inline_call.hpp copies the bodies.
//
//   func private @square(%x) { return muli %x, %x }
//   %y = call @square(%a)                              =>   %y = muli %a, %a
#pragma once

#include <graft/transform/inline_call.hpp>
#include <graft/transform/symbol_dce.hpp>

namespace graft {

/// The inliner's limits. The fields are also the options of `inline` in a textual pipeline.
struct InlineOptions {
  /// A callee is not inlined if it has more ops than this, once its own calls are inlined.
  std::uint64_t max_ops = 1000;
  /// How many ops inlining may add to one function. A call costs its callee's ops, less a bonus for
  /// the call itself and for each constant argument. The only call of a private callee is free.
  std::uint64_t max_growth = 100'000;
  /// How many times a small recursive function is inlined into itself.
  std::uint32_t recursion = 0;
  GRAFT_FIELDS(InlineOptions, max_ops, max_growth, recursion);
};

namespace detail {

/// Works from the leaves of the call graph up, so that each body is copied in its final form.
class Inliner {
 public:
  Inliner(Operation root, const InlineOptions& options) : root_(root), options_(options) {}

  [[gnu::noinline]] std::size_t run() {
    const std::vector<Call> calls = calls_in(root_);
    for (const Call& call : calls) ++callees_[call.callee].calls;
    for (const Call& call : calls) visit(call.callee);
    inline_all(calls_in(root_));
    erase_unmentioned();
    return inlined_;
  }

 private:
  struct Call {
    Operation op, callee;
  };
  struct Growth {
    std::uint64_t ops = 0, stack = 0;
  };
  // An inlined callee's stack arrays last as long as the caller's frame. At most this many elements
  // may move into one frame, and none into the frame of a caller that may recurse.
  static constexpr std::uint64_t most_stack = 4096;

  struct Callee {
    bool seen = false, finished = false, recursive = false, inlined = false;
    bool may_recurse = false;  // It is on a cycle of calls, or leads to one.
    std::size_t ops = 0, calls = 0, stack = 0;
    std::optional<CalleeSummary> summary;
  };

  // Lists the calls inside `owner`. It skips finished callees, whose remaining calls are to stay.
  std::vector<Call> calls_in(Operation owner) {
    std::vector<Call> calls;
    owner.walk_preorder([&](Operation op) {
      if (const Callee* known = callees_.find(op); known != nullptr && known->finished)
        return WalkResult::skip;
      if (const CallLike* call = op.interface<CallLike>()) {
        if (const Operation callee = symbols_.lookup(op, call->callee(op)))
          calls.push_back({op, callee});
      }
      return WalkResult::advance;
    });
    return calls;
  }

  /// Visits the call graph depth-first from `start`, and inlines into each function after its
  /// callees.
  void visit(Operation start) {
    struct Step {
      Operation function;
      std::vector<Call> calls;
      std::size_t next = 0;
    };
    std::vector<Step> path;
    const auto enter = [&](Operation function) {
      Callee& state = callees_[function];
      state.recursive |= state.seen && !state.finished;
      if (!std::exchange(state.seen, true) && root_.contains(function))
        path.push_back({function, calls_in(function)});
    };
    for (enter(start); !path.empty();) {
      Step& step = path.back();
      if (step.next < step.calls.size()) {
        enter(step.calls[step.next++].callee);
        continue;
      }
      const bool may_recurse = std::ranges::any_of(step.calls, [&](const Call& call) {
        const Callee& callee = callees_[call.callee];
        return !callee.finished || callee.may_recurse;
      });
      callees_[step.function].may_recurse = may_recurse;
      inline_all(calls_in(step.function));
      if (callees_[step.function].recursive) unroll_recursion(step.function);
      Callee& state = callees_[step.function];
      state.ops = count_ops(step.function);
      state.stack = count_stack(step.function);
      state.finished = true;
      order_.push_back(step.function);
      path.pop_back();
    }
  }

  static std::size_t count_ops(Operation function) {
    std::size_t ops = 0;
    function.walk([&](Operation) { ++ops; });
    return ops;
  }

  /// Counts the elements of the function's stack arrays. An array of unknown size exceeds the
  /// limit.
  static std::size_t count_stack(Operation function) {
    std::size_t elements = 0;
    function.walk([&](Operation op) {
      const PromotableSlot* slot = op.has(allocates) ? op.interface<PromotableSlot>() : nullptr;
      if (slot != nullptr && !slot->slot_type(op))
        elements += std::min(slot->num_elements(op).value_or(most_stack + 1), most_stack + 1);
    });
    return elements;
  }

  static bool is_forbidden(Operation call, Operation callee) {
    return call.has_attribute("no_inline") || callee.has_attribute("no_inline");
  }

  static std::size_t cost_of(Operation call, Operation callee, const Callee& state) {
    constexpr std::size_t of_call = 10, of_constant = 5;
    if (state.calls == 1 && is_private(callee)) return 0;
    const std::size_t saved =
        of_call + of_constant * std::ranges::count_if(call.operands(), is_constant);
    return state.ops - std::min(state.ops, saved);
  }

  void inline_all(const std::vector<Call>& calls) {
    std::vector<Call> chosen;
    for (const auto& [op, callee] : calls) {
      Callee& state = callees_[callee];
      if (!state.finished || state.recursive || state.ops > options_.max_ops ||
          is_forbidden(op, callee) || !symbols_resolve_alike(op, callee)) {
        continue;
      }
      const Operation caller = callers_.nearest(
          op.parent_op(), [&](Operation each) { return each.has(isolated) || each == root_; });
      const Callee* calling = callees_.find(caller);
      const std::uint64_t stack_limit = calling != nullptr && calling->may_recurse ? 0 : most_stack;
      Growth& growth = growth_[caller];
      const Growth grown{growth.ops + cost_of(op, callee, state), growth.stack + state.stack};
      if (grown.ops > options_.max_growth || grown.stack > stack_limit) continue;
      growth = grown;
      if (!state.summary) state.summary.emplace(callee);
      if (state.summary->is_straight_line()) {
        note(state, state.summary->inline_at(op));
      } else {
        chosen.push_back({op, callee});
      }
    }
    // These calls split their blocks. Going from the last to the first moves each op only once.
    for (; !chosen.empty(); chosen.pop_back()) {
      Callee& state = callees_[chosen.back().callee];
      note(state, state.summary->inline_at(chosen.back().op));
    }
  }
  void note(Callee& state, bool inlined) {
    state.inlined |= inlined;
    inlined_ += inlined ? 1 : 0;
  }

  void unroll_recursion(Operation function) {
    if (options_.recursion == 0 || count_stack(function) > 0) return;
    const std::size_t ops = count_ops(function);
    const Operation original = Builder::after(function).clone(function);
    const CalleeSummary summary(original);
    for (std::uint32_t round = 0; round < options_.recursion; ++round) {
      std::vector<Call> calls = calls_in(function);
      std::erase_if(calls, [&](const Call& call) {
        return call.callee != function || is_forbidden(call.op, function);
      });
      if (calls.empty() || count_ops(function) + calls.size() * ops > options_.max_ops / 4) break;
      for (; !calls.empty(); calls.pop_back())
        inlined_ += summary.inline_at(calls.back().op) ? 1 : 0;
    }
    original.erase();
  }

  // Whether the symbols in the callee's body resolve to the same ops at the call. They might not if
  // the call is in another symbol table.
  bool symbols_resolve_alike(Operation call, Operation callee) {
    const Operation table = symbols_.nearest_table(call);
    if (table == callee.parent_op()) return true;
    bool kept = true;
    const auto compare = [&](std::string_view name) {
      kept &= symbols_.lookup(table, name) == symbols_.lookup(callee, name);
    };
    MentionFinder finder(call.context(), compare);
    find_mentions(callee, finder);
    return kept;
  }

  /// Erases the private callees that were inlined, and that nothing refers to any more.
  void erase_unmentioned() {
    if (inlined_ == 0 || may_be_named_from_outside(root_)) return;
    std::unordered_map<std::string, std::int64_t> mentions;
    int step = 1;
    const auto count = [&](std::string_view name) { mentions[std::string(name)] += step; };
    MentionFinder finder(root_.context(), count);
    find_mentions(root_, finder);
    find_mentions_in_file(root_, finder);
    step = -1;
    for (auto function = order_.rbegin(); function != order_.rend(); ++function) {
      if (!callees_[*function].inlined || *function == root_ || !is_private(*function) ||
          function->is_used() || mentions[std::string(symbol_name(*function))] > 0) {
        continue;
      }
      find_mentions(*function, finder);
      function->walk([&](Operation inner) { callees_.erase(inner); });
      function->erase();
    }
  }

  Operation root_;
  InlineOptions options_;
  SymbolTables symbols_;
  SideTable<Operation, Callee> callees_;
  AncestorCache callers_;
  SideTable<Operation, Growth> growth_;
  std::vector<Operation> order_;
  std::size_t inlined_ = 0;
};

}  // namespace detail

/// The pass `inline`: inlines the calls inside a symbol table, such as a module. It leaves calls
/// that close a cycle, have `no_inline`, cost too much, or that `inline_call` declines. It erases a
/// private callee that nothing refers to any more.
class Inline : public Pass {
 public:
  explicit Inline(InlineOptions options = {}) : Pass("inline", 2), options_(options) {}
  bool can_apply_on(Operation op) const override { return op.has(symbol_table); }
  LogicalResult run(Operation op, PassState& state) const override {
    state.count("inlined", detail::Inliner(op, options_).run());
    return success();
  }

 private:
  InlineOptions options_;
};

}  // namespace graft
