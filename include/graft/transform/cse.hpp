// Common subexpression elimination: reuses the result of an equal op that has already run.
//
//   %x = addi %a, %b        =>   %x = addi %a, %b
//   %y = addi %a, %b             use %x, %x
//   use %x, %y
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/dominance.hpp>
#include <graft/ir/equivalence.hpp>
#include <graft/pass/pass.hpp>

namespace graft {
namespace detail {

/// Returns a preferred table slot that follows the address of the op's first or last operand,
/// whichever is later, so that nearby ops share cache lines. Returns 0 if the op has no operands.
[[gnu::always_inline]] inline std::uint32_t preferred_slot(OpData* op) {
  if (op->num_operands == 0) return 0;
  const UseData* uses = &*op->operands;
  return std::max(uses[0].value.offset, uses[op->num_operands - 1].value.offset) / 32;
}

/// Visits blocks in dominator order, with a scoped hash table of the available ops. Ops leave the
/// table in the reverse order of their insertion, so removing one just clears its slot.
class Deduplicator {
 public:
  [[gnu::noinline]] std::size_t run(Operation root) {
    enter(root, {});
    while (!tasks_.empty()) {
      Task task = tasks_.back();
      tasks_.pop_back();
      if (task.scope != continues) unwind_to(marks_[task.scope]);
      if (task.region_op) merge_region_op(task.region_op, task.visible);
      visit(task);
    }
    return removed_;
  }

 private:
  static constexpr std::uint32_t continues = ~0U;

  // A request to visit the ops of a block, from `next` on.
  struct Task {
    Operation next;
    std::uint32_t scope = continues;  // The mark to unwind the table to first.
    std::uint32_t ends = continues;   // The mark to set at the block's end.
    std::uint32_t visible = 0;        // Earlier entries are outside the nearest isolated op.
    Operation region_op{};            // The op before `next`, whose regions have been visited.
  };
  using Slot = std::uint32_t;  // One more than an entry's index, or 0.
  struct Entry {
    std::uint32_t hash, near, op;
  };

  /// Returns the first slot in the entry's probe sequence that `is_wanted`. The sequence starts
  /// with a few slots that neighbouring ops keep in the cache, and then probes linearly from the
  /// hash.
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

  /// Replaces an op with regions by an earlier equal one, once its regions have been visited.
  [[gnu::noinline]] void merge_region_op(Operation op, std::uint32_t visible) {
    // An op has no signature if one inside it has none, so it need not be walked to find that out.
    if (op == without_signature_) {
      without_signature_ = op.parent_op();
      return;
    }
    if (!op.is_used() || op.has(terminator)) return;
    const std::vector<std::uint64_t> signature = region_signature(op);
    if (signature.empty()) {
      without_signature_ = op.parent_op();
      return;
    }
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

  /// Queues the blocks of the op's regions.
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
      // Each block starts with the table as its immediate dominator left it.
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
    // The salt stops equal ops from colliding when a write or an isolated op separates them.
    const std::uint32_t salt = visible * 0x9e3779b9;
    const Entry entry{hash + salt, preferred_slot(op.impl()), offset_of(op.impl())};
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

  void unwind_to(std::size_t size) {
    for (; entries_.size() > size; entries_.pop_back())
      probe(entries_.back(), [&](Slot slot) { return slot == entries_.size(); }) = 0;
  }

  [[gnu::noinline]] void grow() {
    const std::size_t size = std::max<std::size_t>(256, 4 * slots_.size());
    slots_ = std::vector<Slot>();  // Free it first, so that `entries_` can reuse the memory.
    entries_.reserve(size / 2);
    slots_.resize(size);
    for (Slot i = 0; i < entries_.size(); ++i)
      probe(entries_[i], [](Slot slot) { return slot == 0; }) = i + 1;
  }

  std::vector<Task> tasks_;
  std::vector<std::uint32_t> marks_;  // The size of `entries_` at each scope boundary.
  std::vector<Slot> slots_;
  std::vector<Entry> entries_;
  Operation without_signature_;  // The innermost op being visited that is known to have none.
  std::size_t removed_ = 0;
};

}  // namespace detail

/// Replaces each pure op by an equal one that dominates it, and each read-only op by an equal one
/// earlier in its block with no write between. It erases such ops if they are unused. An op with
/// regions takes part if it has no effects and at most 256 ops. Returns the number of ops removed.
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
