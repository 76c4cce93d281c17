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
  if (target.kind == Target::Kind::cuda) return detail::schedule_for_gpu(func, target);
  detail::schedule_for_host(func, target);
}

namespace detail {

struct NamedPass {
  std::string_view name;
  LogicalResult (*run)(Func&, const Target&);
};

/// In the order in which they run.
inline constexpr auto standard_passes = std::to_array<NamedPass>({
    {"widen",
     [](Func& f, const Target&) {
       return each_expr(widen_halves, lower_bool_arithmetic).run<IR>(f);
     }},
    {"simplify", [](Func& f, const Target&) { return each_expr(simplify).run<IR>(f); }},
    {"simplify-axes", [](Func& f, const Target&) { return each_stmt(simplify_axes).run<IR>(f); }},
    {"schedule",
     [](Func& f, const Target& target) {
       return each_func([&](Func& g) { schedule(g, target); }).run<IR>(f);
     }},
    {"clean",
     [](Func& f, const Target&) {
       return pipeline(each_func(drop_unread_buffers), each_stmt(fold_nested_ifs),
                       each_block(drop_dead_statements))
           .run<IR>(f);
     }},
    {"name-values", [](Func& f, const Target&) { return each_func(name_values).run<IR>(f); }},
    {"issue-loads-early",
     [](Func& f, const Target& target) {
       return target.kind == Target::Kind::cuda ? each_block(issue_loads_early).run<IR>(f)
                                                : success();
     }},
});

}  // namespace detail

/// Runs all the loop passes, the schedule among them.
inline LogicalResult optimize(Func& func, const Target& target) {
  return success(std::ranges::all_of(detail::standard_passes, [&](const detail::NamedPass& pass) {
    return succeeded(pass.run(func, target));
  }));
}

}  // namespace graft::loop
