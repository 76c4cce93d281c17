// The host's schedule for column reductions, whose contiguous axis is a parallel one. A task takes
// a strip of adjacent columns, vectorises across them, and adds each line of the strip to an array
// of accumulators. A line is the strip's elements at one point of the reduced axes.
//
//   y[j] = sum(x[:, j])   =>   parallel strip {
//                                for r { acc[:] += x[r, strip] }
//                                y[strip] = acc[:]
//                              }
#pragma once

#include <graft/target/host/rows.hpp>

namespace graft::loop::detail {

/// The most columns that one task takes.
inline constexpr std::int64_t strip_width = 1024;

class ColumnSchedule {
 public:
  explicit ColumnSchedule(const HostPlan& plan)
      : plan_(plan), lines_(point_count(plan.pool(), plan.space.reduced)) {}

  void run(Block& out) {
    for_tasks(out, plan_.pool(), plan_.space.parallel, {tile_of(plan_.axis, strip_width)},
              estimate(lines_), [&](Block& task, Substitution& at, std::span<const Tile> tiles) {
                strip_ = {plan_.axis, tiles[0].first, tiles[0].count, plan_.width};
                column_ = plan_.axis - strip_.first;
                for (const Stage& stage : stages_of(plan_.space)) sweep(task, at, stage);
              });
  }

 private:
  /// A float sum is flushed into an f64 total after this many lines, to bound its rounding error.
  static constexpr std::int64_t block_lines = 256;

  struct Accumulator {
    Expr reduction, running;
    Expr total;  // The f64 total, or null if the sum is never flushed.
  };

  template <class Body>
  void across_strip(Block& block, const Substitution& at, Body&& body) {
    strip_.sweep(block, at, 1, [&](Block&, Lanes& lanes, int) {
      for (const Expr buffer : buffers_) lanes.mark_padded(buffer);
      body(lanes);
    });
  }

  /// Adds `together` lines, from `first` on, to the accumulators.
  void add_lines(Block& block, Substitution& at, const Stage& stage,
                 const std::vector<Accumulator>& accumulators, Expr first, int together) {
    const Exprs& reduced = plan_.space.reduced;
    Exprs extents = extents_of(reduced);
    for (Expr& extent : extents) extent = at(extent);
    std::vector<Exprs> terms(accumulators.size());
    std::vector<Store> stores;
    for (int k = 0; k < together; ++k) {
      Substitution line;
      const Exprs place = delinearize(first + k, extents);
      for (std::size_t i = 0; i < place.size(); ++i) line.add(reduced[i], place[i]);
      for (std::size_t i = 0; i < terms.size(); ++i)
        terms[i].push_back(line(finished_(accumulators[i].reduction[0])));
      for (const Store& s : stage.stores)
        stores.push_back({s.buffer, line(s.index), line(finished_(s.value)), s.guard});
    }
    across_strip(block, at, [&](Lanes& lanes) {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        const Accumulator& a = accumulators[i];
        const ReduceKind kind = a.reduction.reduce_kind();
        lanes.store(
            a.running, column_,
            lanes(combine(kind, load(a.running, column_), combine_pairwise(kind, terms[i]))));
      }
      store_all(plan_, stores, lanes);
    });
  }

  /// Returns how many lines one iteration adds. Cheap lines are unrolled, so that they share one
  /// load and store of the accumulators.
  int lines_together(const Stage& stage) const {
    constexpr std::int64_t little_work = 8;
    Space sums;
    for (const Expr r : stage.reductions) sums.stores.push_back({{}, column_, r[0], {}});
    return stage.stores.empty() && estimate(lines_) >= 16 && operation_count(sums) <= little_work
               ? 4
               : 1;
  }

  void sweep(Block& task, Substitution& at, const Stage& stage) {
    Pool& pool = plan_.pool();
    const auto new_buffer = [&](ElementType type) {
      const Expr room = index(pool, range_of(strip_.count).high + plan_.width);
      return buffers_.emplace_back(plan_.func.add_buffer(Role::local, type, room));
    };
    const bool blocked =
        range_of(lines_).high > block_lines && std::ranges::any_of(stage.reductions, is_float_sum);
    std::vector<Accumulator> accumulators;
    accumulators.reserve(stage.reductions.size());
    for (const Expr r : stage.reductions) {
      accumulators.push_back({r, new_buffer(r.type().element),
                              blocked && is_float_sum(r) ? new_buffer(ElementType::f64) : Expr()});
    }
    const auto clear = [&](Lanes& lanes, Expr buffer, ReduceKind kind) {
      lanes.store(buffer, column_, lanes(identity(pool, kind, buffer.type())));
    };
    across_strip(task, at, [&](Lanes& lanes) {
      for (const Accumulator& a : accumulators) {
        clear(lanes, a.running, a.reduction.reduce_kind());
        if (a.total) clear(lanes, a.total, ReduceKind::sum);
      }
    });

    const int together = lines_together(stage);
    const auto add_stretch = [&](Block& block, Expr first, Expr count) {
      for_range(block, "r", count / together, [&](Block& inner, Expr r) {
        add_lines(inner, at, stage, accumulators, first + r * together, together);
      });
      for_range(block, "r", count % together, [&](Block& inner, Expr r) {
        add_lines(inner, at, stage, accumulators, first + count / together * together + r, 1);
      });
    };
    const Expr lines = at(lines_);
    if (blocked) {
      for_range(task, "b", ceil_div(lines, block_lines), [&](Block& block, Expr b) {
        add_stretch(block, b * block_lines, min(lines - b * block_lines, block_lines));
        across_strip(block, at, [&](Lanes& lanes) {
          for (const Accumulator& a : accumulators) {
            if (!a.total) continue;
            lanes.store(
                a.total, column_,
                lanes(load(a.total, column_) + cast(load(a.running, column_), a.total.type())));
            clear(lanes, a.running, ReduceKind::sum);
          }
        });
      });
    } else {
      add_stretch(task, index(pool, 0), lines);
    }

    for (const Accumulator& a : accumulators)
      finished_.add(a.reduction,
                    cast(load(a.total ? a.total : a.running, column_), a.reduction.type()));
    std::vector<Store> stores = stage.row_stores;
    for (Store& s : stores) s.value = finished_(s.value);
    across_strip(task, at, [&](Lanes& lanes) { store_all(plan_, stores, lanes); });
  }

  const HostPlan& plan_;
  Expr lines_;
  Run strip_;
  Expr column_;            // The vector axis, relative to the start of the strip.
  Substitution finished_;  // Maps each reduction of the earlier stages to a load of its total.
  Exprs buffers_;
};

}  // namespace graft::loop::detail
