// Importers for ONNX's reductions, scans, TopK, softmaxes and losses.
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

/// Adds a Reduce operator, given as a function of the input, the axes and `keepdims`.
template <class Reduce>
void add_reduce(OperatorTable& table, std::string_view name, Reduce /*reduce*/) {
  table.add(name, [](OnnxNode& n) {
    Ints axes = attribute_or_input(n, "axes", 1);
    if (n.integer("noop_with_empty_axes", 0) == 0 && axes.empty())
      axes = axis_range(0, n[0].rank());
    return cast(Reduce{}(n[0], axes, n.integer("keepdims", 1) != 0), n[0].element());
  });
}

Expr read_arg_extreme(OnnxNode& n, ReduceKind kind) {
  const std::int64_t axis = n.integer("axis", 0);
  const bool keep = n.integer("keepdims", 1) != 0;
  if (n.integer("select_last_index", 0) == 0) return reduce(kind, n[0], {axis}, keep);
  return n.builder().scalar(ElementType::i64, n[0].dim(axis) - 1) -
         reduce(kind, flip(n[0], axis), {axis}, keep);
}

/// Before opset 13 the Softmax family worked on all axes from `axis` on.
Ints softmax_axes(OnnxNode& n) {
  if (n.opset() >= 13) return {n[0].axis(n.integer("axis", -1))};
  return axis_range(n[0].axis(n.integer("axis", 1)), n[0].rank());
}

Expr read_hardmax(OnnxNode& n) {
  const Ints axes = softmax_axes(n);
  const Expr own = unsqueeze(positions(n.builder(), detail::pick(n[0].dims(), axes)),
                             detail::other_axes(axes, n[0].rank()));
  return cast(equal(own, reduce(ReduceKind::argmax, n[0], axes, true)), n[0].element());
}

Expr negative_log_likelihood(OnnxNode& n, Expr log_probabilities) {
  const Dims samples = detail::joined({log_probabilities.dim(0)},
                                      log_probabilities.dims(2, log_probabilities.rank()));
  Expr target =
      cast(conform(n[1], samples, "there must be one label for each sample"), ElementType::i64);
  std::optional<Expr> ignored;
  if (n.has_attribute("ignore_index")) {
    ignored = equal(target, n.builder().scalar(ElementType::i64, n.integer("ignore_index")));
    target = where(*ignored, 0, target);
  }
  const auto counted = [&](Expr x) { return ignored ? where(*ignored, 0, x) : x; };
  const Expr picked = widen(squeeze(take_along(log_probabilities, unsqueeze(target, {1}), 1), {1}));
  const Expr weight = n.has_input(2) ? widen(take(n[2], target, 0))
                                     : n.builder().splat(picked.element(), 1, samples);
  const Expr loss = counted(-picked * weight);

  const Ints all = axis_range(0, loss.rank());
  const std::size_t reduction = n.choice("reduction", {"mean", "sum", "none"});
  if (reduction == 0) return sum(loss, all) / sum(counted(weight), all);
  return reduction == 1 ? sum(loss, all) : loss;
}

}  // namespace

void add_reduction_operators(OperatorTable& table) {
  using enum ReduceKind;
  using Axes = const Ints&;
  add_reduce(table, "ReduceSum",
             [](Expr x, Axes axes, bool keep) { return reduce(sum, x, axes, keep); });
  add_reduce(table, "ReduceProd",
             [](Expr x, Axes axes, bool keep) { return reduce(product, x, axes, keep); });
  add_reduce(table, "ReduceMax",
             [](Expr x, Axes axes, bool keep) { return reduce(max, x, axes, keep); });
  add_reduce(table, "ReduceMin",
             [](Expr x, Axes axes, bool keep) { return reduce(min, x, axes, keep); });
  add_reduce(table, "ReduceMean",
             [](Expr x, Axes axes, bool keep) { return average(x, axes, keep); });
  add_reduce(table, "ReduceL1",
             [](Expr x, Axes axes, bool keep) { return p_norm(x, 1, axes, keep); });
  add_reduce(table, "ReduceL2",
             [](Expr x, Axes axes, bool keep) { return p_norm(x, 2, axes, keep); });
  add_reduce(table, "ReduceLogSumExp",
             [](Expr x, Axes axes, bool keep) { return log_sum_exp(x, axes, keep); });
  add_reduce(table, "ReduceSumSquare", [](Expr x, Axes axes, bool keep) {
    const Expr wide = widen(x);
    return reduce(sum, wide * wide, axes, keep);
  });
  add_reduce(table, "ReduceLogSum", [](Expr x, Axes axes, bool keep) {
    return log(
        reduce(sum, is_float(x.element()) ? widen(x) : cast(x, ElementType::f64), axes, keep));
  });

  table.add("ArgMax", [](OnnxNode& n) { return read_arg_extreme(n, argmax); });
  table.add("ArgMin", [](OnnxNode& n) { return read_arg_extreme(n, argmin); });
  table.add("CumSum", [](OnnxNode& n) {
    return cumulative_sum(n[0], constant_integers(reshape(n[1], {}))[0],
                          n.integer("exclusive", 0) != 0, n.integer("reverse", 0) != 0);
  });
  table.add("CumProd", [](OnnxNode& n) {
    return cumulative_product(n[0], constant_integers(reshape(n[1], {}))[0],
                              n.integer("exclusive", 0) != 0, n.integer("reverse", 0) != 0);
  });
  table.add("TopK", [](OnnxNode& n) {
    n.ignore({"sorted"});
    const DimExpr k = n.has_input(1) ? sizes_in(reshape(n[1], {}))[0] : n.integer("k");
    return top_k(n[0], n.integer("axis", -1), k, n.integer("largest", 1) != 0);
  });

  table.add("Softmax", [](OnnxNode& n) {
    return n.builder().create(nn::Softmax{.input = n[0], .axes = softmax_axes(n)});
  });
  table.add("LogSoftmax", [](OnnxNode& n) {
    return n.builder().create(nn::LogSoftmax{.input = n[0], .axes = softmax_axes(n)});
  });
  table.add("Hardmax", [](OnnxNode& n) { return read_hardmax(n); });
  table.add_widened("NegativeLogLikelihoodLoss",
                    [](OnnxNode& n, Expr x) { return negative_log_likelihood(n, x); });
  table.add("SoftmaxCrossEntropyLoss", [](OnnxNode& n) {
    const Expr log_probabilities = log_softmax(widen(n[0]), {1});
    return Exprs{cast(negative_log_likelihood(n, log_probabilities), n[0].element()),
                 cast(log_probabilities, n[0].element())};
  });
}

}  // namespace graft::import::onnx
