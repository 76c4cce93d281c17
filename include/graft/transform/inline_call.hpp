// Puts a copy of a function's body in the place of one call.
#pragma once

#include <graft/analysis/folder.hpp>
#include <graft/transform/cfg_edits.hpp>

namespace graft {
namespace detail {

/// What is found out once about a callee, for all its calls.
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
      is_fixed ? slots_.push_back(op) : (void)(has_growing_frame_ = true);
    });
  }

  /// Whether it is one block that ends in a return.
  bool is_straight() const { return body_ && body_.has_one_block() && !returns_.empty(); }

  [[gnu::noinline]] bool inline_at(Operation call) const {
    if (!fits(call)) return false;
    const BranchLike* branch = branch_ != nullptr ? branch_ : as_plain_branch(call.block().back());
    if (!is_straight() && (branch == nullptr || !may_hold_blocks(call.block().region())))
      return false;
    const Block frame = slots_.empty() && !has_growing_frame_ ? Block() : frame_of(call);
    if (has_growing_frame_ && frame != call.block()) return false;

    ValueMap map;
    is_straight() ? copy_ops(call, map) : copy_blocks(call, *branch, map);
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

  // The callee's slots went when it returned. In the caller's entry block they are made only once,
  // even if the call is in a loop.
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
  Region body_;  // Null if it cannot be inlined anywhere.
  std::vector<Operation> returns_, slots_;
  const BranchLike* branch_ = nullptr;
  bool has_growing_frame_ = false;
};

}  // namespace detail

/// It declines, with no edit, if the types differ, the call takes its own result, or the callee
/// may be left other than by its own returns and traps. A callee that is not one block and a return
/// needs a branch with a `Jump`, and a call in a region that may have several blocks. One whose
/// stack allocations are not all of fixed size and in its entry block needs a call in the caller's
/// entry block.
inline bool inline_call(Operation call, Operation callee) {
  return detail::CalleeSummary(callee).inline_at(call);
}

}  // namespace graft
