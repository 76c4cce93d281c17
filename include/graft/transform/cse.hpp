// Common subexpression elimination.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/dominance.hpp>
#include <graft/ir/equivalence.hpp>
#include <graft/pass/pass.hpp>

namespace graft {
namespace detail {

/// A place in the table that moves along with the op's latest operand, or 0 if it has none.
[[gnu::always_inline]] inline std::uint32_t near_place(OpData* op) {
  if (op->num_operands == 0) return 0;
  const UseData* uses = &*op->operands;
  return std::max(uses[0].value.offset, uses[op->num_operands - 1].value.offset) / 32;
}

/// Visits blocks in dominator order, with a hash table of the ops in scope. Ops leave the table in
/// the reverse of the order in which they came, so that leaving is just clearing a slot.
class Deduplicator {
 public:
  [[gnu::noinline]] std::size_t run(Operation root) {
    enter(root, {});
    while (!tasks_.empty()) {
      Task task = tasks_.back();
      tasks_.pop_back();
      if (task.scope != continues) leave_to(marks_[task.scope]);
      if (task.holder) merge_holder(task.holder, task.visible);
      visit(task);
    }
    return removed_;
  }

 private:
  static constexpr std::uint32_t continues = ~0U;

  // Visit the ops from `next` on.
  struct Task {
    Operation next;
    std::uint32_t scope = continues;  // The mark to go back to first.
    std::uint32_t ends = continues;   // The mark to set at the block's end.
    std::uint32_t visible = 0;        // Entries before this one are outside an isolated op.
    Operation holder{};               // The op before `next`, whose regions are done now.
  };
  using Slot = std::uint32_t;  // One more than an entry's index, or 0.
  struct Entry {
    std::uint32_t hash, near, op;
  };

  /// The first slot on the entry's way that `is_wanted`. The way starts with a few slots that
  /// neighbouring ops keep in the cache, and goes on from the hash.
  template <class Test>
  [[gnu::always_inline]] Slot& probe(const Entry& entry, Test is_wanted) {
    constexpr std::uint32_t near_slots = 4;
    const std::size_t mask = slots_.size() - 1;
    for (std::uint32_t i = 0; entry.near != 0 && i < near_slots; ++i) {
      if (Slot& slot = slots_[(entry.near + i) & mask]; is_wanted(slot)) return slot;
    }
    for (std::size_t at = entry.hash;; ++at) {
      if (Slot& slot = slots_[at & mask]; is_wanted(slot)) return slot;
    }
  }

  void visit(const Task& task) {
    auto last_write = static_cast<std::uint32_t>(entries_.size());
    for (Operation next = task.next; next;) {
      const Operation op = std::exchange(next, next.next());
      if (op.num_regions() > 0) [[unlikely]] {
        tasks_.push_back({next, mark(), task.ends, task.visible, op});
        return enter(op, task);
      }
      if (op.has(terminator)) continue;
      if (op.has(pure) || (op.has(reads) && !op.has(writes | allocates))) {
        if (!op.is_used()) {
          op.erase();
          ++removed_;
        } else if (const Operation earlier =
                       find_or_add(op, op.has(pure) ? task.visible : last_write)) {
          op.replace_with(earlier.results());
          ++removed_;
        }
      } else if (op.has(writes) || !op.has(reads | allocates)) {
        last_write = static_cast<std::uint32_t>(entries_.size());
      }
    }
    if (task.ends != continues) marks_[task.ends] = static_cast<std::uint32_t>(entries_.size());
  }

  [[gnu::noinline]] void merge_holder(Operation op, std::uint32_t visible) {
    if (!op.is_used() || op.has(terminator)) return;
    const std::vector<std::uint64_t> signature = region_signature(op);
    if (signature.empty()) return;
    const auto hash =
        static_cast<std::uint32_t>(hash_bytes(0, signature.data(), 8 * signature.size()));
    const Operation earlier = find_or_add(op, visible, hash, [&](OpData* other) {
      return region_signature(Operation(other)) == signature;
    });
    if (!earlier) return;
    op.replace_with(earlier.results());
    ++removed_;
  }

