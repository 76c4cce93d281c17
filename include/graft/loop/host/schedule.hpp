// Chooses a host schedule for each Space. Afterwards every top-level statement is a parallel For.
// No choice depends on the number of threads, so neither do the results.
#pragma once

#include <graft/loop/host/columns.hpp>
#include <graft/loop/split_reduction.hpp>
#include <graft/target.hpp>

namespace graft::loop {
namespace detail {

/// As many lanes as the widest float fills a register with; narrower types ride along.
inline int lane_count(const Space& space, const Target& target) {
  int widest = 4;
  for_each_node(space, [&](Expr e) {
    if (e.type().element == ElementType::f64 && !e.variables().empty()) widest = 8;
  });
  return target.vector_bytes / widest;
}

inline HostPlan plan_for(Func& func, const Space& space, const Target& target) {
  double bytes = 0;
  for (const Access& access : accesses_of(space)) bytes += bytes_touched(access);
  return {func, space, contiguous_axis(space), lane_count(space, target),
          bytes >= static_cast<double>(target.cache_bytes) * 0.75};
}

/// The length of the pieces to cut a reduction into, or 0 if its rows keep the threads busy.
inline std::int64_t piece_length(const HostPlan& plan) {
  constexpr std::int64_t enough_tasks = 8;
  constexpr std::int64_t most_pieces = 32;
  constexpr std::int64_t least_piece_points = std::int64_t{1} << 16;
  const Space& space = plan.space;
  if (space.reduced.empty()) return 0;
  const std::int64_t rows = estimate(point_count(plan.pool(), space.parallel));
  const bool across = std::ranges::count(space.parallel, plan.axis) != 0;
  const std::int64_t strip = across ? tile_of(plan.axis, strip_width).typical_count() : 1;
  if (rows / strip >= enough_tasks) return 0;

  const Expr extent = space.reduced.front().extent();
  const Exprs inner(space.reduced.begin() + 1, space.reduced.end());
  const std::int64_t line_points =
      std::max<std::int64_t>(strip * estimate(point_count(plan.pool(), inner)), 1);
  std::int64_t length =
      std::max({least_piece_points / line_points, estimate(extent) / most_pieces, std::int64_t{1}});
  if (space.reduced.front() == plan.axis) length = (length + 63) / 64 * 64;
  // A row of unknown length is most often short, and then more stages are not worth more barriers.
  if (!extent.as_integer() && stages_of(space).size() > 1) return 0;
  return range_of(extent).high >= 2 * length ? length : 0;
}

inline void schedule_space(const HostPlan& plan, Block& out) {
  if (plan.space.reduced.empty()) return schedule_pointwise(plan, out);
  if (std::ranges::count(plan.space.reduced, plan.axis) != 0) return RowSchedule(plan).run(out);
  ColumnSchedule(plan).run(out);
}

}  // namespace detail

/// A FuncPass.
inline void schedule_for_host(Func& func, const Target& target) {
  Block scheduled;
  for (Stmt& stmt : func.body) {
    const Space* space = stmt.as<Space>();
    if (space == nullptr) {
      scheduled.push_back(std::move(stmt));
      continue;
    }
    const detail::HostPlan plan = detail::plan_for(func, *space, target);
    if (const std::int64_t length = detail::piece_length(plan); length != 0) {
      for (const Space& part : detail::split_reduction(func, *space, index(*func.pool, length))) {
        detail::schedule_space(detail::plan_for(func, part, target), scheduled);
      }
    } else {
      detail::schedule_space(plan, scheduled);
    }
  }
  func.body = std::move(scheduled);
}

}  // namespace graft::loop
