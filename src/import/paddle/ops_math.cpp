// Importers for Paddle's arithmetic, reductions, activations and matrix products.
#include "import/paddle/node.hpp"

namespace graft::import::paddle {
namespace {

/// Casts operand `index` to the type in which a binary op computes.
Expr promoted(Node& n, std::size_t index) {
  const ElementType result = n.result().element;
  return cast(n[index],
              result != ElementType::boolean ? result : std::max(n[0].element(), n[1].element()));
}

Expr with_an_axis(Expr x) { return x.rank() == 0 ? flatten(x) : x; }

template <ScalarOp Op>
Exprs apply_unary(Node& n) {
  return elementwise(Op, cast(n[0], n.result().element));
}
template <ScalarOp Op, bool Swapped = false>
Exprs apply_binary(Node& n) {
  return broadcasting(Op, {promoted(n, Swapped ? 1 : 0), promoted(n, Swapped ? 0 : 1)});
}
/// On bools, a sum is an "or" and a product is an "and".
template <ScalarOp Op, ScalarOp OfBools>
Exprs apply_arithmetic(Node& n) {
  return n.result().element == ElementType::boolean ? apply_binary<OfBools>(n)
                                                    : apply_binary<Op>(n);
}
template <ScalarOp Op>
Exprs apply_rounding(Node& n) {
  return is_float(n[0].element()) ? elementwise(Op, n[0]) : n[0];
}
template <ScalarOp Op>
Exprs apply_logical(Node& n) {
  Exprs operands;
  for (int i = 0; i < arity(Op); ++i) operands.push_back(cast(n[i], ElementType::boolean));
  return broadcasting(Op, operands);
}

Expr read_scale(Node& n, Expr x) {
  const Expr factor = n.has_operand(1) ? n.scalar(1, x.element()) : x.like(n.number("scale"));
  const double bias = n.number("bias", 0);
  if (bias == 0) return x * factor;
  return n.flag("bias_after_scale", true) ? x * factor + bias : (x + bias) * factor;
}

Expr read_round(Node& n, Expr x) {
  if (!is_float(x.element())) return x;
  const double decimals = n.number("decimals", 0);
  const double scale = std::pow(10.0, std::abs(decimals));
  return decimals < 0 ? round(x / scale) * scale : round(x * scale) / scale;
}

/// Applies a layer that works along one axis. A tensor of rank 0 counts as a vector.
template <class Layer>
Expr along_axis(Node& n) {
  const Expr x = with_an_axis(n[0]);
  return n.builder().create(Layer{.input = x, .axes = {x.axis(n.integer("axis"))}});
}

/// Reads the axes to reduce from an operand or an attribute. An empty list means all axes.
Ints reduced_axes(Node& n) {
  const Ints axes = n.has_operand(1) ? n.axes(1) : n.integers("axis");
  const bool all = axes.empty() || n[0].rank() == 0 || n.flag("reduce_all") || n.flag("asvector");
  return all ? axis_range(0, n[0].rank()) : axes;
}

template <ReduceKind Kind>
Exprs apply_reduction(Node& n) {
  return reduce(Kind, cast(n[0], n.result().element), reduced_axes(n), n.flag("keepdim"));
}
template <ReduceKind Kind>
Exprs apply_logical_reduction(Node& n) {
  return reduce(Kind, cast(n[0], ElementType::boolean), reduced_axes(n), n.flag("keepdim"));
}
template <ReduceKind Kind>
Exprs apply_arg_reduction(Node& n) {
  return reduce(Kind, n[0], n.flag("flatten") ? axis_range(0, n[0].rank()) : reduced_axes(n),
                n.flag("keepdims"));
}

void add_scalar_ops(OperatorTable& table) {
  using enum ScalarOp;
  table.readers.insert({
      {"abs", apply_unary<abs>},
      {"sqrt", apply_unary<sqrt>},
      {"floor", apply_rounding<floor>},
      {"ceil", apply_rounding<ceil>},
      {"exp", apply_unary<exp>},
      {"expm1", apply_unary<expm1>},
      {"log", apply_unary<log>},
      {"log1p", apply_unary<log1p>},
      {"tanh", apply_unary<tanh>},
      {"erf", apply_unary<erf>},
      {"sigmoid", apply_unary<sigmoid>},
      {"sin", apply_unary<sin>},
      {"cos", apply_unary<cos>},
      {"tan", apply_unary<tan>},
      {"asin", apply_unary<asin>},
      {"acos", apply_unary<acos>},
      {"atan", apply_unary<atan>},
      {"sinh", apply_unary<sinh>},
      {"cosh", apply_unary<cosh>},
      {"asinh", apply_unary<asinh>},
      {"acosh", apply_unary<acosh>},
      {"atanh", apply_unary<atanh>},
      {"bitwise_not", apply_unary<bit_not>},
      {"add", apply_arithmetic<add, bit_or>},
      {"subtract", apply_binary<sub>},
      {"multiply", apply_arithmetic<mul, bit_and>},
      {"divide", apply_binary<div>},
      {"minimum", apply_binary<min>},
      {"maximum", apply_binary<max>},
      {"bitwise_and", apply_binary<bit_and>},
      {"bitwise_or", apply_binary<bit_or>},
      {"bitwise_xor", apply_binary<bit_xor>},
      {"equal", apply_binary<eq>},
      {"not_equal", apply_binary<ne>},
      {"less_than", apply_binary<lt>},
      {"less_equal", apply_binary<le>},
      {"greater_than", apply_binary<lt, true>},
      {"greater_equal", apply_binary<le, true>},
      {"logical_and", apply_logical<bit_and>},
      {"logical_or", apply_logical<bit_or>},
      {"logical_xor", apply_logical<bit_xor>},
      {"logical_not", apply_logical<bit_not>},
  });
}

void add_reductions(OperatorTable& table) {
  using enum ReduceKind;
  table.readers.insert({
      {"sum", apply_reduction<sum>},
      {"prod", apply_reduction<product>},
      {"max", apply_reduction<max>},
      {"amax", apply_reduction<max>},
      {"min", apply_reduction<min>},
      {"amin", apply_reduction<min>},
      {"any", apply_logical_reduction<max>},
      {"all", apply_logical_reduction<min>},
      {"argmax", apply_arg_reduction<argmax>},
      {"argmin", apply_arg_reduction<argmin>},
  });
  table.add("mean", [](Node& n) { return average(n[0], reduced_axes(n), n.flag("keepdim")); });
  table.add("logsumexp",
            [](Node& n) { return log_sum_exp(n[0], reduced_axes(n), n.flag("keepdim")); });
  table.add("p_norm", [](Node& n) {
    return p_norm(n[0], n.number("porder"), reduced_axes(n), n.flag("keepdim"));
  });
  table.add("cumsum", [](Node& n) {
    const Expr x = cast(with_an_axis(n[0]), n.result().element);
    return cumulative_sum(n.flag("flatten") ? flatten(x) : x, n.axis(1), n.flag("exclusive"),
                          n.flag("reverse"));
  });
  table.add("argsort", [](Node& n) {
    const Expr x = with_an_axis(n[0]);
    return top_k(x, n.integer("axis"), x.dim(n.integer("axis")), n.flag("descending"));
  });
  table.add("topk", [](Node& n) {
    return top_k(with_an_axis(n[0]), n.integer("axis"), sizes_in(n.scalar(1, ElementType::i64))[0],
                 n.flag("largest", true));
  });
}

void add_activation_ops(OperatorTable& table) {
  table.add("relu", [](Node& n) { return max(n[0], 0); });
  table.add("relu6", [](Node& n) { return clamp(n[0], 0, 6); });
  table.add("hardtanh", [](Node& n) { return clamp(n[0], n.number("t_min"), n.number("t_max")); });
  table.add("gelu", [](Node& n) {
    return n.builder().create(nn::Gelu{.input = n[0], .approximate = n.flag("approximate")});
  });
  table.add("softmax", [](Node& n) { return along_axis<nn::Softmax>(n); });
  table.add("log_softmax", [](Node& n) { return along_axis<nn::LogSoftmax>(n); });
  table.add_widened("leaky_relu",
                    [](Node& n, Expr x) { return leaky_relu(x, n.number("negative_slope")); });
  table.add_widened("rrelu", [](Node& n, Expr x) {
    n.require_inference();
    return leaky_relu(x, (n.number("lower") + n.number("upper")) / 2);
  });
  table.add("maxout", [](Node& n) {
    const std::int64_t axis = n[0].axis(n.integer("axis"));
    const DimExpr groups = n.integer("groups");
    return reduce(ReduceKind::max,
                  unflatten(n[0], axis, {floor_div(n[0].dim(axis), groups), groups}), {axis + 1});
  });
  table.add_widened("elu", [](Node& n, Expr x) { return elu(x, n.number("alpha")); });
  table.add_widened("celu", [](Node& n, Expr x) { return celu(x, n.number("alpha")); });
  table.add_widened("selu",
                    [](Node& n, Expr x) { return n.number("scale") * elu(x, n.number("alpha")); });
  table.add_widened("silu", [](Node&, Expr x) { return x * sigmoid(x); });
  table.readers["swish"] = table.readers["silu"];
  table.add_widened("swiglu", [](Node& n, Expr x) {
    const DimExpr half = floor_div(x.dim(-1), 2);
    const Expr gate = n.has_operand(1) ? x : slice(x, -1, 0, half);
    return gate * sigmoid(gate) * (n.has_operand(1) ? widen(n[1]) : slice(x, -1, half, half));
  });
  table.add_widened("mish", [](Node&, Expr x) { return x * tanh(softplus(x)); });
  table.add_widened("softplus", [](Node& n, Expr x) {
    const Expr scaled = x * n.number("beta");
    return where(scaled > n.number("threshold"), x, softplus(scaled) / n.number("beta"));
  });
  table.add_widened("softsign", [](Node&, Expr x) { return x / (1 + abs(x)); });
  table.add_widened("logsigmoid", [](Node&, Expr x) { return -softplus(-x); });
  table.add_widened("hardsigmoid", [](Node& n, Expr x) {
    return hard_sigmoid(x, n.number("slope"), n.number("offset"));
  });
  table.add_widened("hardswish", [](Node&, Expr x) { return hard_swish(x); });
  table.add_widened("hardshrink",
                    [](Node& n, Expr x) { return where(abs(x) < n.number("threshold"), 0, x); });
  table.add_widened("softshrink", [](Node& n, Expr x) {
    return x - clamp(x, -n.number("threshold"), n.number("threshold"));
  });
  table.add_widened("tanh_shrink", [](Node&, Expr x) { return x - tanh(x); });
  table.add_widened("thresholded_relu", [](Node& n, Expr x) {
    return where(x <= n.number("threshold"), n.number("value", 0), x);
  });
}

}  // namespace

void add_math_ops(OperatorTable& table) {
  add_scalar_ops(table);
  add_reductions(table);
  add_activation_ops(table);
  table.add("add_n", [](Node& n) { return add_n(widen_all(n.list(0))); });
  table.add("where", [](Node& n) { return broadcasting(ScalarOp::select, {n[0], n[1], n[2]}); });
  table.add("remainder", [](Node& n) { return floor_remainder(promoted(n, 0), promoted(n, 1)); });
  table.add("floor_divide",
            [](Node& n) { return floor_divide(widen(promoted(n, 0)), widen(promoted(n, 1))); });
  table.add("elementwise_pow", [](Node& n) { return power(promoted(n, 0), n[1]); });
  table.add("pow", [](Node& n) {
    return power(n[0], n.builder().splat(ElementType::f64, n.number("y")));
  });
  table.add("trunc", [](Node& n) {
    return is_float(n[0].element()) ? where(n[0] < 0, ceil(n[0]), floor(n[0])) : n[0];
  });
  table.add_widened("round", [](Node& n, Expr x) { return read_round(n, x); });
  table.add("dot", [](Node& n) { return sum(widen(n[0]) * widen(n[1]), {-1}); });
  table.add_widened("addmm", [](Node& n, Expr x) {
    const Expr product = matrix_product(widen(n[1]), widen(n[2])) * n.number("alpha");
    return n.number("beta") == 0 ? product : x * n.number("beta") + product;
  });
  table.add("square", [](Node& n) { return n[0] * n[0]; });
  table.add("sign", [](Node& n) { return sign(n[0]); });
  table.add("reciprocal", [](Node& n) { return 1 / cast(n[0], n.result().element); });
  table.add("isnan", [](Node& n) { return is_nan(n[0]); });
  table.add("isinf", [](Node& n) { return equal(abs(cast(n[0], ElementType::f64)), infinity); });
  table.add("isfinite", [](Node& n) { return abs(cast(n[0], ElementType::f64)) < infinity; });
  table.add("clip", [](Node& n) {
    return clamp(n[0], n.scalar(1, n[0].element()), n.scalar(2, n[0].element()));
  });
  table.add("increment", [](Node& n) { return n[0] + n.number("value"); });
  table.add_widened("rsqrt", [](Node&, Expr x) { return 1 / sqrt(x); });
  table.add("log2", [](Node& n) { return logarithm(n[0], 2); });
  table.add("log10", [](Node& n) { return logarithm(n[0], 10); });
  table.add_widened("scale", [](Node& n, Expr x) { return read_scale(n, x); });
  table.add("matmul", [](Node& n) {
    const auto oriented = [&](Expr x, std::string_view name) {
      return n.flag(name) && x.rank() > 1 ? move_axis(x, -1, -2) : x;
    };
    return matrix_product(oriented(n[0], "transpose_x"), oriented(n[1], "transpose_y"));
  });
  table.readers["bmm"] = table.readers["matmul"];
  table.add("einsum", [](Node& n) { return einsum(n.text("equation"), n.list(0)); });
}

}  // namespace graft::import::paddle
