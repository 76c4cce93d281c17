#include "import/control_flow.hpp"
#include "import/onnx/graph_reader.hpp"

namespace graft::import::onnx {
namespace {

Exprs part_of(const Exprs& all, std::size_t begin, std::size_t end) {
  if (begin > end || end > all.size()) refuse("its body has too few inputs or outputs");
  return {all.begin() + static_cast<std::ptrdiff_t>(begin),
          all.begin() + static_cast<std::ptrdiff_t>(end)};
}
Exprs rest_of(const Exprs& all, std::size_t begin) { return part_of(all, begin, all.size()); }

Exprs read_if(OnnxNode& n) {
  n.ignore({"then_branch", "else_branch"});
  return branch(n[0], [&](bool taken) {
    return n.impl().read_graph(taken ? "then_branch" : "else_branch", {});
  });
}

/// The state is the iteration number, the condition, and then the carried values.
Exprs read_loop(OnnxNode& n) {
  Exprs initial{n.builder().splat(ElementType::i64, 0),
                n.has_input(1) ? reshape(n[1], {}) : n.builder().splat(ElementType::boolean, 1)};
  for (std::size_t i = 2; i < n.input_count(); ++i) initial.push_back(n[i]);
  if (!n.has_input(0) && !n.has_input(1))
    refuse("with no trip count and no condition it never ends");

  const auto goes_on = [&](const Exprs& state) {
    if (!n.has_input(0)) return state[1];
    const Expr in_range = state[0] < reshape(n[0], {});
    return n.has_input(1) ? in_range & state[1] : in_range;
  };
  const auto step = [&](const Exprs& state) {
    Exprs next = n.impl().read_graph("body", state);
    const Expr condition = reshape(part_of(next, 0, 1)[0], {});
    next[0] = condition;
    next.insert(next.begin(), state[0] + 1);
    return next;
  };
  return rest_of(loop(n.impl().reader.builder, initial, goes_on, step), 2);
}

/// The state is the iteration number and then the carried values.
Exprs read_scan(OnnxNode& n) {
  if (n.opset() < 9) refuse("the form of opset 8 is not supported");
  const Exprs inputs = n.inputs();
  const std::size_t carried =
      inputs.size() - static_cast<std::size_t>(n.integer("num_scan_inputs"));
  if (carried >= inputs.size()) refuse("num_scan_inputs is out of range");
  const auto entry = [&](std::string_view name, std::size_t i) {
    const Ints list = n.integers(name);
    return i < list.size() ? list[i] : 0;
  };
  Exprs sequences;
  for (const Expr input : rest_of(inputs, carried)) {
    const Expr x = move_axis(input, entry("scan_input_axes", sequences.size()), 0);
    sequences.push_back(entry("scan_input_directions", sequences.size()) != 0 ? flip(x, 0) : x);
    n.builder().require(Relation::equal, x.dim(0), sequences[0].dim(0),
                        "the scanned inputs differ in length");
  }
  const Expr length = n.builder().scalar(ElementType::i64, sequences[0].dim(0));

  const auto step = [&](const Exprs& state) {
    Exprs arguments = rest_of(state, 1);
    for (const Expr sequence : sequences) arguments.push_back(take(sequence, state[0], 0));
    Exprs next = n.impl().read_graph("body", arguments);
    next.insert(next.begin(), state[0] + 1);
    return next;
  };
  Exprs initial = part_of(inputs, 0, carried);
  initial.insert(initial.begin(), length.like(0));
  Exprs outputs = rest_of(loop(
                              n.impl().reader.builder, initial,
                              [&](const Exprs& state) { return state[0] < length; }, step),
                          1);
  for (std::size_t i = carried; i < outputs.size(); ++i) {
    Expr y = reshape_axes(outputs[i], 0, 1, {sequences[0].dim(0)});
    if (entry("scan_output_directions", i - carried) != 0) y = flip(y, 0);
    outputs[i] = move_axis(y, 0, entry("scan_output_axes", i - carried));
  }
  return outputs;
}

}  // namespace

void add_control_operators(OperatorTable& table) {
  table.readers.insert({{"If", read_if}, {"Loop", read_loop}, {"Scan", read_scan}});
}

}  // namespace graft::import::onnx
