// Hoists loads to the start of straight-line code, so that their latencies overlap. A GPU thread
// issues in order, and its compiler moves no load across a branch, which every division and most
// math functions contain.
//
//   let a = x[i]              let a = x[i]
//   let p = div(a, s)    =>   let b = x[j]
//   let b = x[j]              let p = div(a, s)
#pragma once

#include <graft/loop/func.hpp>

namespace graft::loop::detail {

/// Hoists each load, with the indices and guards that it needs, to just after the previous barrier,
/// shuffle or nested block. Any further would tie up a register. It runs as a BlockPass, after
/// `name_values`.
inline void issue_loads_early(Block& block) {
  Block ordered, later;
  ExprSet bound_later;
  const auto flush = [&] {
    std::ranges::move(later, std::back_inserter(ordered));
    later.clear();
    bound_later.clear();
  };
  for (Stmt& stmt : block) {
    const Let* let = stmt.as<Let>();
    const Expr value = let != nullptr ? let->value : Expr();
    if (value && !value.reads_state() &&
        (value.kind() == Kind::load || value.type() == index_type || value.type() == bool_type ||
         value.kind() == Kind::lane) &&
        std::ranges::none_of(value.variables(), [&](Expr v) { return bound_later.contains(v); })) {
      ordered.push_back(std::move(stmt));
      continue;
    }
    if (let != nullptr) bound_later.insert(let->variable);
    const bool ends_run =
        value ? value.kind() == Kind::across_threads || value.kind() == Kind::intrinsic
              : stmt.as<Store>() == nullptr;
    later.push_back(std::move(stmt));
    if (ends_run) flush();
  }
  flush();
  block = std::move(ordered);
}

}  // namespace graft::loop::detail
