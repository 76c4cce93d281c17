// The GPU's schedule for a Space with row or column reductions. A team of threads runs all the
// stages of a row. The order of operations is fixed, so every run gives the same bits.
//
//   y[i] = sum(x[i, :])   =>   each thread sums its own points of row i
//                              shuffles combine the threads of a warp
//                              shared memory combines the warps, and member 0 stores y[i]
#pragma once

#include <graft/target/cuda/layout.hpp>

namespace graft::loop::detail {

class ReductionSchedule {
 public:
  ReductionSchedule(Func& func, const Space& space, const Layout& layout)
      : func_(func),
        pool_(*func.pool),
        space_(space),
        layout_(layout),
        rows_each_(layout.grain.across_rows ? layout.grain.width : 1),
        row_(pool_, layout.grain.width),
        whole_row_(pool_, rows_each_) {}

  void run(Block& out, Expr when) {
    const Expr count = point_count(pool_, space_.parallel) / rows_each_;
    const int per_block = layout_.block_threads() / layout_.team;
    const auto fill = [&](Block& body, Expr block, Expr thread) {
      thread_ = thread;
      member_ = named_index(body, thread / layout_.stride % layout_.team, "member");
      const Expr wanted = block * per_block + group() * layout_.stride + thread % layout_.stride;
      // Threads past the last row repeat it, since all must reach the shuffles and barriers.
      row_exists_ = less(wanted, count);
      const Expr row = named_index(body, min(wanted, count - 1), "row") * rows_each_;
      whole_row_.spread(space_.parallel, row);
      if (layout_.grain.across_rows) {
        row_.spread(space_.parallel, row);
      } else {
        row_.place(space_.parallel, row);
      }
      length_ = whole_row_(point_count(pool_, space_.reduced), 0);
      for (const Stage& stage : stages_of(space_)) sweep(body, stage);
    };
    add_launch(out, when, ceil_div(count, per_block), layout_.block_threads(), fill);
  }

 private:
  /// An f32 sum that accumulates more terms than this in sequence is kept in f64.
  static constexpr std::int64_t longest_f32_chain = 256;

  /// Returns which group of `stride` interleaved teams this thread is in, within its block.
  Expr group() const { return thread_ / (layout_.team * layout_.stride); }

  /// Emits `layout_.steps` vectors from `first` on. Returns their partial results, one for each
  /// reduction and each of the thread's rows.
  Exprs take_steps(Block& block, const Stage& stage, Expr first) {
    const int width = layout_.grain.width;
    std::vector<Exprs> terms(stage.reductions.size() * rows_each_);
    for (int step = 0; step < layout_.steps; ++step) {
      const Expr at = first + step * layout_.points_per_step() + member_ * (width / rows_each_);
      Points points = row_;
      if (layout_.grain.across_rows) {
        points.place(space_.reduced, at);
      } else {
        points.spread(space_.reduced, at);
      }
      points.guard(space_.reduced, less(at, length_));
      for (std::size_t i = 0; i < stage.reductions.size(); ++i) {
        const Expr r = stage.reductions[i];
        for (int k = 0; k < width; ++k) {
          terms[i * rows_each_ + k % rows_each_].push_back(
              select(points.active(), points(r[0], k), identity(pool_, r.reduce_kind(), r.type())));
        }
      }
      for (const Store& s : stage.stores) points.store(block, s, row_exists_);
    }
    Exprs sums;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      sums.push_back(combine_pairwise(stage.reductions[i / rows_each_].reduce_kind(), terms[i]));
    }
    return sums;
  }

