// Tail-recursion elimination: turns a function's call of itself into a loop, if the function then
// only returns the result, or first combines it with another value by an associative op.
//
//   f(n): if n == 0 return 1             f(n): acc = 1
//         return n * f(n - 1)      =>    loop: if n == 0 return acc * 1
//                                              acc = acc * n; n = n - 1; goto loop
#pragma once

#include <graft/ir/equivalence.hpp>
#include <graft/transform/cfg_edits.hpp>

namespace graft {
namespace detail {

class TailCallEliminator {
 public:
  explicit TailCallEliminator(Operation function)
      : name_(symbol_name(function)), body_(function.region()) {}

  [[gnu::noinline]] std::size_t run() {
    const BranchLike* branch = find_branch_interface(body_);
    if (branch == nullptr || name_.empty()) return 0;
    for (const Block block : body_.blocks()) find_site(block);
    if (sites_.empty() || allocates_on_stack() || has_other_exit(body_.parent_op())) return 0;

    const Block entry = body_.front(), loop = entry.split_before(entry.front());
    std::vector<Value> initial = entry.arguments().to_vector();
    for (const Value argument : initial)
      argument.replace_all_uses_with(loop.add_argument(argument.type()));
    Builder builder(entry, body_.parent_op().location());
    if (combiner_) {
      initial.push_back(combiner_.interface<Associative>()->identity(combiner_, builder));
      accumulator_ = loop.add_argument(initial.back().type());
    }
    branch->create_jump(builder, {loop, initial});

    for (const Site& site : sites_) replace(site, *branch, loop);
    for (const Block block : body_.blocks()) {
      if (combiner_ && block.back().has(return_like)) accumulate_into(block.back());
    }
    return sites_.size();
  }

 private:
  struct Site {
    Operation call, combiner;
  };

  // Whether the function allocates stack memory, which a loop would pile up until it returns.
  bool allocates_on_stack() const {
    return body_.walk([](Operation op) {
      return op.interface<PromotableSlot>() != nullptr ? WalkResult::interrupt
                                                       : WalkResult::advance;
    }) == WalkResult::interrupt;
  }

  /// Returns the values that the function returns when `block` ends, if it does nothing else first.
  static std::optional<std::vector<Value>> returned_after(Block block) {
    const Operation last = block.back();
    if (last.has(return_like) && last.has(pure)) return last.operands().to_vector();
    const Operation next = is_jump(last) ? last.successor(0).front() : Operation();
    if (!next || !next.has(return_like) || !next.has(pure)) return std::nullopt;
    std::vector<Value> values = next.operands().to_vector();
    for (Value& value : values) {
      if (value.is_argument() && value.block() == next.block()) value = last.operand(value.index());
    }
    return values;
  }

  /// Records the block's last call in `sites_`, if it is a recursive tail call.
  void find_site(Block block) {
    const std::optional<std::vector<Value>> returned = returned_after(block);
    Operation call = block.back().previous();
    while (returned && call && is_speculatable(call)) call = call.previous();
    const CallLike* like = returned && call ? call.interface<CallLike>() : nullptr;
    if (like == nullptr || like->callee(call) != name_ ||
        !have_same_types(call.operands(), body_.front().arguments()))
      return;
    if (std::ranges::equal(*returned, call.results())) {
      const auto is_only_returned = [&](Value result) {
        return std::ranges::all_of(result.uses(),
                                   [&](Use use) { return use.user() == block.back(); });
      };
      if (std::ranges::all_of(call.results(), is_only_returned)) sites_.push_back({call, {}});
      return;
    }
    if (returned->size() != 1 || call.num_results() != 1 || !call.result().has_one_use()) return;
    const Operation combiner = (*call.result().uses().begin()).user();
    if (combiner != returned->front().defining_op() || !is_associative(combiner) ||
        !combiner.result().has_one_use() ||
        (combiner_ && !is_same_kind(combiner.impl(), combiner_.impl()))) {
      return;
    }
    combiner_ = combiner;
    sites_.push_back({call, combiner});
  }

  void replace(const Site& site, const BranchLike& branch, Block loop) {
    const Block block = site.call.block();
    std::vector<Value> next = site.call.operands().to_vector();
    if (site.combiner) site.call.result().replace_all_uses_with(accumulator_);
    if (combiner_) next.push_back(site.combiner ? site.combiner.result() : accumulator_);
    block.back().erase();
    Builder builder(block, site.call.location());
    branch.create_jump(builder, {loop, next});
    site.call.erase();
  }

  void accumulate_into(Operation exit) {
    const Operation total = Builder::before(exit).clone(combiner_);
    total.set_operands({accumulator_, exit.operand(0)});
    exit.set_operand(0, total.result());
  }

  std::string_view name_;
  Region body_;
  std::vector<Site> sites_;
  Operation combiner_;
  Value accumulator_;
};

}  // namespace detail

/// Turns the recursive tail calls in `root`, or in the functions inside it, into jumps. Returns
/// their number.
inline std::size_t eliminate_tail_calls(Operation root) {
  return for_each_cfg(root, [](Region region) -> std::size_t {
    const Operation function = region.parent_op();
    if (!function.has(isolated) || function.has(symbol_table) || region != function.region())
      return 0;
    return detail::TailCallEliminator(function).run();
  });
}

/// `eliminate_tail_calls` as the pass `eliminate-tail-calls`.
struct EliminateTailCalls : detail::CountingPass {
  EliminateTailCalls() : CountingPass("eliminate-tail-calls", 2, "calls", eliminate_tail_calls) {}
};

}  // namespace graft
