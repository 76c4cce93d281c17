// Chooses a GPU schedule for each Space. Afterwards every top-level statement is a launch: see
// launch.hpp.
//
//   space (i < n) { ... }   =>   parallel block < ... { parallel thread < 256 { ... } }
#pragma once

#include <graft/loop/split_reduction.hpp>
#include <graft/target/cuda/aligned_sizes.hpp>
#include <graft/target/cuda/narrow_indices.hpp>
#include <graft/target/cuda/reduction.hpp>
#include <graft/target/cuda/transpose.hpp>

namespace graft::loop::detail {

/// Moves the contiguous axis to the end of its list, parallel or reduced. Returns whether it is
/// parallel.
inline bool put_contiguous_axis_last(Space& space) {
  const Expr axis = contiguous_axis(space);
  const bool parallel = std::ranges::count(space.parallel, axis) != 0;
  Exprs& axes = parallel ? space.parallel : space.reduced;
  if (const auto at = std::ranges::find(axes, axis); at != axes.end())
    std::rotate(at, at + 1, axes.end());
  return parallel;
}

inline Grain find_grain(Pool& pool, Space& space) {
  if (put_contiguous_axis_last(space)) {
    return {true, access_width(space, space.parallel, space.parallel.back().extent())};
  }
  return {false, access_width(space, space.reduced, point_count(pool, space.reduced))};
}

inline Space with_one_reduced_axis(Pool& pool, Space space) {
  const Expr joined = make_axis("r", point_count(pool, space.reduced));
  const Exprs indices = delinearize(joined, extents_of(space.reduced));
  Substitution join;
  for (std::size_t i = 0; i < indices.size(); ++i) join.add(space.reduced[i], indices[i]);
  substitute(space, join);
  space.reduced = {joined};
  return space;
}

class GpuScheduler {
 public:
  GpuScheduler(Func& func, const Target& target)
      : func_(func), pool_(*func.pool), target_(target) {}

  /// Adds the launches for `space`. With symbolic sizes there are up to three versions, of which
  /// one runs: with vector accesses, without them, and with 64-bit indices.
  void add(const Space& space) {
    if (space.stores.empty()) return;
    Block earlier = std::exchange(launches, {});
    Expr is_ragged = truth(pool_, true);
    if (const auto aligned =
            align_sizes(func_, space, [this](Space each) { return width_of(std::move(each)); })) {
      add_version(aligned->space, aligned->when);
      is_ragged = negated(aligned->when);
    }
    add_version(space, is_ragged);
    const Expr is_huge = negated(narrow_indices(pool_, launches));
    if (is_huge.as_integer() != 0) add_version(space, is_huge, false);
    launches.insert(launches.begin(), std::make_move_iterator(earlier.begin()),
                    std::make_move_iterator(earlier.end()));
  }

  /// Adds a launch in which each thread runs one iteration of `tasks`.
  void add(For tasks) {
    constexpr int threads = 64;
    const auto fill = [&](Block& body, Expr block, Expr thread) {
      const Expr task = named_index(body, block * threads + thread, "task");
      If exists{less(task, tasks.extent), std::move(tasks.body)};
      Substitution place(tasks.axis, task);
      for_each_stmt(exists.then, [&](Stmt& stmt) {
        for (Expr* root : expressions_of(stmt)) *root = place(*root);
      });
      body.emplace_back(std::move(exists));
    };
    add_launch(launches, truth(pool_, true), ceil_div(tasks.extent, threads), threads, fill);
  }

  Block launches;

 private:
  /// Rows of unknown length get a kernel for each of these bounds, and one for any length.
  static constexpr std::array<std::int64_t, 2> length_buckets{128, 1024};

  int width_of(Space space) const {
    if (!space.reduced.empty()) return find_grain(pool_, space).width;
    put_contiguous_axis_last(space);
    const TransposeSchedule tiled(func_, space);
    return tiled.applies() ? tiled.width() : access_width(space, space.parallel);
  }

  void add_version(Space space, Expr when, bool has_buckets = true) {
    if (!space.reduced.empty()) return add_reduction(space, when, has_buckets);
    put_contiguous_axis_last(space);
    if (TransposeSchedule tiled(func_, space); tiled.applies()) return tiled.run(launches, when);
    schedule_gpu_pointwise(pool_, space, target_, launches, when);
  }

