// Divides the lane axis of an elementwise Space at the edges of its concats and pads. Between two
// edges the tests are constants, and so vanish, with all loads but one.
#pragma once

#include <graft/target/host/lanes.hpp>
#include <graft/target/host/tasks.hpp>

namespace graft::loop::detail {

/// The points of `axis`, in order, at which some comparison of it with a number changes.
inline std::vector<std::int64_t> edges_along(const Space& space, Expr axis) {
  std::vector<std::int64_t> edges;
  for_each_node(space, [&](Expr e) {
    if (!e.is(ScalarOp::lt) || e[0].type() != index_type || !e.uses(axis)) return;
    const Expr gap = e[1] - e[0];  // It holds where this is above 0.
    const Expr stride = stride_of(gap, axis);
    const std::int64_t step = stride ? stride.as_integer().value_or(0) : 0;
    if (step == 0) return;
    if (const auto edge = edge_of(gap - axis * step, step).as_integer()) edges.push_back(*edge);
  });
  std::ranges::sort(edges);
  return edges;
}

/// Runs that cover `whole`, perhaps with overlaps. What is shorter than a vector keeps its tests.
inline std::vector<Run> runs_between_edges(const HostPlan& plan, const Run& whole) {
  constexpr std::int64_t most_operations = 2000;
  const std::int64_t extent = whole.count.as_integer().value_or(0);
  const std::int64_t width = whole.width;
  if (whole.first.as_integer() != 0 || extent < 2 * width) return {whole};
  const std::vector<std::int64_t> edges = edges_along(plan.space, plan.axis);
  const auto edge_after = [&](std::int64_t at) {
    const auto next = std::ranges::upper_bound(edges, at);
    return next == edges.end() ? extent : std::min(*next, extent);
  };
  const bool streams =
      std::ranges::any_of(plan.space.stores, [&](const Store& s) { return plan.streams(s); });

  std::vector<Run> runs;
  for (std::int64_t at = 0; at < extent;) {
    const std::int64_t end = edge_after(at);
    if (streams && end % 16 != 0) return {whole};  // Streams must be whole cache lines.
    std::int64_t count = std::max(end - at, width);
    // The vector that crosses a short stretch can begin with what is left of this one.
    if (end < extent && edge_after(end) - end < width) count -= count % width;
    runs.push_back({whole.axis, index(plan.pool(), std::min(at, extent - width)),
                    index(plan.pool(), count), whole.width, true});
    at += count;
  }
  if (std::ssize(runs) * operation_count(plan.space) > most_operations) return {whole};
  return runs;
}

}  // namespace graft::loop::detail
