// The host's schedule for reductions along contiguous memory. A thread runs all the stages of a row
// while the row is in cache, and vectorises along the row.
//
//   y[i, r] = x[i, r] / sum(x[i, :])   =>   parallel i {
//                                             for r { total += x[i, r] }
//                                             for r { y[i, r] = x[i, r] / total }
//                                           }
#pragma once

#include <graft/target/host/pointwise.hpp>

namespace graft::loop::detail {

inline bool is_float_sum(Expr reduction) {
  return reduction.reduce_kind() == ReduceKind::sum && is_float(reduction.type().element);
}

class RowSchedule {
 public:
  explicit RowSchedule(const HostPlan& plan)
      : plan_(plan),
        stages_(stages_of(plan.space)),
        length_(point_count(plan.pool(), plan.space.reduced)) {
    std::ranges::remove_copy(plan.space.reduced, std::back_inserter(outer_), plan.axis);
    choose_kept_values();
  }

  void run(Block& out) {
    for_tasks(out, plan_.pool(), plan_.space.parallel, {}, estimate(length_),
              [&](Block& row, Substitution& at, auto) {
                for (std::size_t stage = 0; stage < stages_.size(); ++stage) sweep(row, at, stage);
              });
  }

 private:
  /// A float sum is flushed into an f64 total after this many points, to bound its rounding error.
  static constexpr std::int64_t block_length = 4096;
  /// The least cost at which a value is worth keeping for a later stage, since that takes a store
  /// and a load.
  static constexpr int cheapest_kept = 3;
  /// Longer rows keep no values, which bounds the size of the local buffers.
  static constexpr std::int64_t longest_kept_row = std::int64_t{1} << 16;

  /// A value that stage `stage` saves in a local buffer, for later stages to load.
  struct Kept {
    Expr value, buffer;
    std::size_t stage;
  };

  /// Finds the values that one stage computes and a later one would compute again.
  void choose_kept_values() {
    if (!length_.variables().empty() || estimate(length_) > longest_kept_row) return;
    struct Facts {
      std::size_t stage;
      int cost;  // 0 if it is invariant along the row.
    };
    ExprMap<Facts> facts;
    ExprSet seen;
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      const auto use = [&](Expr e) {
        Facts& f = facts.at(e);
        if (f.stage < stage && f.cost >= cheapest_kept && !e.type().is_index &&
            e.type() != bool_type) {
          const Expr room = length_ + plan_.width;
          kept_.push_back({e, plan_.func.add_buffer(Role::local, e.type().element, room), f.stage});
          f.cost = 1;
        }
        return f.cost;
      };
      const auto note = [&](Expr e) {
        int cost = 0;
        if (e.kind() == Kind::load || e.type().is_index) {
          cost = uses_any(e, plan_.space.reduced) ? 1 : 0;
        } else if (e.kind() != Kind::reduce) {
          for (const Expr operand : e.operands()) cost = std::min(cost + use(operand), 100);
          if (cost > 0)
            cost += e.kind() == Kind::apply && graft::detail::is_transcendental(e.op())
                        ? graft::detail::math_function_cost
                        : 1;
        }
        facts[e] = {stage, cost};
      };
      std::vector<Expr> roots;
      for (const Expr r : stages_[stage].reductions) roots.push_back(r[0]);
      for (const Store& s : stages_[stage].stores) roots.push_back(s.value);
      for (const Expr root : roots) {
        visit_once(root, seen, note);
        use(root);
      }
    }
  }

  static int work_of(const Stage& stage) {
    int work = 0;
    ExprSet seen;
    for (const Expr r : stage.reductions) {
      visit_once(r[0], seen, [&](Expr e) {
        if (e.kind() == Kind::apply && !e.type().is_index)
          work += graft::detail::is_transcendental(e.op()) ? graft::detail::math_function_cost : 1;
      });
    }
    return work;
  }

  /// Returns the number of accumulators: enough to hide the latency of the reduction, and fewer if
  /// the loop body is long anyway.
  int unroll_for(const Stage& stage) const {
    if (stage.reductions.empty() || estimate(plan_.axis.extent()) < 8 * plan_.width)
      return plan_.least_unroll();
    const int work = work_of(stage);
    return std::max(plan_.least_unroll(), work < graft::detail::math_function_cost       ? 4
                                          : work < 2 * graft::detail::math_function_cost ? 2
                                                                                         : 1);
  }