  void add_rows(const Space& space, Grain grain, std::int64_t longest, Expr when) {
    if (when.as_integer() == 0) return;
    const std::int64_t rows = estimate(point_count(pool_, space.parallel));
    const Layout layout = LayoutChooser(space, grain, target_).choose(rows, longest);
    ReductionSchedule(func_, space, layout).run(launches, when);
  }

  void add_reduction(Space& space, Expr when, bool has_buckets) {
    const Grain grain = find_grain(pool_, space);
    const Expr length = point_count(pool_, space.reduced);
    const std::int64_t longest = range_of(length).high;
    if (!length.variables().empty()) return add_rows(space, grain, longest, when);

    Expr remaining = both(when, negated(add_split(space, grain, length, when)));
    for (const std::int64_t bound : length_buckets) {
      if (!has_buckets || grain.across_rows || length.as_integer() || longest <= bound) break;
      const Expr fits = less(length, index(pool_, bound + 1));
      add_rows(space, grain, bound, both(remaining, fits));
      remaining = both(remaining, negated(fits));
    }
    add_rows(space, grain, longest, remaining);
  }

  /// Adds a split reduction for rows that are long, and too few to fill the GPU: blocks reduce
  /// pieces of them, and a second launch combines the pieces. Returns the condition under which it
  /// runs.
  Expr add_split(const Space& space, Grain grain, Expr length, Expr allowed) {
    const Expr rows = point_count(pool_, space.parallel);
    const bool one_stage = stages_of(space).size() == 1;
    // Attention's rows match this case, and would pay for extra kernels that never run.
    if (!one_stage && !rows.as_integer() && !length.as_integer()) return truth(pool_, false);

    const Layout whole = LayoutChooser(space, grain, target_).choose(estimate(rows), INT64_MAX);
    const std::int64_t rows_per_block = grain.across_rows ? whole.stride * grain.width : 1;
    const std::int64_t shortest = grain.across_rows ? std::max(256, 8 * whole.team) : 8192;
    // Each stage costs two launches and a read of its row from memory, so with several stages the
    // GPU must be emptier for a split to pay.
    const std::int64_t few_blocks =
        one_stage ? 2 * target_.multiprocessors : target_.multiprocessors / 4;
    // A piece is short enough to stay on chip between stages, while a whole row is not.
    const bool saves_a_pass = saves_a_pass_in_pieces(func_, space);
    const Expr when =
        both(allowed, both(saves_a_pass ? truth(pool_, true)
                                        : less(rows, index(pool_, few_blocks * rows_per_block)),
                           less(index(pool_, 4 * shortest), length)));
    if (when.as_integer() == 0) return when;

    const std::int64_t blocks = std::max<std::int64_t>(estimate(rows) / rows_per_block, 1);
    const std::int64_t pieces = std::max<std::int64_t>(4 * target_.multiprocessors / blocks, 2);
    const Expr piece = saves_a_pass
                           ? index(pool_, shortest)
                           : max(ceil_div(length, pieces * shortest), index(pool_, 1)) * shortest;
    for (Space& part : split_reduction(func_, with_one_reduced_axis(pool_, space), piece)) {
      if (part.parallel.size() > space.parallel.size()) {
        add_rows(part, grain, range_of(piece).high, when);
      } else {
        const Grain combining = find_grain(pool_, part);
        const std::int64_t most = range_of(part.reduced[0].extent()).high;
        add_rows(part, combining, saves_a_pass ? most : std::min(pieces, most), when);
      }
    }
    return when;
  }

  Func& func_;
  Pool& pool_;
  const Target& target_;
};

/// Replaces each Space of `func` by launches, and leaves existing launches as they are. It runs as
/// a FuncPass.
inline void schedule_for_gpu(Func& func, const Target& target) {
  GpuScheduler scheduler(func, target);
  for (Stmt& stmt : func.body) {
    For* tasks = stmt.as<For>();
    if (Space* space = stmt.as<Space>()) {
      scheduler.add(*space);
    } else if (tasks != nullptr && tasks->parallel && !as_launch(func, stmt)) {
      scheduler.add(std::move(*tasks));
    } else {
      scheduler.launches.push_back(std::move(stmt));
    }
  }
  func.body = std::move(scheduler.launches);
}

}  // namespace graft::loop::detail
