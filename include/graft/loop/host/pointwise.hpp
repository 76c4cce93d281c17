// The host's schedules for a Space without reductions.
#pragma once

#include <graft/loop/host/lanes.hpp>
#include <graft/loop/host/tasks.hpp>

namespace graft::loop::detail {

inline void store_all(const HostPlan& plan, const std::vector<Store>& stores, Lanes& lanes) {
  for (const Store& s : stores) lanes.store(s.buffer, s.index, lanes(s.value), plan.streams(s));
}

/// Loads that are contiguous along `across`, and so scattered along the vector axis.
struct Transposed {
  Expr across;
  std::vector<Expr> loads;
};

inline Transposed find_transposed(const HostPlan& plan) {
  Transposed found;
  const auto is_long = [&](Expr axis) { return estimate(axis.extent()) >= plan.width; };
  if (!plan.axis || plan.width == 1 || !is_long(plan.axis)) return found;
  for (const Access& a : accesses_of(plan.space)) {
    if (!a.load || a.load[2].as_integer() != 1 || size_of(a.load.type().element) != 4) continue;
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

/// Each task turns a tile of the transposed loads into a panel, then works along the panel's rows.
inline void schedule_transposed(const HostPlan& plan, const Transposed& transposed, Block& out) {
  constexpr std::int64_t panel_rows = 64;
  // Long rows stream best, and all panels together must stay in the second-level cache.
  const std::int64_t panel_columns = transposed.loads.size() == 1   ? 1024
                                     : transposed.loads.size() == 2 ? 512
                                                                    : 256;
  const std::int64_t pitch = panel_columns + 16;  // Rows a power of two apart share cache sets.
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
          Run{plan.axis, columns.first, columns.count, plan.width}.sweep(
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

inline void schedule_pointwise(const HostPlan& plan, Block& out) {
  if (const Transposed transposed = find_transposed(plan); transposed.across)
    return schedule_transposed(plan, transposed, out);
  Pool& pool = plan.pool();
  std::vector<Tile> along;
  if (plan.axis) along.push_back(tile_of(plan.axis, points_per_task));
  for_tasks(out, pool, plan.space.parallel, along, 1,
            [&](Block& task, Substitution& at, std::span<const Tile> tiles) {
              const Run run = plan.axis ? Run{plan.axis, tiles[0].first, tiles[0].count, plan.width}
                                        : Run{{}, index(pool, 0), index(pool, 1)};
              run.sweep(task, at, plan.least_unroll(), [&](Block&, Lanes& lanes, int) {
                store_all(plan, plan.space.stores, lanes);
              });
            });
}

}  // namespace graft::loop::detail