  /// Like `take_steps`, but loops over the whole row.
  Exprs loop_over_row(Block& body, const Stage& stage) {
    const std::int64_t chunk = std::int64_t{layout_.steps} * layout_.points_per_step();
    const Expr trips = ceil_div(length_, chunk);
    Exprs states;
    for (const Expr r : stage.reductions) {
      const bool widen = r.reduce_kind() == ReduceKind::sum &&
                         r.type().element == ElementType::f32 &&
                         range_of(trips).high > longest_f32_chain;
      const Expr start =
          identity(pool_, r.reduce_kind(), widen ? Type{ElementType::f64} : r.type());
      for (int k = 0; k < rows_each_; ++k) states.push_back(declare_state(body, start));
    }
    for_range(body, "j", trips, [&](Block& inner, Expr j) {
      const Exprs sums = take_steps(inner, stage, j * chunk);
      for (std::size_t i = 0; i < states.size(); ++i) {
        const ReduceKind kind = stage.reductions[i / rows_each_].reduce_kind();
        inner.emplace_back(
            Assign{states[i], combine(kind, states[i], cast(sums[i], states[i].type()))});
      }
    });
    for (std::size_t i = 0; i < states.size(); ++i) {
      states[i] = cast(states[i], stage.reductions[i / rows_each_].type());
    }
    return states;
  }

  /// Replaces each thread's partial results in `totals` by the totals of its whole team.
  void combine_team(Block& body, const Stage& stage, Exprs& totals) {
    const int stride = layout_.stride;
    const int in_warp = std::min(layout_.team, warp_threads / stride);
    const int warps = layout_.team / in_warp;
    const auto kind = [&](std::size_t i) { return stage.reductions[i / rows_each_].reduce_kind(); };
    const auto shuffle = [&](std::size_t i, Expr value, int members) {
      return let(body, across_threads(kind(i), value, (members - 1) * stride), name_of(kind(i)));
    };
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = shuffle(i, totals[i], in_warp);
    if (warps == 1 || totals.empty()) return;

    const auto slot = [&](Expr warp) { return warp * stride + thread_ % stride; };
    const Expr slots = index(pool_, layout_.block_threads() / warp_threads * stride);
    Exprs buffers;
    for (const Expr total : totals) {
      buffers.push_back(func_.add_buffer(Role::shared, total.type().element, slots));
      store(body, buffers.back(), slot(thread_ / warp_threads), total,
            less(thread_ % warp_threads, index(pool_, stride)));
    }
    add_barrier(body);
    // Each warp's members divide the loads of the warps' totals among them, and shuffle again.
    const int readers = std::min(in_warp, warps);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      Exprs parts;
      for (int first = 0; first < warps; first += readers) {
        parts.push_back(load(buffers[i], slot(group() * warps + member_ % readers + first)));
      }
      totals[i] = shuffle(i, combine_pairwise(kind(i), parts), readers);
    }
  }

  void sweep(Block& body, const Stage& stage) {
    Exprs totals =
        layout_.held ? take_steps(body, stage, index(pool_, 0)) : loop_over_row(body, stage);
    combine_team(body, stage, totals);
    for (std::size_t i = 0; i < stage.reductions.size(); ++i) {
      const Expr r = stage.reductions[i];
      for (int k = 0; k < layout_.grain.width; ++k) {
        Expr total = totals[i * rows_each_ + k % rows_each_];
        // A sum starts from +0, so that it is never -0.
        if (r.reduce_kind() == ReduceKind::sum && is_float(r.type().element) && layout_.held) {
          total = total + identity(pool_, ReduceKind::sum, r.type());
        }
        row_.set(r, k, total);
        whole_row_.set(r, k % rows_each_, total);
      }
    }
    If leader{both(row_exists_, less(member_, index(pool_, 1)))};
    for (const Store& s : stage.row_stores) whole_row_.store(leader.then, s, truth(pool_, true));
    body.emplace_back(std::move(leader));
  }

  Func& func_;
  Pool& pool_;
  const Space& space_;
  Layout layout_;
  int rows_each_;     // The number of rows that one thread works on.
  Points row_;        // A vector of points, placed in the parallel axes only.
  Points whole_row_;  // One point for each of the thread's rows.
  Expr thread_, member_, row_exists_, length_;
};

}  // namespace graft::loop::detail
