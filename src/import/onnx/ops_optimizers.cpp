// Importers for the optimisers of ai.onnx.preview.training. Their inputs are the learning rate, the
// step number, all the weights, all their gradients, and then each kind of history for all the
// weights.
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

/// Applies `update` to each weight. It takes the rate, the step number, and that weight's tensors,
/// with the regularisation term added to the gradient. It returns the new weight and its history.
Exprs read_optimizer(OnnxNode& n, std::size_t histories,
                     FunctionRef<Exprs(Expr, Expr, const Exprs&)> update) {
  const std::size_t kinds = 2 + histories;
  if (n.input_count() < 2 + kinds || (n.input_count() - 2) % kinds != 0)
    refuse("each weight must have {} inputs", kinds);
  const std::size_t count = (n.input_count() - 2) / kinds;
  Exprs outputs(count * (1 + histories), n[0]);
  for (std::size_t i = 0; i < count; ++i) {
    Exprs own;
    for (std::size_t kind = 0; kind < kinds; ++kind) own.push_back(n[2 + kind * count + i]);
    own[1] = n.number("norm_coefficient", 0) * own[0] + own[1];
    const Exprs next = update(cast(n[0], own[0].element()), cast(n[1], own[0].element()), own);
    for (std::size_t kind = 0; kind < next.size(); ++kind) outputs[kind * count + i] = next[kind];
  }
  return outputs;
}

Exprs read_momentum(OnnxNode& n) {
  return read_optimizer(n, 1, [&](Expr rate, Expr step, const Exprs& x) -> Exprs {
    const double alpha = n.number("alpha", 0);
    const Expr velocity = alpha * x[2] + where(step > 0, step.like(n.number("beta", 1)), 1) * x[1];
    const bool looks_ahead = n.choice("mode", {"standard", "nesterov"}) == 1;
    return {x[0] - rate * (looks_ahead ? x[1] + alpha * velocity : velocity), velocity};
  });
}

Exprs read_adagrad(OnnxNode& n) {
  return read_optimizer(n, 1, [&](Expr rate, Expr step, const Exprs& x) -> Exprs {
    const Expr squares = x[2] + x[1] * x[1];
    const Expr decayed = rate / (1 + step * n.number("decay_factor", 0));
    return {x[0] - decayed * x[1] / (sqrt(squares) + n.number("epsilon", 1e-6F)), squares};
  });
}

Exprs read_adam(OnnxNode& n) {
  return read_optimizer(n, 2, [&](Expr rate, Expr step, const Exprs& x) -> Exprs {
    const double alpha = n.number("alpha", 0.9F);
    const double beta = n.number("beta", 0.999F);
    const Expr velocity = alpha * x[2] + (1 - alpha) * x[1];
    const Expr squares = beta * x[3] + (1 - beta) * x[1] * x[1];
    const Expr unbiased =
        where(step > 0, rate * sqrt(1 - pow(beta, step)) / (1 - pow(alpha, step)), rate);
    const Expr moved = x[0] - unbiased * velocity / (sqrt(squares) + n.number("epsilon", 1e-6F));
    return {(1 - n.number("norm_coefficient_post", 0)) * moved, velocity, squares};
  });
}

}  // namespace

void add_optimizer_operators(OperatorTable& table) {
  table.readers.insert({{"ai.onnx.preview.training.Momentum", read_momentum},
                        {"ai.onnx.preview.training.Adagrad", read_adagrad},
                        {"ai.onnx.preview.training.Adam", read_adam}});
}

}  // namespace graft::import::onnx
