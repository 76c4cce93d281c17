// Importers for NonMaxSuppression and Unique, which keep a data-dependent subset of their input.
#include "import/control_flow.hpp"
#include "import/onnx/graph_reader.hpp"

namespace graft::import::onnx {
namespace {

/// Returns the positions in each row of `scores` that are above the threshold, best first, padded
/// with -1.
Expr ranked_candidates(Expr scores, std::optional<Expr> threshold) {
  if (!threshold) return argsort(scores, 1, true);
  // Usually few scores pass the threshold, so those are compacted to the front before the sort.
  ops::Builder& builder = scores.builder();
  const Expr flags = cast(scores > *threshold, ElementType::i64);
  const DimExpr most = sizes_in(max(reduce(ReduceKind::max, sum(flags, {1}), {0}), 0))[0];
  const Expr row_start =
      along_axis(builder, ElementType::i64, scores.dim(0), 1) * index_of(scores, most + 1);
  const Expr own = broadcast_to(builder.iota(ElementType::i64, scores.dim(1)), scores.dims());
  const Expr placed = scatter(builder.splat(ElementType::i64, -1, {scores.dim(0), most + 1}),
                              row_start + cumsum(flags, 1) * flags, own, prim::Combiner::replace);
  const Expr candidates = slice(placed, 1, 1, most);
  const Expr keys = where(candidates < 0, -infinity, take_along(scores, candidates, 1));
  return take_along(candidates, argsort(keys, 1, true), 1);
}

/// Returns the boxes' low and high edges along one axis, and then along the other.
Exprs box_edges(Expr boxes, bool by_centre) {
  Exprs edges;
  for (std::int64_t i = 0; i < 2; ++i) {
    const Expr a = select(boxes, 2, i);
    const Expr b = select(boxes, 2, i + 2);
    edges.push_back(by_centre ? a - b / 2 : min(a, b));
    edges.push_back(by_centre ? a + b / 2 : max(a, b));
  }
  return edges;
}

/// Returns whether each box's intersection over union with the `chosen` box of its row exceeds
/// `limit`.
Expr overlaps(const Exprs& edges, Expr chosen, Expr limit) {
  Exprs own;
  for (const Expr edge : edges) own.push_back(take_along(edge, chosen, 1));
  const auto area = [](const Exprs& box) { return (box[1] - box[0]) * (box[3] - box[2]); };
  const auto shared = [&](int low) {
    return max(min(edges[low + 1], own[low + 1]) - max(edges[low], own[low]), 0);
  };
  const Expr intersection = shared(0) * shared(2);
  return intersection / (area(edges) + area(own) - intersection) > limit;
}

/// Imports NonMaxSuppression, with one row for each image and class. Each iteration keeps the best
/// remaining box of each row, and drops the boxes that overlap it.
Expr read_non_max_suppression(OnnxNode& n) {
  ModelBuilder& builder = n.impl().reader.builder;
  if (n[1].rank() != 3) refuse("the scores must have rank 3");
  const DimExpr classes = n[1].dim(1);
  const Expr all_boxes =
      conform(n[0], {n[1].dim(0), n[1].dim(2), 4}, "the boxes do not match the scores");
  const auto scalar = [&](std::size_t input, ElementType type) {
    return n.has_input(input) ? reshape(n[input], {}) : builder.splat(type, 0);
  };
  const Expr most_kept = scalar(2, ElementType::i64);
  const Expr limit = scalar(3, all_boxes.element());
  const Expr candidates = ranked_candidates(
      flatten(n[1], 0, 2), n.has_input(4) ? std::optional(reshape(n[4], {})) : std::nullopt);
  const DimExpr rows = candidates.dim(0);
  const Expr image =
      along_axis(builder, ElementType::i64, rows, 1) / index_of(limit, max(classes, 1));
  const Expr boxes =
      gather(all_boxes, {broadcast_to(image, candidates.dims()), candidates}, 0, {-1, -1, 2});

  // The edges are computed before the loop, so that the boxes are gathered only once.
  const Expr edges = stack(box_edges(boxes, n.integer("center_point_box", 0) != 0), 0);
  const auto should_continue = [&](const Exprs& state) {
    const Expr has_room = state[0] < most_kept;
    return has_room & reduce(ReduceKind::max, state[1], {0, 1});
  };
  const auto keep_best = [&](const Exprs& state) -> Exprs {
    const Expr left = state[1];
    const Expr chosen = reduce(ReduceKind::argmax, cast(left, ElementType::i32), {1}, true);
    Exprs each;
    for (std::int64_t i = 0; i < 4; ++i) each.push_back(select(edges, 0, i));
    const Expr is_later = builder.iota(ElementType::i64, left.dim(1)) > chosen;
    return {
        state[0] + 1, left & is_later & ~overlaps(each, chosen, limit),
        squeeze(where(take_along(left, chosen, 1), take_along(candidates, chosen, 1), -1), {1})};
  };
  const auto step = [&](const Exprs& state) {
    return builder.in_order([&] { return keep_best(state); });
  };
  const Expr kept = transpose(
      loop(builder, {index_of(limit, 0), candidates >= 0}, should_continue, step)[2], {1, 0});
  const Expr at = true_positions(flatten(kept) >= 0);
  const Expr row = at / index_of(at, max(kept.dim(1), 1));
  const Expr per_image = index_of(at, max(classes, 1));
  return stack({row / per_image, row % per_image, take(flatten(kept), at, 0)}, 1);
}

/// Returns the permutation that sorts the rows of a matrix lexicographically. The sort is stable.
Expr row_order(ModelBuilder& builder, Expr rows) {
  if (rows.dim(1) == 1) return argsort(flatten(rows), 0, false);
  const auto by_column = [&](Expr trip, const Exprs& order) {
    const Expr column = take(rows, index_of(rows, rows.dim(1) - 1) - trip, 1);
    return Exprs(take(order[0], argsort(take(column, order[0], 0), 0, false), 0));
  };
  return repeat(builder, rows.dim(1), builder.iota(ElementType::i64, rows.dim(0)), by_column)[0];
}

/// Returns the vector that has i at `permutation[i]`.
Expr inverse_permutation(Expr permutation) {
  const Expr own = positions(permutation.builder(), permutation.dims());
  return scatter(own, permutation, own, prim::Combiner::replace);
}

Exprs read_unique(OnnxNode& n) {
  const Expr x = n.has_attribute("axis") ? n[0] : flatten(n[0]);
  const std::int64_t axis = x.axis(n.integer("axis", 0));
  const Expr rows = flatten(move_axis(x, axis, 0), 1, x.rank());
  const DimExpr count = rows.dim(0);
  const Expr order = row_order(n.impl().reader.builder, rows);
  const Expr sorted = take(rows, order, 0);
  const Expr before = pad_axis(sorted, 0, 1, -1);
  const Expr differs = not_equal(sorted, before) & ~(is_nan(sorted) & is_nan(before));
  const Expr starts_run =
      reduce(ReduceKind::max, differs, {1}) | equal(positions(n.builder(), {count}), 0);

  const Expr starts = true_positions(starts_run);
  Expr first = take(order, starts, 0);
  Expr counts =
      slice(concat({starts, unsqueeze(index_of(x, count), {0})}, 0), 0, 1, starts.dim(0)) - starts;
  Expr inverse =
      take(cumsum(cast(starts_run, ElementType::i64), 0) - 1, inverse_permutation(order), 0);
  if (n.integer("sorted", 1) == 0) {
    const Expr by_appearance = argsort(first, 0, false);
    first = take(first, by_appearance, 0);
    counts = take(counts, by_appearance, 0);
    inverse = take(inverse_permutation(by_appearance), inverse, 0);
  }
  return {take(x, first, axis), first, inverse, counts};
}

}  // namespace

void add_selection_operators(OperatorTable& table) {
  table.add("NonMaxSuppression", [](OnnxNode& n) { return read_non_max_suppression(n); });
  table.add("Unique", [](OnnxNode& n) { return read_unique(n); });
}

}  // namespace graft::import::onnx