  std::uint32_t mark() {
    marks_.push_back(static_cast<std::uint32_t>(entries_.size()));
    return static_cast<std::uint32_t>(marks_.size() - 1);
  }

  [[gnu::noinline]] void enter(Operation op, const Task& outer) {
    const std::uint32_t start = mark();
    const std::uint32_t visible =
        op.has(isolated) || !op.is_registered() ? marks_[start] : outer.visible;
    for (std::size_t i = op.num_regions(); i-- > 0;) {
      const Region region = op.region(i);
      if (region.has_one_block()) {
        tasks_.push_back({region.front().front(), start, continues, visible});
        continue;
      }
      // Each block starts from where its nearest dominator ended.
      const DominatorTree tree(region);
      std::vector<Task> in_order;
      std::vector<std::pair<Block, std::uint32_t>> path;
      for (const Block block : tree.preorder()) {
        while (!path.empty() && !tree.dominates(path.back().first, block)) path.pop_back();
        in_order.push_back(
            {block.front(), path.empty() ? start : path.back().second, mark(), visible});
        path.emplace_back(block, in_order.back().ends);
      }
      tasks_.insert(tasks_.end(), in_order.rbegin(), in_order.rend());
    }
  }

  [[gnu::always_inline]] Operation find_or_add(Operation op, std::uint32_t visible) {
    return find_or_add(op, visible, hash_op(op.impl()),
                       [&](OpData* other) { return equivalent(other, op.impl()); });
  }

  template <class Test>
  [[gnu::always_inline]] Operation find_or_add(Operation op, std::uint32_t visible,
                                               std::uint32_t hash, Test is_equal) {
    if (2 * entries_.size() >= slots_.size()) [[unlikely]]
      grow();
    // Equal ops that a write or an isolated op hides from each other must not pile up in one place.
    const std::uint32_t salt = visible * 0x9e3779b9;
    const Entry entry{hash + salt, near_place(op.impl()), offset_of(op.impl())};
    const auto op_in = [&](Slot slot) {
      return at_offset<OpData>(op.impl(), entries_[slot - 1].op);
    };
    Slot& found = probe(entry, [&](Slot slot) {
      return slot == 0 ||
             (entries_[slot - 1].hash == entry.hash && slot > visible && is_equal(op_in(slot)));
    });
    if (found != 0) return Operation(op_in(found));
    entries_.push_back(entry);
    found = static_cast<Slot>(entries_.size());
    return {};
  }

  void leave_to(std::size_t size) {
    for (; entries_.size() > size; entries_.pop_back())
      probe(entries_.back(), [&](Slot slot) { return slot == entries_.size(); }) = 0;
  }

  [[gnu::noinline]] void grow() {
    const std::size_t size = std::max<std::size_t>(256, 4 * slots_.size());
    slots_ = std::vector<Slot>();  // So that the entries can have its memory.
    entries_.reserve(size / 2);
    slots_.resize(size);
    for (Slot i = 0; i < entries_.size(); ++i)
      probe(entries_[i], [](Slot slot) { return slot == 0; }) = i + 1;
  }

  std::vector<Task> tasks_;
  std::vector<std::uint32_t> marks_;  // Sizes of `entries_`.
  std::vector<Slot> slots_;
  std::vector<Entry> entries_;
  std::size_t removed_ = 0;
};

}  // namespace detail

/// Replaces each pure op by an equal one that dominates it, and each op that only reads by an equal
/// one earlier in its block with no write between. Unused ones are erased. An op with regions
/// counts if it has no effects, and at most 256 ops. Gives the number of ops that went.
inline std::size_t eliminate_common_subexpressions(Operation root) {
  return detail::Deduplicator().run(root);
}

/// `eliminate_common_subexpressions` as the pass `cse`.
class Cse : public Pass {
 public:
  Cse() : Pass("cse", 1) {}
  LogicalResult run(Operation op, PassState& state) const override {
    state.count("removed", eliminate_common_subexpressions(op));
    return success();
  }
};

}  // namespace graft
