// Importers for ONNX's RNN, GRU and LSTM. Each direction becomes one matmul of all its inputs, and
// then a loop over time with the recurrent matmul and one kernel for the gates.
#include "import/control_flow.hpp"
#include "import/library/quantization.hpp"
#include "import/onnx/graph_reader.hpp"

namespace graft::import::onnx {
namespace {

struct CellKind {
  std::int64_t gates;
  std::vector<std::string_view> activations;  ///< The default ones.
  std::size_t states = 1;
  bool is_quantized = false;
};

/// One direction's weights and activations.
class Cell {
 public:
  Cell(OnnxNode& n, const CellKind& kind, std::int64_t direction)
      : node(n), size(n[2].dim(kind.is_quantized ? 1 : 2)), kind_(kind), direction_(direction) {
    if (n.has_attribute("hidden_size"))
      n.builder().require(Relation::equal, n.integer("hidden_size"), size,
                          "hidden_size does not match R");
  }

  /// Returns this direction's part of an input.
  Expr own(std::size_t input) const { return select(node[input], 0, direction_); }
  Expr gate(Expr x, std::int64_t first, std::int64_t count = 1) const {
    return slice(x, -1, first * size, count * size);
  }
  /// Multiplies `x` by the gates [first, first + count) of W, if `weights` is 1, or of R, if it is
  /// 2.
  Expr product(Expr x, std::size_t weights, std::int64_t first, std::int64_t count) const {
    if (!kind_.is_quantized) {
      const Expr rows = conform(own(weights), {kind_.gates * size, x.dim(-1)},
                                "the weights do not match the input");
      return matmul(x, gate(transpose(widen(rows), {1, 0}), first, count));
    }
    // DynamicQuantizeLSTM has the scale and zero point of W in inputs 8 and 9, and those of R next.
    const Exprs left = quantize_dynamically(x);
    const Expr sums = matmul(minus_zero_point(left[0], left[2]),
                             minus_zero_point(own(weights), own(7 + 2 * weights)));
    return cast(sums, x.element()) * (left[1] * own(6 + 2 * weights));
  }
  /// Returns the bias of all gates that goes with W or R.
  Expr bias(std::size_t weights) const {
    if (!node.has_input(3))
      return node.builder().splat(widen(node[0]).element(), 0, {kind_.gates * size});
    const Expr both =
        conform(widen(own(3)), {2 * kind_.gates * size}, "B must have two biases for each gate");
    return gate(both, weights == 1 ? 0 : kind_.gates, kind_.gates);
  }
  Expr clipped(Expr x) const {
    const double limit = node.number("clip", infinity);
    return limit == infinity ? x : clamp(x, -limit, limit);
  }

  /// Applies activation number `which`. The alphas and betas are consumed in turn by the
  /// activations that take one.
  Expr activation(std::size_t which, Expr x) const {
    const Attribute* given = node.impl().take_attribute("activations");
    const std::size_t index =
        which + (given != nullptr ? direction_ * kind_.activations.size() : 0);
    const auto& names = given != nullptr ? given->strings : kind_.activations;
    if (index >= names.size()) refuse("there are too few activations");
    const std::array lists{node.numbers("activation_alpha"), node.numbers("activation_beta")};
    std::array<std::size_t, 2> taken{};
    const auto next = [&](int list, double fallback) -> double {
      return taken[list] < lists[list].size() ? lists[list][taken[list]++] : fallback;
    };
    const auto apply = [&](std::size_t i) {
      return activate(
          names[i], x, [&](double d) { return next(0, d); }, [&](double d) { return next(1, d); });
    };
    for (std::size_t earlier = 0; earlier < index; ++earlier) apply(earlier);
    return apply(index);
  }

  OnnxNode& node;
  DimExpr size;

