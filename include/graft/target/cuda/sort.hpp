// Schedules a stable sort of lines on a whole GPU.
//
//   sort   =>   blocks sort tiles in shared memory
//               for a line of several tiles, each further launch merges pairs of runs
//   top k  =>   blocks keep the best k of their pieces
//               a second launch keeps the best k of those
#pragma once

#include <graft/loop/space.hpp>
#include <graft/target.hpp>
#include <graft/target/cuda/merge.hpp>

namespace graft::loop::detail {

/// Emits the stores for the entry that sorts to `rank` in `line`, guarded by `guard`.
using SortSink = FunctionRef<void(Block&, Expr line, Expr rank, Entry entry, Expr guard)>;

struct SortProblem {
  Expr lines, length;
  /// Loads a key, guarded by `guard`. The key must not be a half or a bool.
  FunctionRef<Expr(Expr line, Expr position, Expr guard)> key;
  bool descending;
  std::optional<std::int64_t> limit;  ///< How many entries of a line are wanted, if not all.
  SortSink sink;
};

/// Returns the type, i32 or i64, in which a sort stores numbers below `count`.
inline Type position_type(Expr count) {
  return {fits_32_bits(count) ? ElementType::i32 : ElementType::i64};
}

class SortSchedule {
 public:
  SortSchedule(Func& func, const SortProblem& problem, const Target& target)
      : func_(func),
        pool_(*func.pool),
        problem_(problem),
        target_(target),
        key_(problem.key(number(0), number(0), truth(pool_, true)).type()),
        position_(position_type(problem.length)),
        wanted_(problem.limit ? min(problem.length, *problem.limit) : problem.length) {}

  /// Appends the launches to the function.
  void run() {
    const Expr length = problem_.length, is_long = less(tile, length);
    for_each_length_bucket(length, [&](std::int64_t longest, Expr when) {
      sort_pieces({length, number(1), number(1)}, Team::covering(longest, sorted_items),
                  both(when, negated(is_long)), given(), to_result());
    });
    if (is_long.as_integer() == 0) return;
    if (problem_.limit && *problem_.limit <= tile / 4) return keep_best(is_long);
    merge_sort(is_long);
  }

 private:
  static constexpr std::int64_t tile = std::int64_t{Team::block_threads} * sorted_items;
  /// No GPU has the memory to sort a longer line.
  static constexpr std::int64_t longest_line = std::int64_t{1} << 38;

  using Source = std::function<Entry(Expr line, Expr at, Expr guard)>;
  using Sink = std::function<void(Block&, Expr line, Expr piece, Expr rank, Entry, Expr guard)>;

  /// A line of `length` entries, divided into `count` pieces. A team reads its piece in `trips`
  /// iterations: first a whole tile, and then as many entries as fit beside the `kept` best so far.
  struct Pieces {
    Expr length, count, trips;
    std::int64_t kept = 0;
  };

  Expr number(std::int64_t n) const { return index(pool_, n); }

  Source given() const {
    return [this](Expr line, Expr at, Expr guard) {
      return Entry{problem_.key(line, at, guard), cast(at, position_)};
    };
  }
  Sink to_result() const {
    return [this](Block& block, Expr line, Expr, Expr rank, Entry entry, Expr guard) {
      problem_.sink(block, line, rank, entry, both(guard, less(rank, wanted_)));
    };
  }

  /// Returns the key that pads a tile. No key sorts after it and the sort is stable, so padding
  /// stays behind the real entries.
  Expr padding() const {
    if (problem_.descending) return identity(pool_, ReduceKind::max, key_);
    return is_float(key_.element) ? constant(pool_, key_, std::numeric_limits<double>::quiet_NaN())
                                  : identity(pool_, ReduceKind::min, key_);
  }

  Entry add_temporaries(Expr when, Expr per_line) {
    const Expr count = select(when, problem_.lines * per_line, number(0));
    const Expr keys = func_.add_buffer(Role::temporary, key_.element, count);
    return {keys, func_.add_buffer(Role::temporary, position_.element, count)};
  }

  void sort_pieces(const Pieces& pieces, Team team, Expr when, const Source& source,
                   const Sink& sink) {
    if (when.as_integer() == 0) return;
    const auto fill = [&](Block& body, Expr block, Expr thread) {
      const SortTile entries(func_, body, team, thread, key_, position_);
      const Expr piece = named_index(body, block % pieces.count, "piece");
      const Expr line = named_index(
          body, block / pieces.count * team.lines_per_block() + team.line_in_block(thread), "line");
      const Expr exists = less(line, problem_.lines);
      const std::int64_t fresh = entries.size() - pieces.kept;
      for_range(body, "trip", pieces.trips, [&](Block& step, Expr trip) {
        const Expr first = piece * (pieces.trips * fresh + pieces.kept) + trip * fresh;
        entries.for_each_slot(step, [&](Block& into, Expr slot) {
          const Expr is_real = both(exists, less(first + slot, pieces.length));
          Entry entry = source(line, first + slot, is_real);
          entry.key = select(is_real, entry.key, padding());
          entries.store(into, slot, entry, either(less(trip, 1), less(pieces.kept - 1, slot)));
        });
        entries.sort(step, problem_.descending);
      });
      entries.for_each_slot(body, [&](Block& into, Expr slot) {
        sink(into, line, piece, slot, entries.at(slot), exists);
      });
    };
    const Expr blocks = ceil_div(problem_.lines, team.lines_per_block()) * pieces.count;
    add_launch(func_.body, both(when, less(0, pieces.length)), blocks, Team::block_threads, fill);
  }

