// Analyses of a Space for the schedules: the stages of its reductions, its memory accesses, and
// estimates of its cost.
#pragma once

#include <graft/loop/func.hpp>

namespace graft::loop::detail {

/// Calls `visit` once on each node of the Space, operands first.
template <class Visit>
void for_each_node(const Space& space, Visit&& visit) {
  ExprSet seen;
  for (const Store& s : space.stores) {
    visit_once(s.index, seen, visit);
    visit_once(s.value, seen, visit);
  }
}

inline void substitute(Space& space, Substitution& substitution) {
  for (Store& s : space.stores) {
    s.index = substitution(s.index);
    s.value = substitution(s.value);
  }
}

inline bool uses_any(Expr e, const Exprs& axes) {
  return std::ranges::any_of(axes, [e](Expr axis) { return e.uses(axis); });
}

/// One sweep over a row's reduced axes. It may use the totals of earlier stages.
struct Stage {
  std::vector<Expr> reductions;
  std::vector<Store> stores;      ///< Done at every point of the sweep.
  std::vector<Store> row_stores;  ///< Done once, after it.
};

/// Splits a Space into the fewest sweeps, with each reduction and store as early as possible. The
/// last stage may have no reductions; a Space without reduced axes is one stage of row stores.
inline std::vector<Stage> stages_of(const Space& space) {
  std::vector<Stage> stages(1);
  const auto stage = [&stages](std::size_t i) -> Stage& {
    stages.resize(std::max(stages.size(), i + 1));
    return stages[i];
  };
  ExprMap<std::size_t> sweeps_before;
  for_each_node(space, [&](Expr e) {
    std::size_t sweeps = 0;
    for (const Expr operand : e.operands()) sweeps = std::max(sweeps, sweeps_before.at(operand));
    if (e.kind() == Kind::reduce) stage(sweeps++).reductions.push_back(e);
    sweeps_before[e] = sweeps;
  });
  for (const Store& s : space.stores) {
    const std::size_t sweeps = sweeps_before.at(s.value);
    if (uses_any(s.index, space.reduced)) {
      stage(sweeps).stores.push_back(s);
    } else {
      stage(std::max<std::size_t>(sweeps, 1) - 1).row_stores.push_back(s);
    }
  }
  return stages;
}

/// Reduces `parts` as a balanced tree: neighbours first, then neighbouring pairs, and so on.
inline Expr combine_pairwise(ReduceKind kind, Exprs parts) {
  for (std::size_t gap = 1; gap < parts.size(); gap *= 2) {
    for (std::size_t i = 0; i + gap < parts.size(); i += 2 * gap) {
      parts[i] = combine(kind, parts[i], parts[i + gap]);
    }
  }
  return parts[0];
}

/// The value that heuristics assume for an unknown size. Correctness never depends on it.
inline constexpr std::int64_t typical_size = 64;

/// Evaluates `size` with `typical_size` for each size variable and 0 for any other variable.
inline std::int64_t estimate(Expr size) {
  const auto typical = [](Expr v) { return v.role() == Role::size ? typical_size : 0; };
  return std::max<std::int64_t>(evaluate_index(size, typical), 0);
}

struct Access {
  Expr buffer, index;
  Expr load;  ///< Null for a store.
};

/// Returns the memory accesses of a Space: the stores, then the loads.
inline std::vector<Access> accesses_of(const Space& space) {
  std::vector<Access> accesses;
  accesses.reserve(space.stores.size());
  for (const Store& s : space.stores) accesses.push_back({s.buffer, s.index, {}});
  for_each_node(space, [&](Expr e) {
    if (e.kind() == Kind::load) accesses.push_back({e[0], e[1], e});
  });
  return accesses;
}

inline bool is_contiguous(Expr index, Expr axis) {
  const Expr stride = stride_of(index, axis);
  return stride && stride.as_integer() == 1;
}

/// Estimates the operations on elements at each point, among the nodes that `counts` accepts. A
/// math function counts as several.
template <class Filter>
std::int64_t operation_count(const Space& space, Filter&& counts) {
  std::int64_t operations = 0;
  for_each_node(space, [&](Expr e) {
    if (e.type().is_index || e.type() == bool_type || e.variables().empty() || !counts(e)) return;
    operations += e.kind() == Kind::apply && graft::detail::is_transcendental(e.op())
                      ? graft::detail::math_function_cost
                      : 1;
  });
  return operations;
}
inline std::int64_t operation_count(const Space& space) {
  return operation_count(space, [](Expr) { return true; });
}

/// Estimates how many bytes an access touches over all its axes. Repeated elements count again.
inline double bytes_touched(const Access& access) {
  auto bytes = static_cast<double>(size_of(access.buffer.type().element));
  for (const Expr axis : access.index.variables())
    bytes *= static_cast<double>(estimate(axis.extent()));
  return bytes;
}

inline double bytes_of_buffer(const Access& access) {
  return static_cast<double>(estimate(access.buffer.extent()) *
                             size_of(access.buffer.type().element));
}

/// Whether an access touches the same elements more than once, as overlapping windows do.
inline bool revisits(const Access& access) {
  return bytes_touched(access) > bytes_of_buffer(access);
}

/// Returns the axis along which most memory is contiguous, which is the one to spread over lanes or
/// neighbouring threads. Returns null if there are no axes.
inline Expr contiguous_axis(const Space& space) {
  const std::vector<Access> accesses = accesses_of(space);
  Expr best;
  double best_score = 0;
  for (const Exprs* axes : {&space.parallel, &space.reduced}) {
    for (const Expr axis : *axes) {
      const auto sizes_others = [axis](Expr other) { return other.extent().uses(axis); };
      if (std::ranges::any_of(space.reduced, sizes_others)) continue;
      double score = 0;
      for (const Access& access : accesses) {
        // A scattered store costs more than a scattered load.
        if (is_contiguous(access.index, axis))
          score += bytes_touched(access) * (access.load ? 1 : 4);
      }
      // A short axis leaves lanes idle.
      score *= static_cast<double>(std::min<std::int64_t>(estimate(axis.extent()), 8));
      if (score < best_score || (score == best_score && best && estimate(axis.extent()) < 4))
        continue;
      best = axis;
      best_score = score;
    }
  }
  return best;
}

}  // namespace graft::loop::detail
