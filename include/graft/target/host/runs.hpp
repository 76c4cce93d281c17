// Splits the vector axis of an elementwise Space at the edges of its concats and pads (index-set
// splitting). Between two edges the bounds tests are constant, so they fold away, along with all
// loads but one.
//
//   for i < 96 { y[i] = i < 32 ? a[i] : b[i - 32] }   =>   for i < 32 { y[i] = a[i] }
//                                                          for i < 64 { y[32 + i] = b[i] }
#pragma once

#include <graft/target/host/lanes.hpp>
#include <graft/target/host/tasks.hpp>

namespace graft::loop::detail {

/// A comparison of the vector axis with a constant or a size, and the index `at` where it flips.
struct Edge {
  Expr test, at;
  bool holds_after;
};

inline std::vector<Edge> edges_of(const Space& space, Expr axis) {
  std::vector<Edge> edges;
  for_each_node(space, [&](Expr e) {
    if (!e.is(ScalarOp::lt) || e[0].type() != index_type || !e.uses(axis)) return;
    const Expr gap = e[1] - e[0];  // The test holds where this is positive.
    const Expr stride = stride_of(gap, axis);
    const std::int64_t step = stride ? stride.as_integer().value_or(0) : 0;
    if (step == 0) return;
    if (const Expr at = flip_point(gap - axis * step, step); at.variables().empty())
      edges.push_back({e, at, step > 0});
  });
  return edges;
}

/// Returns the positions of the edges that are compile-time constants, sorted.
inline std::vector<std::int64_t> constant_edges(const Space& space, Expr axis) {
  std::vector<std::int64_t> points;
  for (const Edge& edge : edges_of(space, axis)) {
    if (const auto at = edge.at.as_integer()) points.push_back(*at);
  }
  std::ranges::sort(points);
  return points;
}

/// Bounds the code size, since each run gets its own copy of the loop body.
inline constexpr std::int64_t most_operations_in_runs = 2000;

/// The part of a run that excludes the border of a pad or a pooling window, and so needs no bounds
/// tests.
struct Interior {
  static constexpr std::int64_t widest_border = 8;
  Expr begin, end;
  Substitution at;  ///< Maps the other axes, and each edge's test to its value in the interior.
  /// Set if the border would gather lane by lane anyway, so that vector code for a wide border is
  /// not worth its size.
  bool is_always_best = false;
};

/// Returns the interior of `run`, or nothing if it has none or peeling its border would not pay.
inline std::optional<Interior> interior_of(const HostPlan& plan, const Run& run,
                                           const Substitution& at) {
  constexpr std::int64_t many_gathers = 4;
  if (!run.axis || run.width == 1 ||
      std::ranges::any_of(plan.space.stores, [&](const Store& s) { return plan.streams(s); }))
    return std::nullopt;
  const std::vector<Edge> edges = edges_of(plan.space, run.axis);
  if (edges.empty()) return std::nullopt;
  const Expr extent = run.axis.extent();
  Interior inside{run.first, run.first + run.count, at};
  bool is_narrow = true;
  for (const Edge& edge : edges) {
    const std::optional<std::int64_t> number = edge.at.as_integer();
    const bool is_at_start = number && *number <= Interior::widest_border;
    const bool is_at_end = range_of(extent - edge.at).high <= Interior::widest_border;
    if (number && !is_at_start && !is_at_end) return std::nullopt;
    // Assume that a symbolic edge is near the end. The generated code handles the other case too.
    is_narrow = is_narrow && (is_at_start || is_at_end);
    inside.begin = is_at_start ? max(inside.begin, edge.at) : inside.begin;
    inside.end = is_at_start ? inside.end : min(inside.end, edge.at);
    inside.at.add(edge.test, truth(plan.pool(), edge.holds_after == is_at_start));
  }
  const auto gathers = std::ranges::count_if(
      accesses_of(plan.space), [&](const Access& a) { return !stride_of(a.index, run.axis); });
  inside.is_always_best = gathers >= (is_narrow ? 1 : many_gathers);
  // If the extent is constant, `runs_between_edges` does better.
  if (!inside.is_always_best &&
      (extent.as_integer() || 4 * operation_count(plan.space) > most_operations_in_runs))
    return std::nullopt;
  return inside;
}

/// Like `run.sweep`, but peels the border: the interior uses whole vectors without bounds tests,
/// and the border scalar code. Unless `inside.is_always_best`, a border that proves wide at run
/// time falls back to `run.sweep`.
template <class Body>
void sweep_with_peeled_border(const Interior& inside, const Run& run, Block& block,
                              const Substitution& at, int unroll, Body&& body) {
  Pool& pool = run.count.pool();
  const Expr full = index(pool, run.width), one = index(pool, 1);
  const Expr is_short = less(inside.end - inside.begin, full);
  const Expr length = select(is_short, index(pool, 0), inside.end - inside.begin);
  If is_narrow{both(less(0, length), less(run.count - length, Interior::widest_border + 1))};
  Block& split = inside.is_always_best ? block : is_narrow.then;
  for_range(split, "j", max(ceil_div(length, run.width), 0), [&](Block& inner, Expr j) {
    Lanes lanes(inner, inside.at, run.axis, inside.begin + min(j * full, length - full), full,
                run.width);
    body(inner, lanes, 0);
  });
  for_range(split, "j", max(run.count - length, 0), [&](Block& inner, Expr j) {
    const Expr point = run.first + j;
    Lanes lane(inner, at, run.axis, select(less(point, inside.begin), point, point + length), one,
               1);
    body(inner, lane, 0);
  });
  if (inside.is_always_best) return;
  run.sweep(is_narrow.otherwise, at, unroll, body);
  block.emplace_back(std::move(is_narrow));
}

/// Splits `whole` at its constant edges into runs, which may overlap. A segment that is shorter
/// than a vector keeps its bounds tests.
inline std::vector<Run> runs_between_edges(const HostPlan& plan, const Run& whole) {
  const std::int64_t extent = whole.count.as_integer().value_or(0);
  const std::int64_t width = whole.width;
  if (whole.first.as_integer() != 0 || extent < 2 * width) return {whole};
  const std::vector<std::int64_t> edges = constant_edges(plan.space, plan.axis);
  const auto edge_after = [&](std::int64_t at) {
    const auto next = std::ranges::upper_bound(edges, at);
    return next == edges.end() ? extent : std::min(*next, extent);
  };
  const bool streams =
      std::ranges::any_of(plan.space.stores, [&](const Store& s) { return plan.streams(s); });

  std::vector<Run> runs;
  for (std::int64_t at = 0; at < extent;) {
    const std::int64_t end = edge_after(at);
    if (streams && end % 16 != 0) return {whole};  // Streaming stores must fill whole cache lines.
    std::int64_t count = std::max(end - at, width);
    // If the next segment is shorter than a vector, the vector that covers it can also take this
    // segment's tail.
    if (end < extent && edge_after(end) - end < width) count -= count % width;
    runs.push_back({whole.axis, index(plan.pool(), std::min(at, extent - width)),
                    index(plan.pool(), count), whole.width, true});
    at += count;
  }
  if (std::ssize(runs) * operation_count(plan.space) > most_operations_in_runs) return {whole};
  return runs;
}

}  // namespace graft::loop::detail
