// Splits the reductions of a Space with few, long rows over more workers, without atomics.
//
//   space (i < 2) reduce (r < 4096)   =>   space (piece < 4, i < 2) reduce (r < 1024)   partials
//                                          space (i < 2) reduce (piece < 4)             totals
#pragma once

#include <graft/loop/one_pass.hpp>

namespace graft::loop::detail {

/// Returns Spaces that, run in order, do what `space` does. Its outermost reduced axis is cut into
/// pieces of `length`, which become the outermost parallel axis. Each stage leaves one partial
/// result for each piece in a temporary, and a small Space combines them. The result depends on
/// `length`, and not on the number of threads.
inline std::vector<Space> split_reduction(Func& func, const Space& space, Expr length) {
  Pool& pool = *func.pool;
  const Expr cut = space.reduced.front();
  const Expr pieces = (cut.extent() + length - 1) / length;
  const Expr rows = point_count(pool, space.parallel);
  const Expr always = truth(pool, true);
  const Expr row = position_in(pool, space.parallel);

  const Expr piece = make_axis("piece", pieces);
  const bool even = pieces * length == cut.extent();
  const Expr within = make_axis("r", even ? length : min(length, cut.extent() - piece * length));
  Substitution in_piece(cut, piece * length + within);

  std::vector<Space> spaces;
  for (const Stage& stage : stages_in_pieces(func, space)) {
    Space sweep{space.parallel, space.reduced};
    sweep.parallel.insert(sweep.parallel.begin(), piece);
    sweep.reduced.front() = within;
    Space gather{space.parallel, {piece}};
    for (const Store& s : stage.stores) {
      sweep.stores.push_back({s.buffer, in_piece(s.index), in_piece(s.value), always});
    }
    const auto pass_on = [&](Expr partial) {
      const Expr buffer = func.add_buffer(Role::temporary, partial.type().element, pieces * rows);
      sweep.stores.push_back({buffer, piece * rows + row, partial, always});
      return load(buffer, piece * rows + row);
    };
    // Row stores use this stage's totals directly, while later stages load them from a temporary.
    ExprMap<Expr> totals;
    Substitution finished = in_piece;
    for (const Expr r : stage.reductions) {
      // The first stage holds a reduction that needs another only if it is a centred sum.
      if (spaces.empty() && contains_reduction(r[0])) {
        const CentredSum sum = *CentredSum::of(r, space);
        const Expr count = point_count(pool, sweep.reduced);
        Exprs kept = sum.partials(in_piece(sum.x), count);
        std::ranges::transform(kept, kept.begin(), pass_on);
        totals[r] = reduce(ReduceKind::sum, sum.share(kept, finished(sum.centre), count));
      } else {
        totals[r] = reduce(r.reduce_kind(), pass_on(reduce(r.reduce_kind(), in_piece(r[0]))));
      }
      finished.add(r, totals.at(r));
    }
    for (const Store& s : stage.row_stores) {
      gather.stores.push_back({s.buffer, s.index, finished(s.value), always});
    }
    for (const Expr r : stage.reductions) {
      const Expr total = func.add_buffer(Role::temporary, r.type().element, rows);
      gather.stores.push_back({total, row, totals.at(r), always});
      in_piece.add(r, load(total, row));
    }
    for (Space* part : {&sweep, &gather}) {
      if (!part->stores.empty()) spaces.push_back(std::move(*part));
    }
  }
  return spaces;
}

}  // namespace graft::loop::detail
