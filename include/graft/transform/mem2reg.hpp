// Turns memory slots that are only loaded and stored into SSA values.
//
//   %s = alloca                      ^then: br ^end(%a)
//   ^then: store %a, %s; br ^end     ^else: br ^end(%b)
//   ^else: store %b, %s; br ^end  => ^end(%x): ...
//   ^end:  %x = load %s
//
// A slot may also be loaded inside the regions of ops such as `scf.for`, but not stored there.
#pragma once

#include <graft/transform/cfg_edits.hpp>
#include <graft/transform/ssa_updater.hpp>

namespace graft {
namespace detail {

class SlotPromoter {
 public:
  explicit SlotPromoter(Region region) : region_(region), dominators_(region), ssa_(dominators_) {}

  static bool is_slot(Operation op) {
    const PromotableSlot* slot = op.has(allocates) ? op.interface<PromotableSlot>() : nullptr;
    return slot != nullptr && op.num_results() == 1 && slot->slot_type(op);
  }

  [[gnu::noinline]] std::size_t run() {
    erase_unreachable_blocks(dominators_.cfg());
    std::vector<Operation> slots;
    for (const Block block : dominators_.cfg().blocks()) {
      renumber(block.impl());
      for (const Operation op : block.ops()) {
        if (is_slot(op)) slots.push_back(op);
      }
    }
    std::erase_if(slots, [&](Operation slot) { return !find_accesses(slot) || !promote(slot); });
    ssa_.finish();
    for (const Operation load : loads_) load.result().replace_all_uses_with(resolve(load.result()));
    for (const Operation slot : slots) {
      while (slot.is_used()) (*slot.result().uses().begin()).user().erase();
      slot.erase();
    }
    return slots.size();
  }

 private:
  struct Access {
    Cfg::Id block;
    std::uint32_t order;
    Operation op;
    Value stored;  // Null for a load.
  };

  /// Returns `op`, or its ancestor in this region if all the ops between only pass control.
  Operation position_of(Operation op) {
    return outer_.nearest(op, [&](Operation each) {
      return each.block().region() == region_ ||
             each.parent_op().interface<RegionBranch>() == nullptr;
    });
  }

  /// Fills `accesses_` in program order. Returns false if the slot has a use that prevents
  /// promotion.
  bool find_accesses(Operation slot) {
    const Type type = slot.interface<PromotableSlot>()->slot_type(slot);
    accesses_.clear();
    for (const Use use : slot.result().uses()) {
      const Operation op = use.user(), position = position_of(op);
      const Effects effects = Effects::of(op);
      const Effect* access = effects.access();
      if (access == nullptr || access->base != slot.result() || access->value == slot.result() ||
          access->value.type() != type || position.block().region() != region_) {
        return false;
      }
      const bool is_store = access->kind == Effect::Kind::write;
      if ((is_store && position != op) || op.num_results() != (is_store ? 0 : 1)) return false;
      accesses_.push_back({dominators_.cfg().id(position.block()), position.impl()->order, op,
                           is_store ? access->value : Value()});
    }
    std::ranges::sort(accesses_, {}, [](const Access& a) { return std::pair(a.block, a.order); });
    return true;
  }

  /// Returns a block that dominates all the accesses: that of the first access, if it is a store
  /// that dominates the rest, or else the slot's own block, `home`.
  Cfg::Id top_of(Cfg::Id home) const {
    if (accesses_.empty() || !accesses_[0].stored) return home;
    const bool dominates_all = std::ranges::all_of(accesses_, [&](const Access& access) {
      return dominators_.tree().contains(accesses_[0].block, access.block);
    });
    return dominates_all ? accesses_[0].block : home;
  }

  /// Records the value that replaces each load. Returns false if a block needs an argument and
  /// cannot take one.
  bool promote(Operation slot) {
    const PromotableSlot& promotable = *slot.interface<PromotableSlot>();
    const Cfg::Id home = dominators_.cfg().id(slot.block());
    Value made;
    const auto initial = [&] {
      Builder builder = Builder::before(slot);
      if (!made) made = promotable.initial_value(slot, builder);
      return made;
    };
    const auto starts_block = [&](std::size_t i) {
      return i == 0 || accesses_[i - 1].block != accesses_[i].block;
    };

    reading_.clear();
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      if (starts_block(i) && !accesses_[i].stored && accesses_[i].block != home)
        reading_.push_back(accesses_[i].block);
    }
    if (!reading_.empty()) {
      ssa_.start(promotable.slot_type(slot), top_of(home), initial);
      ssa_.define(home, {});
      for (const Access& access : accesses_) {
        if (access.stored) ssa_.define(access.block, access.stored);
      }
      if (!ssa_.place(reading_)) return false;
    }

    Value current;
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      const Access& access = accesses_[i];
      if (access.stored) {
        current = access.stored;
        continue;
      }
      if (starts_block(i))
        current = access.block == home ? initial() : ssa_.value_at_start(access.block);
      replacements_[access.op.result()] = current;
      loads_.push_back(access.op);
    }
    return true;
  }

  // Follows a chain of replacements to its end, since a load may be replaced by another load.
  Value resolve(Value value) {
    Value last = value;
    while (const Value* next = replacements_.find(last)) last = *next;
    while (value != last) value = std::exchange(*replacements_.find(value), last);
    return last;
  }

  Region region_;
  DominatorTree dominators_;
  SsaUpdater ssa_;
  AncestorCache outer_;
  std::vector<Access> accesses_;
  std::vector<Cfg::Id> reading_;  // The blocks that load the slot before they store to it.
  std::vector<Operation> loads_;
  SideTable<Value, Value> replacements_;
};

inline bool holds_slot(Region region) {
  return std::ranges::any_of(region.blocks(), [](Block block) {
    return std::ranges::any_of(block.ops(), SlotPromoter::is_slot);
  });
}

}  // namespace detail

/// Promotes the memory slots inside `root` to SSA values, and returns their number.
inline std::size_t promote_slots(Operation root) {
  std::size_t promoted = 0;
  detail::for_each_region(root, [&](Region region) {
    if (!detail::has_control_flow(region.parent_op())) return;
    // A slot whose address is stored in another slot can be promoted in the round after that one.
    constexpr int most_rounds = 8;
    for (int round = 0; round < most_rounds && detail::holds_slot(region); ++round) {
      const std::size_t count = detail::SlotPromoter(region).run();
      if (count == 0) return;
      promoted += count;
    }
  });
  return promoted;
}

/// `promote_slots` as the pass `mem2reg`.
struct Mem2Reg : detail::CountingPass {
  Mem2Reg() : CountingPass("mem2reg", 1, "promoted", promote_slots) {}
};

}  // namespace graft