  /// Returns the next row's loads, to prefetch during `stage`. Memory would otherwise be idle while
  /// a later stage evaluates math functions on cached data.
  std::vector<Access> to_prefetch(std::size_t stage) const {
    const bool computes = stage > 0 && work_of(stages_[stage]) >= graft::detail::math_function_cost;
    if (!computes || plan_.space.parallel.empty()) return {};
    std::vector<Access> next_row;
    for (const Access& a : accesses_of(plan_.space)) {
      const Expr pitch = stride_of(a.index, plan_.space.parallel.back());
      if (a.load && pitch && pitch.as_integer() != 0 && is_contiguous(a.index, plan_.axis))
        next_row.push_back({a.buffer, a.index + pitch, {}});
    }
    return next_row;
  }

  void sweep(Block& row, Substitution& at, std::size_t number) {
    Pool& pool = plan_.pool();
    const Stage& stage = stages_[number];
    const std::vector<Expr>& reductions = stage.reductions;
    const int unroll = unroll_for(stage);
    const bool blocked =
        range_of(length_).high > block_length && std::ranges::any_of(reductions, is_float_sum);
    const auto start = [&](Expr r) {
      return identity(pool, r.reduce_kind(), r.type().with_lanes(plan_.width));
    };

    std::vector<Exprs> accumulators(reductions.size());
    std::vector<Expr> totals(reductions.size());
    for (std::size_t i = 0; i < reductions.size(); ++i) {
      for (int k = 0; k < unroll; ++k)
        accumulators[i].push_back(declare_state(row, start(reductions[i])));
      if (blocked && is_float_sum(reductions[i]))
        totals[i] = declare_state(row, constant(pool, {ElementType::f64}, 0), "total");
    }
    const auto gathered = [&](std::size_t i) {
      Exprs parts = accumulators[i];
      for (std::size_t n = parts.size() / 2; n > 0; n /= 2) {
        for (std::size_t k = 0; k < n; ++k)
          parts[k] = combine(reductions[i].reduce_kind(), parts[k], parts[k + n]);
      }
      return across_lanes(reductions[i].reduce_kind(), parts[0]);
    };

    const Expr position = position_in(pool, outer_) * plan_.axis.extent() + plan_.axis;
    const std::vector<Access> ahead = to_prefetch(number);
    const auto step = [&](Block& block, Lanes& lanes, int k) {
      for (const Access& a : ahead) {
        if (k % plan_.vectors_per_line() == 0) lanes.prefetch(a.buffer, a.index);
      }
      for (const Kept& kept : kept_) {
        lanes.mark_padded(kept.buffer);
        if (kept.stage < number) lanes.read_as(kept.value, load(kept.buffer, position));
      }
      for (const Kept& kept : kept_) {
        if (kept.stage == number) lanes.store(kept.buffer, position, lanes(kept.value));
      }
      for (std::size_t i = 0; i < reductions.size(); ++i) {
        const Expr value = lanes.where_active(lanes(reductions[i][0]), start(reductions[i]));
        block.emplace_back(Assign{accumulators[i][k],
                                  combine(reductions[i].reduce_kind(), accumulators[i][k], value)});
      }
      store_all(plan_, stage.stores, lanes);
    };

    if (!reductions.empty() || !stage.stores.empty()) {
      for_axes(row, {outer_.data(), outer_.size()}, at, [&](Block& line, Substitution& here) {
        const Expr extent = here(plan_.axis.extent());
        if (!blocked)
          return Run{plan_.axis, index(pool, 0), extent, plan_.width}.sweep(line, here, unroll,
                                                                            step);
        const bool whole = range_of(extent).high <= block_length;
        for_range(line, "b", whole ? index(pool, 1) : ceil_div(extent, block_length),
                  [&](Block& block, Expr b) {
                    const Expr first = b * block_length;
                    Run{plan_.axis, first, min(extent - first, block_length), plan_.width}.sweep(
                        block, here, unroll, step);
                    for (std::size_t i = 0; i < reductions.size(); ++i) {
                      if (!totals[i]) continue;
                      block.emplace_back(
                          Assign{totals[i], totals[i] + cast(gathered(i), totals[i].type())});
                      for (const Expr acc : accumulators[i])
                        block.emplace_back(Assign{acc, start(reductions[i])});
                    }
                  });
      });
    }
    for (std::size_t i = 0; i < reductions.size(); ++i) {
      at.add(reductions[i],
             let(row, totals[i] ? cast(totals[i], reductions[i].type()) : gathered(i),
                 name_of(reductions[i].reduce_kind())));
    }
    for (const Store& s : stage.row_stores) store(row, s.buffer, at(s.index), at(s.value));
  }

  const HostPlan& plan_;
  std::vector<Stage> stages_;
  Expr length_;
  Exprs outer_;  // The reduced axes other than the vector axis.
  std::vector<Kept> kept_;
};

}  // namespace graft::loop::detail
