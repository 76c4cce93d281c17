// Splits and merges the axes of a Space, so that it has the fewest in which its indices are linear.
//
//   space (i < 4, j < 8) { y[i * 8 + j] = ... }   =>   space (i < 32) { y[i] = ... }
//   space (i < 32) { y[i] = x[i / 8] }            =>   space (i < 4, j < 8) { y[i * 8 + j] = x[i] }
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

/// Replaces the `count` axes from position `at` by `parts`.
inline void replace_axes(Exprs& axes, std::size_t at, std::size_t count, const Exprs& parts) {
  const auto first = axes.begin() + static_cast<std::ptrdiff_t>(at);
  axes.insert(axes.erase(first, first + static_cast<std::ptrdiff_t>(count)), parts.begin(),
              parts.end());
}

inline void drop_unit_axes(Space& space) {
  Substitution zeros;
  for (Exprs* axes : {&space.parallel, &space.reduced}) {
    const auto is_unit = [&zeros](Expr axis) {
      if (axis.extent().as_integer() != 1) return false;
      zeros.add(axis, index(axis.pool(), 0));
      return true;
    };
    axes->erase(std::remove_if(axes->begin(), axes->end(), is_unit), axes->end());
  }
  substitute(space, zeros);
}

/// Folds the reductions of a Space that has no reduced axes, or one of extent 0. They need no loop.
inline void drop_trivial_reductions(Space& space) {
  const bool empty =
      std::ranges::any_of(space.reduced, [](Expr axis) { return axis.extent().as_integer() == 0; });
  if (!empty && !space.reduced.empty()) return;
  std::erase_if(space.stores, [&](const Store& s) { return s.buffer.extent().as_integer() == 0; });
  space.reduced.clear();
  ExprMap<Expr> memo;
  for (Store& s : space.stores) {
    s.value = transform(s.value, memo, [empty](Expr e, Exprs x) {
      if (e.kind() != Kind::reduce) return with_operands(e, std::move(x));
      const Expr start = identity(e.pool(), e.reduce_kind(), e.type());
      return empty ? start : combine(e.reduce_kind(), start, x[0]);
    });
  }
}

/// Splits one axis that some index divides by a factor of the axis's extent. Returns false if there
/// is none.
inline bool split_one_axis(Space& space) {
  Expr axis, inner;
  for_each_node(space, [&](Expr e) {
    if (axis || e.type() != index_type || !(e.is(ScalarOp::div) || e.is(ScalarOp::rem))) return;
    for (const Expr candidate : e[0].variables()) {
      if (std::ranges::count(space.parallel, candidate) +
              std::ranges::count(space.reduced, candidate) ==
          0)
        continue;
      const Expr stride = stride_of(e[0], candidate);
      const Expr factor =
          stride && stride.variables().empty() ? exact_quotient(e[1], stride) : Expr();
      if (!factor || range_of(factor).low < 0 || range_of(factor).high <= 1) continue;
      const Expr rest = exact_quotient(candidate.extent(), factor);
      if (rest && rest.as_integer() != 1) {
        axis = candidate;
        inner = factor;
      }
    }
  });
  if (!axis) return false;
  Exprs& axes = std::ranges::count(space.parallel, axis) != 0 ? space.parallel : space.reduced;
  const char* stem = &axes == &space.parallel ? "i" : "r";
  const Exprs parts{make_axis(stem, exact_quotient(axis.extent(), inner)), make_axis(stem, inner)};
  replace_axes(axes, std::ranges::find(axes, axis) - axes.begin(), 1, parts);
  Substitution split(axis, parts[0] * inner + parts[1]);
  substitute(space, split);
  return true;
}

/// Whether the two axes appear only as `outer * extent(inner) + inner`, and so can be merged.
inline bool can_merge_axes(const Space& space, Expr outer, Expr inner) {
  bool together = true;
  const auto check = [&](Expr e) {
    if (e.type() != index_type || !(e.uses(outer) || e.uses(inner))) return;
    const Poly p = to_poly(e);
    const Poly outer_stride = p.split_multiples({1, {outer}}).first;
    const Poly inner_stride = p.split_multiples({1, {inner}}).first;
    together = together && outer_stride == inner_stride * to_poly(inner.extent()) &&
               !intern_sum(e.pool(), inner_stride).uses(inner);
  };
  for (const Store& s : space.stores) check(s.index);
  for_each_node(space, [&](Expr e) {
    if (e.kind() != Kind::sum) std::ranges::for_each(e.operands(), check);
  });
  return together;
}

inline void join_axes(Space& space, Exprs& axes, const char* stem) {
  for (std::size_t i = axes.size(); i-- > 1;) {
    if (!can_merge_axes(space, axes[i - 1], axes[i])) continue;
    const Expr joined = make_axis(stem, axes[i - 1].extent() * axes[i].extent());
    Substitution join(axes[i], joined);
    join.add(axes[i - 1], index(joined.pool(), 0));
    replace_axes(axes, i - 1, 2, {joined});
    substitute(space, join);
  }
}

/// A StmtPass. Drops axes of extent 1, splits axes that an index divides, and merges neighbours
/// that every index treats as one. An elementwise kernel of any rank ends with one axis.
inline void simplify_axes(Stmt& stmt) {
  Space* space = stmt.as<Space>();
  if (space == nullptr) return;
  drop_unit_axes(*space);
  drop_trivial_reductions(*space);
  while (split_one_axis(*space)) {
  }
  join_axes(*space, space->parallel, "i");
  join_axes(*space, space->reduced, "r");
}

}  // namespace graft::loop::detail
