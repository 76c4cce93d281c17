// Replaces one call by a copy of the callee's body. Each return becomes a jump to the code after
// the call, unless the body is a single block.
#pragma once

#include <graft/analysis/folder.hpp>
#include <graft/transform/cfg_edits.hpp>

namespace graft {
namespace detail {

/// The facts about a callee that inlining needs, computed once for all its calls.
class CalleeSummary {
 public:
  [[gnu::noinline]] explicit CalleeSummary(Operation callee) : callee_(callee) {
    if (callee.num_regions() == 0 || callee.region().empty() || has_other_exit(callee)) return;
    const Region body = callee.region();
    for (const Block block : body.blocks()) {
      if (block.back().has(return_like)) returns_.push_back(block.back());
    }
    if (is_graph(body) && has_forward_use(body.front())) return;
    body_ = body;
    branch_ = find_branch_interface(body);
    body.walk([&](Operation op) {
      if (op.interface<PromotableSlot>() == nullptr) return;
      const bool is_fixed = op.block() == body.front() && op.num_operands() == 0;
      if (is_fixed) {
        slots_.push_back(op);
      } else {
        has_growing_frame_ = true;
      }
    });
  }

  /// Whether the body is a single block that ends in a return.
  bool is_straight_line() const { return body_ && body_.has_one_block() && !returns_.empty(); }

  /// Inlines the callee at `call`. Returns false, with no edit, if it cannot.
  [[gnu::noinline]] bool inline_at(Operation call) const {
    if (!fits(call)) return false;
    const BranchLike* branch = branch_ != nullptr ? branch_ : as_plain_branch(call.block().back());
    if (!is_straight_line() && (branch == nullptr || !may_hold_blocks(call.block().region())))
      return false;
    const Block frame = slots_.empty() && !has_growing_frame_ ? Block() : frame_of(call);
    if (has_growing_frame_ && frame != call.block()) return false;

    ValueMap map;
    if (is_straight_line()) {
      copy_ops(call, map);
    } else {
      copy_blocks(call, *branch, map);
    }
    for (const Operation slot : frame ? std::span(slots_) : std::span<const Operation>())
      map.lookup(slot.result()).defining_op().move_to(InsertionPoint::at_start(frame));
    return true;
  }

 private:
  bool fits(Operation call) const {
    const auto gives_results = [&](Operation exit) {
      return have_same_types(exit.operands(), call.results());
    };
    return body_ && !callee_.contains(call) && !call.has(terminator) &&
           have_same_types(body_.front().arguments(), call.operands()) &&
           std::ranges::all_of(returns_, gives_results) &&
           std::ranges::none_of(call.operands(),
                                [&](Value operand) { return operand.defining_op() == call; });
  }

  static bool may_hold_blocks(Region region) {
    const Operation owner = region.parent_op();
    return has_control_flow(owner) && !owner.has(single_block) &&
           (owner.has(isolated) || !region.has_one_block());
  }

  // Returns the caller's entry block, to which the callee's stack slots move. A return no longer
  // frees them, and there they are allocated only once, even if the call is in a loop.
  static Block frame_of(Operation call) {
    constexpr int most_levels = 64;
    for (int i = 0; i < most_levels && call.parent_op().interface<RegionBranch>() != nullptr; ++i)
      call = call.parent_op();
    return call.block().region().front();
  }

  void copy_ops(Operation call, ValueMap& map) const {
    map.map(body_.front().arguments(), call.operands());
    Builder builder = Builder::before(call);
    for (Operation op = body_.front().front(); op != returns_[0]; op = op.next())
      builder.clone(op, map);
    std::vector<Value> results = returns_[0].operands().to_vector();
    for (Value& result : results) result = map.lookup(result);
    call.replace_with(results);
  }

  void copy_blocks(Operation call, const BranchLike& branch, ValueMap& map) const {
    const Block block = call.block(), rest = block.split_before(call.next());
    clone_region(body_, block.region(), map, rest);
    for (const Operation exit : returns_) {
      const Operation copy = map.lookup(exit.block()).back();
      Builder builder = Builder::before(copy);
      branch.create_jump(builder, {rest, copy.operands()});
      copy.erase();
    }
    for (const Value result : call.results())
      result.replace_all_uses_with(rest.add_argument(result.type()));
    const std::vector<Value> arguments = call.operands().to_vector();
    call.erase();
    map.lookup(body_.front()).inline_at(InsertionPoint::at_end(block), arguments);
  }

  Operation callee_;
  Region body_;  // Null if the callee cannot be inlined anywhere.
  std::vector<Operation> returns_, slots_;
  const BranchLike* branch_ = nullptr;
  bool has_growing_frame_ = false;  // A slot is of dynamic size, or outside the entry block.
};

}  // namespace detail

/// Replaces `call` by a copy of the body of `callee`. Returns false, with no edit, if:
/// - the types differ, or the call takes its own result as an operand;
/// - the callee may be left other than by its own returns and traps;
/// - the callee is not one block and a return, and either there is no branch with a `Jump` or the
///   call's region cannot have several blocks;
/// - the callee has a stack allocation of dynamic size or outside its entry block, and the call is
///   not in the caller's entry block.
inline bool inline_call(Operation call, Operation callee) {
  return detail::CalleeSummary(callee).inline_at(call);
}

}  // namespace graft
