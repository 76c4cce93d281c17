// Writes out a short reduction, such as a pooling or depthwise window, as one expression. It then
// stays in registers, and the kernel is elementwise.
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

/// Empty if the reduction is long, would make too much code, or stores at its points.
inline std::optional<Space> with_reductions_unrolled(Pool& pool, const Space& space) {
  constexpr std::int64_t most_points = 64, most_operations = 600;
  const std::optional<std::int64_t> points = point_count(pool, space.reduced).as_integer();
  std::int64_t operations = 0;
  for_each_node(space, [&](Expr e) {
    if (e.type().is_index || e.type() == bool_type || !uses_any(e, space.reduced)) return;
    operations += e.kind() == Kind::apply && graft::detail::is_transcendental(e.op()) ? 20 : 1;
  });
  const auto at_points = [&](const Store& s) { return uses_any(s.index, space.reduced); };
  if (!points || *points == 0 || *points > most_points || *points * operations > most_operations ||
      std::ranges::any_of(space.stores, at_points)) {
    return std::nullopt;
  }

  std::vector<Substitution> at(*points);
  for (std::int64_t point = 0; point < *points; ++point) {
    const Exprs place = delinearize(index(pool, point), extents_of(space.reduced));
    for (std::size_t i = 0; i < place.size(); ++i) at[point].add(space.reduced[i], place[i]);
  }
  Space unrolled{space.parallel, {}, space.stores};
  ExprMap<Expr> memo;
  for (Store& s : unrolled.stores) {
    s.value = transform(s.value, memo, [&](Expr e, Exprs operands) {
      if (e.kind() != Kind::reduce) return with_operands(e, std::move(operands));
      Exprs terms;
      for (Substitution& point : at) terms.push_back(point(operands[0]));
      const Expr total = combine_pairwise(e.reduce_kind(), std::move(terms));
      // A sum starts from +0, so that it is never -0.
      return e.reduce_kind() == ReduceKind::sum ? total + identity(pool, ReduceKind::sum, e.type())
                                                : total;
    });
  }
  return unrolled;
}

}  // namespace graft::loop::detail
