// Gathers the compilable ops of each block into GroupOps.
//
//   %a = prim.exp %x              %a = fusion.group { prim.exp ... }
//   %p = jit.matmul %a, %w   =>   %p = jit.matmul %a, %w
//   %b = prim.add %p, %c          %y = fusion.group { prim.add ...; prim.tanh ... }
//   %y = prim.tanh %b
//
// Each op gets a slot number: even for ops that cannot be compiled, and odd for groups. No op's
// slot is below those of its operands, so no cycle can form, and a group holds everything that can
// run between two library calls. Free ops (views, splats) are copied into each group that uses
// them, so no broadcast is written to memory only to cross from one group to another.
#pragma once

#include <graft/fusion/formulas.hpp>
#include <graft/fusion/ops.hpp>

namespace graft::detail {

class Grouper {
 public:
  void run(Operation root) {
    std::vector<Block> blocks;
    root.walk_preorder([&](Operation op) {
      if (op.is<GroupOp>() || op.is<FusionOp>()) return WalkResult::skip;
      for (const Region region : op.regions()) {
        for (const Block block : region.blocks()) blocks.push_back(block);
      }
      return WalkResult::advance;
    });
    for (const Block block : blocks) {
      ValueMap copies;
      for (const Operation op : block.ops()) {
        copy_free_operands(op, copies, [&](Operation source) { return source.block() != block; });
      }
    }
    for (const Block block : blocks) group(block);
  }

 private:
  struct Info {
    OpCharacter character{};
    bool compilable = false;
    bool member = false;    // It belongs to the group of its slot.
    bool anchored = false;  // An op that is not compiled needs its result in memory.
    bool tied = false;      // It is anchored, or depends on an anchored op of its slot.
    int slot = 0;
  };

  /// Returns the Info of `op`. The reference stays valid as long as this object.
  Info& info(Operation op) {
    Info*& found = info_[op];
    if (found == nullptr)
      found = &infos_.emplace_back(Info{character_of(formulas_, op), is_compilable(op)});
    return *found;
  }
  /// Whether `op` is a free op that belongs to no group.
  bool is_ungrouped_free_op(Operation op) { return info(op).character.is_free && !info(op).member; }

  /// Makes `user` read its own copies of the free ops that feed it, if `wanted` accepts them.
  template <class Wanted>
  void copy_free_operands(Operation user, ValueMap& copies, const Wanted& wanted) {
    for (std::vector<Operation> pending{user}; !pending.empty();) {
      const Operation op = pending.back();
      Operation missing;
      for (const Value operand : op.operands()) {
        const Operation source = operand.defining_op();
        if (source && !copies.contains(operand) && is_ungrouped_free_op(source) && wanted(source))
          missing = source;
      }
      if (missing) {
        pending.push_back(missing);
        continue;
      }
      pending.pop_back();
      if (op == user) break;
      Info& copy = infos_.emplace_back(Info{info(op).character, true, info(user).member});
      copy.slot = info(user).slot;
      info_[Builder::before(user).clone(op, copies)] = &copy;
    }
    for (std::size_t i = 0; i < user.num_operands(); ++i) {
      if (copies.contains(user.operand(i))) user.set_operand(i, copies.lookup(user.operand(i)));
    }
  }

  /// Calls `visit` with each op of `block` whose result is used by `op` or inside it.
  template <class Visit>
  void for_producers(Block block, Operation op, Visit&& visit) {
    op.walk([&](Operation inner) {
      for (const Value operand : inner.operands()) {
        if (const Operation source = operand.defining_op(); source && source.block() == block)
          visit(info(source));
      }
    });
  }

  void erase_unused(Block block) {
    for (const Operation op : block.reversed_ops()) {
      if (op.is_used() || !info(op).compilable) continue;
      info_.erase(op);
      op.erase();
    }
  }

