// The steps of a stable merge sort on a GPU: one thread's share of a merge, and the sort of a tile
// in shared memory.
#pragma once

#include <graft/loop/sort.hpp>
#include <graft/target/cuda/team.hpp>

namespace graft::loop::detail {

/// The number of consecutive entries that one thread handles. It is odd, to avoid bank conflicts
/// between neighbouring threads.
inline constexpr int sorted_items = 9;

/// A key and its original position in the line. It also serves as a pair of buffers of such
/// entries.
struct Entry {
  Expr key, position;

  Entry at(Expr index, Expr guard = {}) const {
    return {load(key, index, guard), load(position, index, guard)};
  }
  Entry named(Block& block) const { return {let(block, key, "key"), let(block, position, "from")}; }
  Entry unless(Expr condition, Entry other) const {
    return {select(condition, other.key, key), select(condition, other.position, position)};
  }
  void store(Block& block, Expr index, Entry entry, Expr guard = {}) const {
    loop::store(block, key, index, entry.key, guard);
    loop::store(block, position, index, entry.position, guard);
  }
};

/// Two adjacent sorted runs, of which the left starts at index `first` of `buffers`.
struct Runs {
  Entry buffers;
  Expr first, left_count, right_count;
};

/// Returns `sorted_items` entries of the merged runs, starting at `rank`. A binary search of
/// `steps` iterations finds how many of the earlier entries come from the left run (the "merge
/// path"). The type `counter` must be able to hold that number.
inline std::vector<Entry> merge_from(Block& block, const Runs& runs, Expr rank, Expr steps,
                                     Type counter, bool descending) {
  const auto left_key = [&](Expr i, Expr guard = {}) {
    return load(runs.buffers.key, runs.first + i, guard);
  };
  const auto right_key = [&](Expr j, Expr guard = {}) {
    return left_key(runs.left_count + j, guard);
  };
  const Expr low = declare_state(block, cast(max(rank - runs.right_count, 0), counter), "low");
  const Expr high = declare_state(block, cast(min(rank, runs.left_count), counter), "high");
  for_range(block, "step", steps, [&](Block& step, Expr) {
    add_if(step, less(low, high), [&](Block& then) {
      const Expr middle = let(then, (cast(low, index_type) + cast(high, index_type)) / 2, "middle");
      const Expr is_too_far =
          let(then, sorts_before(right_key(rank - 1 - middle), left_key(middle), descending));
      then.emplace_back(Assign{low, select(is_too_far, low, cast(middle + 1, counter))});
      then.emplace_back(Assign{high, select(is_too_far, cast(middle, counter), high)});
    });
  });

  Expr i = let(block, cast(low, index_type), "left"), j = let(block, rank - i, "right");
  std::vector<Entry> merged;
  for (int k = 0; k < sorted_items; ++k) {
    const Expr has_left = let(block, less(i, runs.left_count));
    const Expr has_right = let(block, less(j, runs.right_count));
    const Expr a = let(block, left_key(i, has_left)), b = let(block, right_key(j, has_right));
    const Expr takes_right =
        let(block, both(has_right, either(negated(has_left), sorts_before(b, a, descending))));
    const Expr at = runs.first + select(takes_right, runs.left_count + j, i);
    const Expr position = load(runs.buffers.position, at, either(has_left, has_right));
    merged.push_back(Entry{select(takes_right, b, a), position}.named(block));
    i = let(block, select(takes_right, i, i + 1), "left");
    j = let(block, rank + (k + 1) - i, "right");
  }
  return merged;
}

/// A tile of entries in shared memory, with `sorted_items` slots for each thread of a team.
class SortTile {
 public:
  SortTile(Func& func, Block& body, Team team, Expr thread, Type key, Type position)
      : team_(team),
        member_(named_index(body, team.member(thread), "member")),
        first_(named_index(body, team.line_in_block(thread) * size(), "tile")) {
    const Expr count = index(*func.pool, std::int64_t{Team::block_threads} * sorted_items);
    buffers_.key = func.add_buffer(Role::shared, key.element, count);
    buffers_.position = func.add_buffer(Role::shared, position.element, count);
  }

  int size() const { return team_.size * sorted_items; }
  /// Returns the first of this thread's consecutive slots.
  Expr own() const { return member_ * sorted_items; }
  Entry at(Expr slot) const { return buffers_.at(first_ + slot); }
  void store(Block& block, Expr slot, Entry entry, Expr guard = {}) const {
    buffers_.store(block, first_ + slot, entry, guard);
  }

  /// Calls `visit(block, slot)` for each slot in coalesced order: neighbouring threads get
  /// neighbouring slots.
  template <class Visit>
  void for_each_slot(Block& block, Visit&& visit) const {
    for (int k = 0; k < sorted_items; ++k) visit(block, member_ + k * team_.size);
  }

  /// Stores the thread's entries in its own slots, and waits for the others.
  void publish(Block& block, const std::vector<Entry>& entries) const {
    for (int k = 0; k < sorted_items; ++k) store(block, own() + k, entries[k]);
    add_barrier(block);
  }

  /// Sorts the tile. Each thread sorts its own entries in registers, and then runs are merged in
  /// pairs until one is left.
  void sort(Block& block, bool descending) const {
    add_barrier(block);
    std::vector<Entry> entries(sorted_items);
    for (int k = 0; k < sorted_items; ++k) entries[k] = at(own() + k).named(block);
    for (int round = 0; round < sorted_items; ++round) {  // Swapping only neighbours is stable.
      for (int k = round % 2; k + 1 < sorted_items; k += 2) {
        const Entry a = entries[k], b = entries[k + 1];
        const Expr swaps = let(block, sorts_before(b.key, a.key, descending));
        entries[k] = a.unless(swaps, b).named(block);
        entries[k + 1] = b.unless(swaps, a).named(block);
      }
    }
    publish(block, entries);

    constexpr Type counter{ElementType::u16};
    Pool& pool = member_.pool();
    // Threads per run.
    const Expr threads = declare_state(block, constant(pool, counter, 1), "threads");
    const Expr rounds = index(pool, std::countr_zero(static_cast<unsigned>(team_.size)));
    for_range(block, "round", rounds, [&](Block& step, Expr round) {
      const Expr each = let(step, min(max(cast(threads, index_type), 1), team_.size), "each");
      const Expr rank = let(step, member_ % (each * 2) * sorted_items, "rank");
      const Runs runs{buffers_, let(step, first_ + own() - rank, "runs"), each * sorted_items,
                      each * sorted_items};
      const Expr steps = round + std::bit_width(unsigned{sorted_items});
      const std::vector<Entry> merged = merge_from(step, runs, rank, steps, counter, descending);
      add_barrier(step);
      publish(step, merged);
      step.emplace_back(Assign{threads, threads + threads});
    });
  }

 private:
  Team team_;
  Expr member_, first_;
  Entry buffers_;
};

}  // namespace graft::loop::detail
