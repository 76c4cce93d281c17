// The host's schedules for a Space without reductions: plain vector loops, a tiled transpose, and a
// schedule for a very short innermost axis.
//
//   space (i < n) { y[i] = f(x[i]) }   =>   parallel task { for j { y[...]:8 = f(x[...]:8) } }
#pragma once

#include <graft/target/host/runs.hpp>
#include <graft/target/host/unroll.hpp>

namespace graft::loop::detail {

inline void store_all(const HostPlan& plan, const std::vector<Store>& stores, Lanes& lanes) {
  for (const Store& s : stores) lanes.store(s.buffer, s.index, lanes(s.value), plan.streams(s));
}

/// Loads that are contiguous along the axis `across`, and strided along the vector axis.
struct Transposed {
  Expr across;
  std::vector<Expr> loads;
};

inline Transposed find_transposed(const HostPlan& plan) {
  Transposed found;
  const auto is_long = [&](Expr axis) { return estimate(axis.extent()) >= plan.width; };
  if (!plan.axis || plan.width == 1 || !is_long(plan.axis)) return found;
  for (const Access& a : accesses_of(plan.space)) {
    if (!a.load || a.load[2].as_integer() != 1 || a.load.type() == bool_type) continue;
    const Expr stride = stride_of(a.index, plan.axis);
    if (!stride || !stride.variables().empty() || range_of(stride).high <= 1) continue;
    for (const Expr axis : plan.space.parallel) {
      if (!is_contiguous(a.index, axis) || !is_long(axis) || (found.across && found.across != axis))
        continue;
      found.across = axis;
      found.loads.push_back(a.load);
    }
  }
  return found;
}

/// Schedules a Space with transposed loads. Each task transposes a tile of each such load into a
/// local panel, then vectorises along the panel's rows.
inline void schedule_transposed(const HostPlan& plan, const Transposed& transposed, Block& out) {
  constexpr std::int64_t panel_rows = 64;
  // Long rows stream best, but all the panels together must fit in the L2 cache.
  const std::int64_t panel_columns = transposed.loads.size() == 1   ? 1024
                                     : transposed.loads.size() == 2 ? 512
                                                                    : 256;
  // A power-of-two pitch would make the rows conflict in the same cache sets.
  const std::int64_t pitch = panel_columns + 16;
  Pool& pool = plan.pool();
  const std::vector<Tile> panel{tile_of(plan.axis, panel_columns),
                                tile_of(transposed.across, panel_rows)};
  for_tasks(
      out, pool, plan.space.parallel, panel, 1,
      [&](Block& task, Substitution& at, std::span<const Tile> tiles) {
        const Tile& columns = tiles[0];
        const Tile& rows = tiles[1];
        Substitution corner = at;
        corner.add(columns.axis, columns.first);
        corner.add(rows.axis, rows.first);
        std::vector<Expr> panels;
        for (const Expr source : transposed.loads) {
          panels.push_back(plan.func.add_buffer(Role::local, source.type().element,
                                                index(pool, panel_rows * pitch)));
          task.emplace_back(Call{"transpose",
                                 {panels.back(), index(pool, pitch), source[0], corner(source[1]),
                                  stride_of(source[1], plan.axis), columns.count, rows.count}});
        }
        for_range(task, "i", rows.count, [&](Block& row, Expr i) {
          at.add(rows.axis, rows.first + i);
          Run{plan.axis, columns.first, columns.count, plan.width, true}.sweep(
              row, at, plan.least_unroll(), [&](Block&, Lanes& lanes, int) {
                for (std::size_t k = 0; k < panels.size(); ++k) {
                  lanes.read_as(transposed.loads[k],
                                load(panels[k], i * pitch + plan.axis - columns.first));
                }
                store_all(plan, plan.space.stores, lanes);
              });
        });
      });
}

/// Schedules plain vector loops. Each iteration computes `unroll` vectors, and the vector axis is
/// tiled in multiples of that.
inline void schedule_runs(const HostPlan& plan, int unroll, Block& out) {
  Pool& pool = plan.pool();
  const std::int64_t turn = std::int64_t{plan.width} * unroll;
  std::vector<Tile> along;
  if (plan.axis) along.push_back(tile_of(plan.axis, points_per_task / turn * turn));
  for_tasks(out, pool, plan.space.parallel, along, 1,
            [&](Block& task, Substitution& at, std::span<const Tile> tiles) {
              const Run whole =
                  plan.axis ? Run{plan.axis, tiles[0].first, tiles[0].count, plan.width, true}
                            : Run{{}, index(pool, 0), index(pool, 1)};
              const auto body = [&](Block&, Lanes& lanes, int) {
                store_all(plan, plan.space.stores, lanes);
              };
              if (const auto inside = interior_of(plan, whole, at))
                return sweep_with_peeled_border(*inside, whole, task, at, unroll, body);
              for (const Run& run : runs_between_edges(plan, whole))
                run.sweep(task, at, unroll, body);
            });
}

/// Collapses a vector axis that is shorter than a vector, such as a pixel's colours, with the next
/// outer axis of the stores. The loop is unrolled to cover a whole number of the short rows, so
/// loads that do not collapse follow a fixed pattern. Returns false, and emits nothing, if that is
/// impossible or unprofitable.
inline bool schedule_joined(const HostPlan& plan, Block& out) {
  const std::int64_t length = plan.axis.extent().as_integer().value_or(0);
  if (length < 2 || length >= plan.width) return false;
  const auto outer = std::ranges::find_if(plan.space.parallel, [&](Expr axis) {
    return std::ranges::all_of(plan.space.stores, [&](const Store& s) {
      return is_contiguous(s.index, plan.axis) && stride_of(s.index, axis) == plan.axis.extent();
    });
  });
  if (outer == plan.space.parallel.end() || estimate(outer->extent()) < plan.width) return false;

  const Expr joined = make_axis("i", outer->extent() * length);
  Space space = plan.space;
  std::ranges::replace(space.parallel, *outer, joined);
  space.parallel.erase(std::ranges::find(space.parallel, plan.axis));
  Substitution join(*outer, joined / length);
  join.add(plan.axis, joined % length);
  substitute(space, join);
  const auto unroll = static_cast<int>(length / std::gcd<std::int64_t>(length, plan.width));
  const auto scattered = std::ranges::count_if(
      accesses_of(space), [&](const Access& a) { return !stride_of(a.index, joined); });
  if (unroll * (operation_count(space) + scattered * plan.width) > most_unrolled_operations)
    return false;
  schedule_runs({plan.func, space, joined, plan.width, false}, unroll, out);
  return true;
}

inline void schedule_pointwise(HostPlan plan, Block& out) {
  if (const Transposed transposed = find_transposed(plan); transposed.across)
    return schedule_transposed(plan, transposed, out);
  if (plan.axis && schedule_joined(plan, out)) return;
  // For a few elements, scalar code is quicker than a masked vector.
  if (plan.axis && range_of(plan.axis.extent()).high <= 3) plan.width = 1;
  schedule_runs(plan, plan.least_unroll(), out);
}

}  // namespace graft::loop::detail
