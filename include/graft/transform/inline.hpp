// Inlining, for any op with the CallLike interface.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/unreachable.hpp>
#include <graft/pass/pass.hpp>
#include <graft/text/forms.hpp>
#include <unordered_map>

namespace graft {

/// The fields are also the options of `inline` in a textual pipeline.
struct InlineOptions {
  /// A callee that has more ops, once its own calls are inlined, stays a call.
  std::uint64_t max_ops = 1000;
  GRAFT_FIELDS(InlineOptions, max_ops);
};

namespace detail {

/// Whether a copy of `body` would mean something else in another function: it holds a second
/// return, or a use that comes before its definition.
inline bool is_tied_to_function(Block body) {
  if (is_graph(body.region()) && has_forward_use(body)) return true;
  const Operation function = body.parent_op();
  return body.impl()->held_regions != 0 && function.walk_preorder([&](Operation op) {
    if (op.has(return_like) && op != body.back()) return WalkResult::interrupt;
    return op != function && op.has(isolated) ? WalkResult::skip : WalkResult::advance;
  }) == WalkResult::interrupt;
}

}  // namespace detail

/// Puts a copy of `callee`'s body in the place of `call`. It declines, with no edit, unless the
/// body is one block that ends in its only `return_like` op, its arguments and that op's operands
/// have the types of the call's operands and results, and the call does not take its own result.
[[gnu::noinline]] inline bool inline_call(Operation call, Operation callee) {
  if (callee.num_regions() == 0 || !callee.region().has_one_block() || callee.contains(call) ||
      call.has(terminator)) {
    return false;
  }
  const Block body = callee.region().front();
  const Operation end = body.terminator();
  if (!end || !end.has(return_like) || body.arguments().types() != call.operands().types() ||
      end.operands().types() != call.results().types() || detail::is_tied_to_function(body)) {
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

/// Searches all that `root` and the ops inside it hold: attributes, types and locations.
[[gnu::noinline]] inline void find_mentions(Operation root, MentionFinder& finder) {
  const auto search_location = [&](Location location) {
    if (location && location.impl()->written) finder.search_text(location.impl()->written->text());
  };
  root.walk([&](Operation op) {
    for (const ExtraAttribute& extra : extra_attributes(op)) finder.search_text(extra.text);
    for (const FieldInfo& field :
         op.is_registered() ? op.impl()->info->descriptor->fields : std::span<const FieldInfo>()) {
      if (field.attribute != nullptr && field.name != "sym_name")
        field.attribute->find_mentions(finder, op.impl()->attributes() + field.position);
    }
    if (const CallLike* call = op.interface<CallLike>())
      finder.search(String(View{}, call->callee(op)));
    search_location(op.location());
    for (const Value result : op.results()) finder.search(result.type());
    for (const Region region : op.regions()) {
      for (const Block block : region.blocks()) {
        for (const Value argument : block.arguments()) {
          finder.search(argument.type());
          search_location(argument.location());
        }
      }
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
          !keeps_its_meaning(op, callee) || !inline_call(op, callee)) {
        continue;
      }
      state.inlined = true;
      ++inlined_;
    }
  }

  // In another symbol table, a name in the body could mean another symbol.
  bool keeps_its_meaning(Operation call, Operation callee) {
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

  void erase_unmentioned() {
    // What is around a table with a name may say `@table::@function`, and is not this pass's to
    // read.
    if (inlined_ == 0 || (root_.block() && !symbol_name(root_).empty())) return;
    std::unordered_map<std::string, std::int64_t> mentions;
    int step = 1;
    const auto count = [&](std::string_view name) { mentions[std::string(name)] += step; };
    MentionFinder finder(root_.context(), count);
    find_mentions(root_, finder);
    if (const auto* file = root_.program().find_state<FileSurroundings>()) {
      finder.search_text(file->before);
      finder.search_text(file->after);
    }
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
  std::vector<Operation> order_;
  std::size_t inlined_ = 0;
};

}  // namespace detail

/// Inlines the calls inside a symbol table, such as a module. It leaves those
/// that close a cycle, that have `no_inline`, and that `inline_call` declines. A private callee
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