  void keep_best(Expr when) {
    const std::int64_t kept = *problem_.limit, fresh = tile - kept;
    const auto trips_for = [&](Expr count) { return max(ceil_div(count - kept, fresh), 1); };
    // More pieces fill the GPU better, but leave more work for the second launch, which has only
    // one block for each line.
    const Expr most_pieces =
        min(number(4 * target_.multiprocessors) / max(problem_.lines, 1), 4 * tile / kept);
    const Expr trips = trips_for(ceil_div(problem_.length, max(most_pieces, 1)));
    const Expr pieces = max(ceil_div(problem_.length, trips * fresh + kept), 1);
    const Expr count = pieces * kept;
    const Entry best = add_temporaries(when, count);
    sort_pieces({problem_.length, pieces, trips, kept}, {}, when, given(),
                [&](Block& block, Expr line, Expr piece, Expr rank, Entry entry, Expr guard) {
                  best.store(block, line * count + piece * kept + rank, entry,
                             both(guard, less(rank, kept)));
                });
    sort_pieces(
        {count, number(1), trips_for(count), kept}, {}, when,
        [&](Expr line, Expr at, Expr guard) { return best.at(line * count + at, guard); },
        to_result());
  }

  /// The sorted runs of one merge level, and their width. The width is kept in memory so that all
  /// levels share the same two kernels, which are compiled once.
  struct Level {
    Entry runs;
    Expr width;
  };

  void merge_sort(Expr when) {
    const Expr length = problem_.length;
    std::array<Level, 2> levels;
    for (Level& level : levels) {
      level.runs = add_temporaries(when, length);
      level.width = func_.add_buffer(Role::temporary, ElementType::i64, number(1));
    }
    sort_pieces({length, ceil_div(length, tile), number(1)}, {}, when, given(),
                [&](Block& block, Expr line, Expr piece, Expr slot, Entry entry, Expr guard) {
                  store_run(block, levels[0], number(tile), line, piece * tile + slot, entry,
                            guard);
                });
    const std::int64_t longest = std::min(range_of(length).high, longest_line);
    for (std::int64_t width = tile; width < longest; width *= 2) {
      add_launch(func_.body, less(width, length), problem_.lines * ceil_div(length, tile),
                 Team::block_threads, [&](Block& body, Expr block, Expr thread) {
                   merge_pairs(body, block, thread, levels[0], levels[1]);
                 });
      std::swap(levels[0], levels[1]);
    }
  }

  void store_run(Block& block, const Level& to, Expr width, Expr line, Expr rank, Entry entry,
                 Expr guard) const {
    to.runs.store(block, line * problem_.length + rank, entry,
                  both(guard, less(rank, problem_.length)));
    store(block, to.width, number(0), cast(width, to.width.type()), less(line + rank, 1));
  }

  /// Emits one merge level, in which each block produces one tile of a merged run.
  void merge_pairs(Block& body, Expr block, Expr thread, const Level& from, const Level& to) {
    const Expr length = problem_.length, tiles = ceil_div(length, tile);
    const SortTile entries(func_, body, {}, thread, key_, position_);
    const Expr line = named_index(body, block / tiles, "line");
    const Expr first = named_index(body, block % tiles * tile, "first");
    const Expr width = let(body, max(cast(load(from.width, number(0)), index_type), 1), "width");
    const Expr pair = let(body, first - first % (width * 2), "pair");
    const Expr left = let(body, min(width, length - pair), "count");
    const Expr right = let(body, min(width, length - pair - left), "count");
    const Runs runs{from.runs, let(body, line * length + pair, "runs"), left, right};
    const Expr rank = let(body, min(first - pair + entries.own(), left + right), "rank");
    const Expr steps = number(most_bits(min(length, longest_line)));
    entries.publish(body, merge_from(body, runs, rank, steps, index_type, problem_.descending));

    If is_sorted{less(length - 1, width * 2)};
    entries.for_each_slot(is_sorted.then, [&](Block& into, Expr slot) {
      to_result()(into, line, {}, first + slot, entries.at(slot), truth(pool_, true));
    });
    entries.for_each_slot(is_sorted.otherwise, [&](Block& into, Expr slot) {
      store_run(into, to, width * 2, line, first + slot, entries.at(slot), truth(pool_, true));
    });
    body.emplace_back(std::move(is_sorted));
  }

  Func& func_;
  Pool& pool_;
  const SortProblem& problem_;
  const Target& target_;
  Type key_, position_;
  Expr wanted_;
};

}  // namespace graft::loop::detail
