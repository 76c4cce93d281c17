// The loop passes in order: from a function as lowering makes it to one that can be emitted.
#pragma once

#include <graft/loop/axes.hpp>
#include <graft/loop/cleanup.hpp>
#include <graft/loop/gpu/order_loads.hpp>
#include <graft/loop/gpu/schedule.hpp>
#include <graft/loop/host/schedule.hpp>
#include <graft/loop/name_values.hpp>
#include <graft/loop/pass.hpp>
#include <graft/loop/simplify.hpp>

namespace graft::loop {

/// A FuncPass. Replaces each Space by the loops that suit `target`. A top-level parallel For, which
/// is how ops that are serial by nature arrive, already has one task to a thread.
inline void schedule(Func& func, const Target& target) {
  if (target.kind == Target::Kind::cuda) return schedule_for_gpu(func, target);
  schedule_for_host(func, target);
}

inline LogicalResult optimize(Func& func, const Target& target) {
  return pipeline(each_expr(widen_halves, lower_bool_arithmetic), each_expr(simplify),
                  each_stmt(simplify_axes),
                  each_func([&](Func& f) { schedule(f, target); }, drop_unread_buffers),
                  each_stmt(fold_nested_ifs), each_block(drop_dead_statements),
                  each_func(name_values), each_block([&](Block& block) {
                    if (target.kind == Target::Kind::cuda) issue_loads_early(block);
                  }))
      .run<IR>(func);
}

}  // namespace graft::loop
