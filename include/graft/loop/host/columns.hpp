// The host's schedule for reductions across memory. A task takes a strip of neighbouring columns,
// with the lanes across them, and streams each line of the strip into an array of accumulators.
#pragma once

#include <graft/loop/host/rows.hpp>

namespace graft::loop::detail {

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
  /// A float sum moves into an f64 total after this many lines, which bounds its error.
  static constexpr std::int64_t block_lines = 256;

  struct Accumulator {
    Expr reduction, running;
    Expr total;  // null unless the sum is blocked
  };

  template <class Body>
  void across_strip(Block& block, const Substitution& at, Body&& body) {
    strip_.sweep(block, at, 1, [&](Block&, Lanes& lanes, int) {
      for (const Expr buffer : buffers_) lanes.has_room(buffer);
      for (const Accumulator& a : finished_) {
        lanes.read_as(a.reduction,
                      cast(load(a.total ? a.total : a.running, column_), a.reduction.type()));
      }
      body(lanes);
    });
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

    const auto add_line = [&](Block& block, const Substitution& here) {
      across_strip(block, here, [&](Lanes& lanes) {
        for (const Accumulator& a : accumulators) {
          lanes.store(
              a.running, column_,
              lanes(combine(a.reduction.reduce_kind(), load(a.running, column_), a.reduction[0])));
        }
        store_all(plan_, stage.stores, lanes);
      });
    };
    const Exprs& reduced = plan_.space.reduced;
    if (blocked) {
      Exprs extents = extents_of(reduced);
      for (Expr& extent : extents) extent = at(extent);
      const Expr lines = at(lines_);
      for_range(task, "b", ceil_div(lines, block_lines), [&](Block& block, Expr b) {
        for_range(block, "r", min(lines - b * block_lines, block_lines), [&](Block& line, Expr r) {
          Substitution here = at;
          const Exprs place = delinearize(b * block_lines + r, extents);
          for (std::size_t i = 0; i < place.size(); ++i) here.add(reduced[i], place[i]);
          add_line(line, here);
        });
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
      for_axes(task, {reduced.data(), reduced.size()}, at, add_line);
    }

    finished_.insert(finished_.end(), accumulators.begin(), accumulators.end());
    across_strip(task, at, [&](Lanes& lanes) { store_all(plan_, stage.row_stores, lanes); });
  }

  const HostPlan& plan_;
  Expr lines_;
  Run strip_;
  Expr column_;  // the vector axis, counted from the strip's edge
  std::vector<Accumulator> finished_;
  Exprs buffers_;
};

}  // namespace graft::loop::detail
