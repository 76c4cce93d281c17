// Splits a Space whose reductions access memory with a stride into phases: several Spaces that
// access it contiguously, and pass their results on through temporaries.
//
//   y[i] = sum(x[i, r] * w[r, i])   =>   t[i, r] = w[r, i]
//                                        y[i] = sum(x[i, r] * t[i, r])
#pragma once

#include <graft/loop/axes.hpp>
#include <graft/loop/one_pass.hpp>
#include <graft/target/host/pointwise.hpp>

namespace graft::loop::detail {

/// Whether no reduced axis has an extent that depends on another axis.
inline bool is_rectangular(const Space& space) {
  return std::ranges::all_of(space.reduced,
                             [](Expr axis) { return axis.extent().variables().empty(); });
}

/// Returns Spaces that transpose the loads that are strided along the vector axis into temporaries,
/// followed by the Space that reads those. Otherwise each stage would gather them again. Returns
/// none if there is no large load of that kind.
inline std::vector<Space> with_loads_transposed(const HostPlan& plan) {
  constexpr double least_bytes = 8 << 10;
  Space all = plan.space;
  all.parallel.insert(all.parallel.end(), all.reduced.begin(), all.reduced.end());
  const Transposed transposed = find_transposed({plan.func, all, plan.axis, plan.width, false});
  std::vector<Space> spaces;
  Substitution copies;
  for (const Expr source : transposed.loads) {
    const Access access{source[0], source[1], source};
    if (contains_reduction(source) || bytes_touched(access) < least_bytes || revisits(access))
      continue;
    // If an axis that the load does not use may be empty, the copy could read what the original
    // Space never reads.
    const auto may_skip_load = [&](Expr a) {
      return !source.uses(a) && range_of(a.extent()).low <= 0;
    };
    if (std::ranges::any_of(all.parallel, may_skip_load)) continue;
    Space copy;
    std::ranges::copy_if(all.parallel, std::back_inserter(copy.parallel),
                         [&](Expr axis) { return axis != plan.axis && source.uses(axis); });
    copy.parallel.push_back(plan.axis);
    const Expr buffer = plan.func.add_buffer(Role::temporary, source.type().element,
                                             point_count(plan.pool(), copy.parallel));
    const Expr position = position_in(plan.pool(), copy.parallel);
    copy.stores.push_back({buffer, position, source, truth(plan.pool(), true)});
    copies.add(source, load(buffer, position));
    spaces.push_back(std::move(copy));
  }
  if (!spaces.empty()) substitute(spaces.emplace_back(plan.space), copies);
  return spaces;
}

/// Splits reductions whose rows consist of short contiguous segments, interleaved with those of
/// other rows, as in a channels-last group norm. Each stage first reduces every axis but the vector
/// axis, for all rows at once, and then reduces the vector axis. Returns no Spaces for any other
/// layout.
inline std::vector<Space> with_lanes_reduced_last(const HostPlan& plan) {
  constexpr std::int64_t longest_stretch = 64, least_stretches = 32;
  const Space& space = plan.space;
  Pool& pool = plan.pool();
  const Expr inner = plan.axis;
  Exprs outer;
  std::ranges::remove_copy(space.reduced, std::back_inserter(outer), inner);
  if (outer.size() == space.reduced.size() || space.parallel.empty() ||
      range_of(inner.extent()).low <= 0 || range_of(inner.extent()).high > longest_stretch ||
      estimate(point_count(pool, outer)) < least_stretches ||
      std::ranges::none_of(accesses_of(space), [&](const Access& a) {
        return a.load && uses_any(a.index, outer) && is_contiguous(a.index, inner) &&
               stride_of(a.index, space.parallel.back()) == inner.extent();
      })) {
    return {};
  }

  Exprs columns = space.parallel;
  columns.push_back(inner);
  const Expr column = position_in(pool, columns);
  const Expr always = truth(pool, true);
  const auto pass_on = [&](Space& from, Expr value) {
    const Expr buffer =
        plan.func.add_buffer(Role::temporary, value.type().element, point_count(pool, columns));
    from.stores.push_back({buffer, column, value, always});
    return buffer;
  };
  std::vector<Space> spaces;
  // These map earlier stages' reductions to loads of their totals.
  Substitution at_points, at_rows;
  for (const Stage& stage : stages_of(space)) {
    Space sweep{columns, outer, stage.stores};
    substitute(sweep, at_points);
    if (stage.reductions.empty()) {
      sweep.parallel.insert(sweep.parallel.end() - 2, outer.begin(), outer.end());
      sweep.reduced.clear();
    }
    Space gather{space.parallel, {inner}};
    Substitution finished = at_rows;
    for (const Expr r : stage.reductions) {
      const Expr partials = pass_on(sweep, reduce(r.reduce_kind(), at_points(r[0])));
      const Expr total = reduce(r.reduce_kind(), load(partials, column));
      const Expr totals = pass_on(gather, total);
      finished.add(r, total);
      at_points.add(r, load(totals, column));
      at_rows.add(r, load(totals, column - inner));
    }
    for (const Store& s : stage.row_stores)
      gather.stores.push_back({s.buffer, s.index, finished(s.value), always});
    for (Space* part : {&sweep, &gather}) {
      if (part->stores.empty()) continue;
      join_axes(*part, part->parallel, "i");
      spaces.push_back(std::move(*part));
    }
  }
  return spaces;
}

/// Returns Spaces that, run in order, compute the plan's Space, or none if it is best left whole.
inline std::vector<Space> phases_for(const HostPlan& plan) {
  if (plan.space.reduced.empty() || !is_rectangular(plan.space)) return {};
  std::vector<Space> spaces = with_lanes_reduced_last(plan);
  return spaces.empty() ? with_loads_transposed(plan) : spaces;
}

}  // namespace graft::loop::detail
