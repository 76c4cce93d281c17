// Load forwarding: replaces a load by the value of an earlier store or load of the same address. If
// the value is available on all edges to the load's block but one, the load moves to that edge,
// which hoists an invariant load out of a loop. A store of the value that memory already holds is
// erased too.
//
//   store %a, %p; %x = load %p; use %x    =>   store %a, %p; use %a
//
// Each search goes backwards for a limited number of steps, which keeps the time linear.
#pragma once

#include <graft/analysis/aliasing.hpp>
#include <graft/transform/cfg_edits.hpp>

namespace graft::detail {

class LoadForwarder {
 public:
  explicit LoadForwarder(AliasAnalysis& aliases) : aliases_(aliases) {}

  [[gnu::noinline]] std::size_t run(const Cfg& cfg) {
    std::size_t removed = 0;
    for (const Block block : cfg.blocks()) {
      for (const Operation op : block.ops()) {
        if (!op.has(reads | writes)) continue;
        const Effects effects = Effects::of(op);
        if (const Effect* access = effects.access()) removed += simplify(op, *access) ? 1 : 0;
      }
    }
    return removed;
  }

 private:
  static constexpr int most_steps = 300;

  // The result of scanning some ops for the address's value. If `value` is null, the ops either end
  // the search (`stops`) or are transparent to it.
  struct Finding {
    Value value;
    bool stops = true;
  };

  /// Forwards a load or erases a redundant store. Returns whether `op` was removed.
  bool simplify(Operation op, const Effect& access) {
    address_.emplace(access);
    if (address_->terms().empty()) return false;
    steps_ = most_steps;
    Operation from = op;
    Finding found = scan(from.block(), from.previous());
    while (!found.stops && inherits_outer_value(from.block())) {
      from = from.parent_op();
      found = scan(from.block(), from.previous());
    }
    if (access.kind == Effect::Kind::write) {
      if (found.value != access.value || op.num_results() != 0) return false;
      op.erase();
      return true;
    }
    if (op.num_results() != 1) return false;
    if (!found.stops && from == op) found.value = merge_predecessors(op);
    if (found.value) op.replace_with(found.value);
    return static_cast<bool>(found.value);
  }

  /// Scans backwards from `last` to the start of the block.
  Finding scan(Block block, Operation last) {
    for (Operation op = last; op; op = op.previous()) {
      if (--steps_ < 0) return {};
      if (op.has(reads | writes)) {
        const Effects effects = Effects::of(op);
        const Effect* access = effects.access();
        if (access != nullptr && address_->is_same_as(Address(*access))) return {access->value};
      }
      if (address_->depends_on(op) || may_change_within(op)) return {};
    }
    return {{}, address_->depends_on_arguments_of(block)};
  }

  bool may_change_within(Operation root) {
    if (root.num_regions() == 0) return aliases_.may_change(root, *address_);
    return root.walk_preorder([&](Operation op) {
      return --steps_ < 0 || aliases_.may_change(op, *address_) ? WalkResult::interrupt
                                                                : WalkResult::advance;
    }) == WalkResult::interrupt;
  }

  /// Whether the address holds the same value at the block's start as before the block's parent op.
  bool inherits_outer_value(Block block) {
    const Operation owner = block.parent_op();
    const RegionBranch* branch = block.is_entry() ? owner.interface<RegionBranch>() : nullptr;
    if (branch == nullptr || --steps_ < 0 || owner.has(isolated) || has_no_order(owner.block()))
      return false;
    const bool runs_first = std::ranges::none_of(
        branch->edges(owner, owner.operands()),
        [&](const RegionEdge& edge) { return edge.to == block.region() && edge.from; });
    return runs_first ? !aliases_.may_change(owner, *address_) : !may_change_within(owner);
  }
  static bool has_no_order(Block block) { return !has_control_flow(block.parent_op()); }

  /// Whether the address holds a known value on every path to the end of `start`. Records what each
  /// block leaves there in `at_end_`.
  bool is_available(Block start) {
    SideTable<Block, bool> seen;
    for (std::vector<Block> pending{start}; !pending.empty();) {
      const Block block = pending.back();
      pending.pop_back();
      if (std::exchange(seen[block], true)) continue;
      if (!at_end_.contains(block)) {
        const Finding found = scan(block, block.back());
        at_end_[block] = found;
      }
      const Finding& found = *at_end_.find(block);
      if (found.value) continue;
      if (found.stops || !push_predecessors(block, pending)) return false;
    }
    return true;
  }

  bool push_predecessors(Block block, std::vector<Block>& pending) {
    for (const Edge edge : block.incoming()) {
      steps_ -=
          1 + static_cast<int>(edge.branch().num_successors() + edge.branch().num_operands() / 8);
      if (steps_ < 0 || as_plain_branch(edge.branch()) == nullptr) return false;
      pending.push_back(edge.source());
    }
    return !block.is_entry();
  }

  /// Returns the load's value, merged from the predecessors of its block, or null. Nothing before
  /// `load` in its block may touch the address.
  Value merge_predecessors(Operation load) {
    const Block block = load.block();
    std::vector<Block> sources;
    if (!push_predecessors(block, sources)) return {};
    at_end_.clear();
    at_start_.clear();
    // Each edge gets its own share of the steps, so that a long search on one does not starve the
    // others.
    const int share = steps_ / static_cast<int>(std::max<std::size_t>(sources.size() / 2, 1));
    Edge missing;
    for (const Edge edge : block.incoming()) {
      steps_ = share;
      if (is_available(edge.source())) continue;
      if (missing || sources.size() == 1 || !can_move_up(load)) return {};
      missing = edge;
    }
    if (missing) {
      const Block home =
          is_jump(missing.branch()) ? missing.source() : insert_block_on({&missing, 1});
      at_end_[home] = {Builder::before(home.back()).clone(load).result()};
    }
    type_ = load.result().type();
    return value_at_start(block);
  }

  /// Whether the load may be executed on an incoming edge of its block instead.
  static bool can_move_up(Operation load) {
    for (Operation op = load.previous(); op; op = op.previous()) {
      if (op.num_regions() > 0 || (!op.has(pure) && Effects::of(op).access() == nullptr))
        return false;
    }
    return std::ranges::none_of(load.operands(),
                                [&](Value value) { return value.block() == load.block(); });
  }

  // These two build SSA form for the value. SsaUpdater cannot, since this pass splits edges as it
  // goes. The step limit of the search bounds their recursion, and the next CFG clean-up removes
  // any redundant arguments.
  Value value_at_end(Block block) {
    const Value value = at_end_.find(block)->value;
    return value ? value : value_at_start(block);
  }
  Value value_at_start(Block block) {
    if (const Value* known = at_start_.find(block)) return *known;
    if (const Edge edge = block.only_incoming()) return value_at_end(edge.source());
    const Value argument = at_start_[block] = block.add_argument(type_);
    for (const Edge edge : block.incoming().to_vector()) {
      const Value passed = value_at_end(edge.source());
      edge.branch().edit_successors([&](std::size_t index, Block&, std::vector<Value>& operands) {
        if (index == edge.index()) operands.push_back(passed);
      });
    }
    return argument;
  }

  AliasAnalysis& aliases_;
  std::optional<Address> address_;
  Type type_;
  int steps_ = 0;
  SideTable<Block, Finding> at_end_;
  SideTable<Block, Value> at_start_;
};

}  // namespace graft::detail