 private:
  const CellKind& kind_;
  std::int64_t direction_;
};

/// Computes the next states from the input's contribution to the gates and the previous states.
using CellStep = Exprs (*)(const Cell&, Expr, const Exprs&);

Exprs rnn_step(const Cell& cell, Expr input, const Exprs& state) {
  return cell.activation(0, cell.clipped(input + cell.product(state[0], 2, 0, 1) + cell.bias(2)));
}

/// The gates are update, reset and hidden.
Exprs gru_step(const Cell& cell, Expr input, const Exprs& state) {
  const Expr h = state[0];
  const std::int64_t at_once = cell.node.integer("linear_before_reset", 0) != 0 ? 3 : 2;
  const Expr recurrent = cell.product(h, 2, 0, at_once) + cell.gate(cell.bias(2), 0, at_once);
  const auto gate = [&](std::int64_t i) {
    return cell.activation(0, cell.clipped(cell.gate(input, i) + cell.gate(recurrent, i)));
  };
  const Expr update = gate(0);
  const Expr reset = gate(1);
  const Expr remembered = at_once == 3
                              ? reset * cell.gate(recurrent, 2)
                              : cell.product(reset * h, 2, 2, 1) + cell.gate(cell.bias(2), 2);
  const Expr candidate = cell.activation(1, cell.clipped(cell.gate(input, 2) + remembered));
  return (1 - update) * candidate + update * h;
}

/// The gates are input, output, forget and cell. The first three may have peepholes.
Exprs lstm_step(const Cell& cell, Expr input, const Exprs& state) {
  const Expr sums = input + cell.product(state[0], 2, 0, 4) + cell.bias(2);
  const auto gate = [&](std::int64_t i, Expr memory) {
    Expr x = cell.gate(sums, i);
    if (cell.node.has_input(7)) x = x + cell.gate(widen(cell.own(7)), i) * memory;
    return cell.activation(0, cell.clipped(x));
  };
  const Expr admitted = gate(0, state[1]);
  const Expr kept = cell.node.integer("input_forget", 0) != 0 ? 1 - admitted : gate(2, state[1]);
  const Expr memory =
      kept * state[1] + admitted * cell.activation(1, cell.clipped(cell.gate(sums, 3)));
  return {gate(1, memory) * cell.activation(2, memory), memory};
}

/// Runs one direction over `x`, which is [time, batch, features]. Returns the final states,
/// followed by the hidden state at every time step.
Exprs run_direction(const Cell& cell, const CellKind& kind, CellStep step, Expr x,
                    const Exprs& initial, bool backwards) {
  OnnxNode& n = cell.node;
  const Expr inputs = cell.product(x, 1, 0, kind.gates) + cell.bias(1);
  std::optional<Expr> lengths;
  if (n.has_input(4))
    lengths = unsqueeze(
        conform(checked_counts(n[4], x.dim(0)), {x.dim(1)}, "each sequence must have a length"),
        {1});

  Exprs results =
      repeat(n.impl().reader.builder, x.dim(0), initial, [&](Expr trip, const Exprs& state) {
        const Expr time = backwards ? index_of(x, x.dim(0) - 1) - trip : trip;
        Exprs next = step(cell, take(inputs, time, 0), state);
        // Past its end, a sequence keeps its state.
        for (std::size_t i = 0; lengths && i < next.size(); ++i)
          next[i] = where(time < *lengths, next[i], state[i]);
        next.push_back(next[0]);
        return next;
      });
  if (backwards) results.back() = flip(results.back(), 0);
  if (!lengths) return results;
  for (std::size_t i = 0; i < kind.states; ++i) results[i] = where(*lengths > 0, results[i], 0);
  results.back() =
      where(along_axis(n.builder(), ElementType::i64, x.dim(0), 2) < *lengths, results.back(), 0);
  return results;
}

Exprs read_recurrent(OnnxNode& n, const CellKind& kind, CellStep step) {
  const std::size_t direction = n.choice("direction", {"forward", "reverse", "bidirectional"});
  const std::int64_t directions = direction == 2 ? 2 : 1;
  const bool batch_first = n.integer("layout", 0) != 0;
  if (n[0].rank() != 3 || n[1].rank() != 3 || n[2].rank() != 3)
    refuse("X, W and R must have rank 3");
  n.builder().require(Relation::equal, n[1].dim(0), directions,
                      "each direction must have its weights");
  const auto batch_second = [&](Expr x) { return batch_first ? move_axis(x, 0, 1) : x; };
  const Expr x = batch_second(widen(n[0]));

  std::vector<Exprs> results(kind.states + 1);
  for (std::int64_t d = 0; d < directions; ++d) {
    const Cell cell(n, kind, d);
    const Dims dims{x.dim(1), cell.size};
    Exprs initial;
    for (std::size_t input = 5; initial.size() < kind.states; ++input) {
      initial.push_back(n.has_input(input)
                            ? conform(select(batch_second(widen(n[input])), 0, d), dims,
                                      "an initial state does not match the input")
                            : n.builder().splat(x.element(), 0, dims));
    }
    const Exprs own = run_direction(cell, kind, step, x, initial, direction == 1 || d == 1);
    for (std::size_t i = 0; i < own.size(); ++i) results[i].push_back(cast(own[i], n[0].element()));
  }
  const Expr all_times = stack(results.back(), 1);
  Exprs outputs{batch_first ? move_axis(all_times, 2, 0) : all_times};
  for (std::size_t i = 0; i < kind.states; ++i)
    outputs.push_back(stack(results[i], batch_first ? 1 : 0));
  return outputs;
}

}  // namespace

void add_recurrent_operators(OperatorTable& table) {
  table.add("RNN", [](OnnxNode& n) { return read_recurrent(n, {1, {"Tanh"}}, rnn_step); });
  table.add("GRU",
            [](OnnxNode& n) { return read_recurrent(n, {3, {"Sigmoid", "Tanh"}}, gru_step); });
  table.add("LSTM", [](OnnxNode& n) {
    return read_recurrent(n, {4, {"Sigmoid", "Tanh", "Tanh"}, 2}, lstm_step);
  });
  table.add("com.microsoft.DynamicQuantizeLSTM", [](OnnxNode& n) {
    return read_recurrent(n, {4, {"Sigmoid", "Tanh", "Tanh"}, 2, true}, lstm_step);
  });
}

}  // namespace graft::import::onnx
