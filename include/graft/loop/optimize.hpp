// The loop passes in order: from a function as lowering makes it to one that can be emitted.
#pragma once

#include <graft/loop/axes.hpp>
#include <graft/loop/cleanup.hpp>
#include <graft/loop/name_values.hpp>
#include <graft/loop/pass.hpp>
#include <graft/loop/simplify.hpp>
#include <graft/target.hpp>

namespace graft::loop {

/// Returns the passes that every target runs, around its own FuncPass `schedule`, which replaces
/// each Space by loops.
inline std::vector<NamedPass> standard_passes(std::function<void(Func&)> schedule) {
  using namespace detail;
  const auto required = [](NamedPass pass) {
    pass.is_required = true;
    return pass;
  };
  return {
      required(named_pass("widen", each_expr(widen_halves, lower_bool_arithmetic))),
      named_pass("simplify", each_expr(simplify)),
      named_pass("simplify-axes", each_stmt(simplify_axes)),
      required(named_pass("schedule", each_func(std::move(schedule)))),
      named_pass("clean", pipeline(each_func(drop_unread_buffers), each_stmt(fold_nested_ifs),
                                   each_block(drop_dead_statements))),
      required(named_pass("name-values", each_func(name_values))),
  };
}

/// Runs all the target's loop passes.
inline LogicalResult optimize(Func& func, const Target& target) {
  return success(std::ranges::all_of(target.kind.loop_passes(target), [&](const NamedPass& pass) {
    return succeeded(pass.run(func));
  }));
}

}  // namespace graft::loop