  void assign_slots(Block block) {
    for (const Operation op : block.reversed_ops()) {
      Info& self = info(op);
      self.member = self.compilable &&
                    (!self.character.is_free || (self.anchored && !self.character.is_alias));
      if (!self.compilable || (self.anchored && !self.member))
        for_producers(block, op, [](Info& p) { p.anchored = true; });
    }

    int floor = 0;
    int highest = 0;
    int last_call = 0;
    for (const Operation op : block.ops()) {
      Info& self = info(op);
      // An op with effects may bind a size symbol. Later ops can then depend on it through their
      // types, without using its results.
      const bool barrier =
          !op.has(pure) && op.num_operands() + op.num_results() + op.num_regions() != 0;
      self.slot = barrier || op.has(terminator) ? highest : floor;
      for_producers(block, op, [&](Info& p) { self.slot = std::max(self.slot, p.slot); });
      if (self.member) self.slot |= 1;
      if (!self.compilable) self.slot += self.slot & 1;
      // Calls keep their order, so that none runs, and holds memory, long before it is needed.
      if (!self.compilable && op.num_operands() != 0) {
        self.slot = std::max(self.slot, last_call);
        last_call = self.slot;
      }
      self.tied = self.anchored;
      for_producers(block, op, [&](Info& p) { self.tied |= p.tied && p.slot == self.slot; });
      if (barrier) floor = self.slot;
      highest = std::max(highest, self.slot);
    }

    // Sink each op to its first user's group, where its result may need no memory at all. A
    // reduction stays with its input, since its result is smaller.
    for (const Operation op : block.reversed_ops()) {
      Info& self = info(op);
      if (!self.compilable || self.anchored || (self.tied && op.interface<Reduction>() != nullptr))
        continue;
      self.slot = std::numeric_limits<int>::max();
      for (const Use use : op.result().uses()) {
        self.slot = std::min(self.slot, info(use.user()).slot);
      }
    }
  }

  void group(Block block) {
    erase_unused(block);
    assign_slots(block);
    std::vector<ValueMap> copies;
    for (const Operation op : block.ops()) {
      if (!info(op).member) continue;
      copies.resize(std::max<std::size_t>(copies.size(), info(op).slot + 1));
      copy_free_operands(op, copies[info(op).slot], [](Operation) { return true; });
    }
    erase_unused(block);

    std::vector<std::vector<Operation>> slots;
    for (const Operation op : block.ops()) {
      const Info& self = info(op);
      const std::size_t slot = self.member ? self.slot : self.slot + (self.slot & 1);
      slots.resize(std::max(slots.size(), slot + 1));
      slots[slot].push_back(op);
    }
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      if (slot % 2 == 0) {
        for (const Operation op : slots[slot]) op.move_to(InsertionPoint::at_end(block));
      } else if (!slots[slot].empty()) {
        wrap(block, slots[slot]);
      }
    }
  }

  void wrap(Block block, const std::vector<Operation>& members) {
    const int slot = info(members[0]).slot;
    const auto is_outside = [&](Use use) {
      const Operation user = use.user();
      return user.block() != block || !info(user).member || info(user).slot != slot;
    };
    std::vector<Value> outputs;
    for (const Operation op : members) {
      if (std::ranges::any_of(op.result().uses(), is_outside)) outputs.push_back(op.result());
    }
    const Op<GroupOp> group = Builder(block, members.back().location())
                                  .create(GroupOp{.results = ValueRange(outputs).types()});
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i].replace_uses_if(group.result(i), is_outside);
    const Block body = group->body.add_block();
    for (const Operation op : members) op.move_to(InsertionPoint::at_end(body));
    Builder(body, group.location()).create(FusionYield{outputs});
  }

  Formulas formulas_;
  std::deque<Info> infos_;
  SideTable<Operation, Info*> info_;
};

/// Groups the ops of every block under `root`. A view that only reshapes memory for an op that is
/// not compiled stays outside the groups.
inline void group_ops(Operation root) { Grouper().run(root); }

}  // namespace graft::detail
