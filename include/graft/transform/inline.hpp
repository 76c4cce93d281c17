// Inlining, for any op with the CallLike interface.
#pragma once

#include <graft/ir.hpp>
#include <graft/pass/pass.hpp>
#include <unordered_map>

namespace graft {

/// The fields are also the options of `inline` in a textual pipeline.
struct InlineOptions {
  /// A callee that has more ops, once its own calls are inlined, stays a call.
  std::uint64_t max_ops = 1000;
  GRAFT_FIELDS(InlineOptions, max_ops);
};

/// Puts a copy of `callee`'s body in the place of `call`. It declines, with no edit, unless the
/// body is one block whose arguments and terminator have the types of the call's operands and
/// results, and the call does not take its own result.
[[gnu::noinline]] inline bool inline_call(Operation call, Operation callee) {
  if (callee.num_regions() == 0 || !callee.region().has_one_block() || callee.contains(call))
    return false;
  const Block body = callee.region().front();
  const Operation end = body.terminator();
  if (!end || body.arguments().types() != call.operands().types() ||
      end.operands().types() != call.results().types()) {
    return false;
  }
  for (const Value operand : call.operands()) {
    if (operand.defining_op() == call) return false;
  }
  ValueMap map;
  map.map(body.arguments(), call.operands());
  Builder builder = Builder::before(call);
  for (Operation op = body.front(); op != end; op = op.next()) builder.clone(op, map);
  std::vector<Value> results = end.operands().to_vector();
  for (Value& result : results) result = map.lookup(result);
  call.replace_with(results);
  return true;
}

namespace detail {

/// Each name that follows an `@` in an attribute inside `root`, with how often.
[[gnu::noinline]] inline void count_mentions(Operation root, int step,
                                             std::unordered_map<std::string, int>& mentions) {
  TextWriter text;
  root.walk([&](Operation op) {
    text.clear();
    text.result_type = {};
    for (const ExtraAttribute& extra : extra_attributes(op)) text << extra.text << ' ';
    for (const FieldInfo& field :
         op.is_registered() ? op.impl()->info->descriptor->fields : std::span<const FieldInfo>()) {
      if (field.attribute == nullptr || field.attribute->is_buffer) continue;
      field.attribute->print(text, op.impl()->attributes() + field.position);
      text << ' ';
    }
    for (std::size_t at = 0; (at = text.view().find('@', at)) != std::string_view::npos;) {
      if (const FailureOr<std::string> name =
              TextReader(op.context(), text.view().substr(++at)).name())
        mentions[*name] += step;
    }
  });
}

inline bool is_private(Operation symbol) {
  for (const FieldInfo& field : symbol.is_registered() ? symbol.impl()->info->descriptor->fields
                                                       : std::span<const FieldInfo>()) {
    if (field.attribute == nullptr || field.name != "sym_visibility") continue;
    TextWriter text;
    field.attribute->print(text, symbol.impl()->attributes() + field.position);
    return text.view() == "\"private\"";
  }
  return false;
}

/// Works from the leaves of the call graph up, so that each body is copied in its final form.
class Inliner {
 public:
  Inliner(Operation root, const InlineOptions& options) : root_(root), options_(options) {}

  [[gnu::noinline]] std::size_t run() {
    for (const Call& call : calls_in(root_)) visit(call.callee);
    inline_all(calls_in(root_));
    erase_unmentioned();
    return inlined_;
  }

 private:
  struct Call {
    Operation op, callee;
  };
  struct Callee {
    bool seen = false, finished = false, recursive = false, inlined = false;
    std::size_t ops = 0;
  };

  // Not those inside a callee that is done, whose remaining calls are to stay.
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
      inline_all(calls_in(step.function));
      Callee& state = callees_[step.function];
      step.function.walk([&](Operation) { ++state.ops; });
      state.finished = true;
      order_.push_back(step.function);
      path.pop_back();
    }
  }

  void inline_all(const std::vector<Call>& calls) {
    for (const auto& [op, callee] : calls) {
      Callee& state = callees_[callee];
      if (!state.finished || state.recursive || state.ops > options_.max_ops ||
          op.has_attribute("no_inline") || callee.has_attribute("no_inline") ||
          !inline_call(op, callee)) {
        continue;
      }
      state.inlined = true;
      ++inlined_;
    }
  }

  void erase_unmentioned() {
    if (inlined_ == 0) return;
    std::unordered_map<std::string, int> mentions;
    count_mentions(root_, 1, mentions);
    for (auto function = order_.rbegin(); function != order_.rend(); ++function) {
      if (!callees_[*function].inlined || *function == root_ || !is_private(*function) ||
          mentions[std::string(symbol_name(*function))] > 0) {
        continue;
      }
      count_mentions(*function, -1, mentions);
      function->erase();
    }
  }

  Operation root_;
  InlineOptions options_;
  SymbolTables symbols_;
  SideTable<Operation, Callee> callees_;
  std::vector<Operation> order_;
  std::size_t inlined_ = 0;
};

}  // namespace detail

/// Inlines the calls inside a symbol table, such as a module. It leaves those
/// that close a cycle, that have `no_inline`, and whose callee has several blocks. A private callee
/// that nothing mentions any more is erased.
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
