// Online softmax and variance. These reductions seem to need the total of an earlier one. But each
// piece of a row can use its own maximum or mean instead, and be corrected when the pieces are
// combined. That saves one read of a row that is too long for the cache.
//
//   sum(exp(x - m)), m = max(x)   =>   sum over pieces p of  s[p] * exp(m[p] - m)
//                                      where m[p] = max(x in p), s[p] = sum(exp(x in p - m[p]))
//
// Both forms are as numerically stable as the originals, but round differently.
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

inline bool contains_reduction(Expr e) {
  bool found = false;
  ExprSet seen;
  visit_once(e, seen, [&](Expr node) { found |= node.kind() == Kind::reduce; });
  return found;
}

/// A reduction `sum((x - centre)^2)` or `sum(exp(x - centre))`, in which only the centre depends on
/// earlier reductions.
struct CentredSum {
  Expr x, centre;
  bool is_squares;

  static std::optional<CentredSum> of(Expr reduction, const Space& space) {
    const Expr term = reduction[0];
    const bool is_squares = term.is(ScalarOp::mul) && term[0] == term[1];
    if (reduction.reduce_kind() != ReduceKind::sum || !is_float(term.type().element) ||
        !(is_squares || term.is(ScalarOp::exp)) || !term[0].is(ScalarOp::sub)) {
      return std::nullopt;
    }
    const CentredSum sum{term[0][0], term[0][1], is_squares};
    if (contains_reduction(sum.x)) return std::nullopt;
    if (!is_squares)
      return sum.centre == reduce(ReduceKind::max, sum.x) ? std::optional(sum) : std::nullopt;
    ExprMap<Expr> memo;
    const Expr outside = transform(sum.centre, memo, [](Expr e, Exprs operands) {
      return e.kind() == Kind::reduce ? constant(e.pool(), e.type(), 1)
                                      : with_operands(e, std::move(operands));
    });
    return uses_any(outside, space.reduced) ? std::nullopt : std::optional(sum);
  }

  /// Returns the partial results of a piece with `count` `points`: its own centre, and its sums
  /// around that centre.
  Exprs partials(Expr points, Expr count) const {
    const Type type = x.type();
    if (!is_squares) {
      // With a finite centre, a piece that is all -infinity gives 0 and not NaN.
      const double lowest = type.element == ElementType::f32
                                ? std::numeric_limits<float>::lowest()
                                : std::numeric_limits<double>::lowest();
      const Expr own = max(reduce(ReduceKind::max, points), constant(x.pool(), type, lowest));
      return {own, reduce(ReduceKind::sum, apply(ScalarOp::exp, {points - own}))};
    }
    const Expr own = reduce(ReduceKind::sum, points) / cast(count, type);
    const Expr off = points - own;
    return {own, reduce(ReduceKind::sum, off * off), reduce(ReduceKind::sum, off)};
  }

  /// Returns a piece's contribution to the whole sum, given its `partials` and the row's centre.
  Expr share(const Exprs& kept, Expr whole_centre, Expr count) const {
    const Expr shift = kept[0] - whole_centre;
    if (!is_squares) return kept[1] * apply(ScalarOp::exp, {shift});
    return kept[1] + shift * (kept[2] + kept[2] + cast(count, x.type()) * shift);
  }
};

/// Returns the stages of a Space whose rows are cut into pieces. If all reductions of the second
/// stage are centred sums, that stage is merged into the first.
inline std::vector<Stage> stages_in_pieces(const Func& func, const Space& space) {
  std::vector<Stage> stages = stages_of(space);
  if (func.strict_math || stages.size() < 2 || stages[1].reductions.empty() ||
      (stages.size() == 2 && !stages[1].stores.empty()) ||
      !std::ranges::all_of(stages[1].reductions,
                           [&](Expr r) { return CentredSum::of(r, space).has_value(); })) {
    return stages;
  }
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  append(stages[0].reductions, stages[1].reductions);
  append(stages[0].row_stores, stages[1].row_stores);
  if (stages.size() > 2) append(stages[2].stores, stages[1].stores);
  stages.erase(stages.begin() + 1);
  return stages;
}

/// Whether cutting the rows into pieces takes fewer sweeps over them.
inline bool saves_a_pass_in_pieces(const Func& func, const Space& space) {
  return stages_in_pieces(func, space).size() < stages_of(space).size();
}

}  // namespace graft::loop::detail
