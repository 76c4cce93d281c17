// Fully unrolls a short reduction, such as a pooling window or a softmax over a few classes, into
// one expression. Its values then stay in registers, and the kernel is elementwise.
//
//   y[i] = reduce<max>(x[i, r]), r < 3   =>   y[i] = max(max(x[i, 0], x[i, 1]), x[i, 2])
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

/// No schedule unrolls to more than this many operations for one vector.
inline constexpr std::int64_t most_unrolled_operations = 600;

/// Returns `space` with its reductions unrolled, or nothing if they are long, empty or of unknown
/// length, or would make too much code.
inline std::optional<Space> with_reductions_unrolled(Pool& pool, const Space& space) {
  constexpr std::int64_t most_points = 64;
  const std::optional<std::int64_t> points = point_count(pool, space.reduced).as_integer();
  const std::int64_t operations =
      operation_count(space, [&](Expr e) { return uses_any(e, space.reduced); });
  if (!points || *points == 0 || *points > most_points ||
      *points * operations > most_unrolled_operations) {
    return std::nullopt;
  }

  std::vector<Substitution> at(*points);
  for (std::int64_t point = 0; point < *points; ++point) {
    const Exprs place = delinearize(index(pool, point), extents_of(space.reduced));
    for (std::size_t i = 0; i < place.size(); ++i) at[point].add(space.reduced[i], place[i]);
  }
  Space unrolled{space.parallel};
  ExprMap<Expr> memo;
  for (Store s : space.stores) {
    s.value = transform(s.value, memo, [&](Expr e, Exprs operands) {
      if (e.kind() != Kind::reduce) return with_operands(e, std::move(operands));
      Exprs terms;
      for (Substitution& point : at) terms.push_back(point(operands[0]));
      const Expr total = combine_pairwise(e.reduce_kind(), std::move(terms));
      // A sum starts from +0, so that it is never -0.
      return e.reduce_kind() == ReduceKind::sum ? total + identity(pool, ReduceKind::sum, e.type())
                                                : total;
    });
    if (!uses_any(s.index, space.reduced)) {
      unrolled.stores.push_back(s);
      continue;
    }
    for (Substitution& point : at)
      unrolled.stores.push_back({s.buffer, point(s.index), point(s.value), s.guard});
  }
  return unrolled;
}

}  // namespace graft::loop::detail
