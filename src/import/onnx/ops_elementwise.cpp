// Importers for ONNX's elementwise operators: arithmetic, comparisons, casts and activations.
#include <boost/algorithm/string/predicate.hpp>

#include "import/onnx/graph_reader.hpp"
#include "import/onnx/narrowing.hpp"

namespace graft::import::onnx {
namespace {

template <ScalarOp Op>
Exprs read_unary(OnnxNode& n) {
  return elementwise(Op, n[0]);
}

/// Imports an operator with two inputs, or with any number for Min and Max.
template <ScalarOp Op>
Exprs read_binary(OnnxNode& n) {
  const bool variadic = Op == ScalarOp::min || Op == ScalarOp::max;
  Expr result = n[0];
  for (std::size_t i = 1; i < (variadic ? n.input_count() : 2); ++i)
    result = broadcasting(Op, {result, n[i]});
  return result;
}

Item read_cast(OnnxNode& n, StoredType to) {
  using enum Narrowing::Direction;
  const Narrowing how{
      n.integer("saturate", 1) != 0,
      std::array{up, down, nearest}[n.choice("round_mode", {"up", "down", "nearest"})]};
  n.impl().take_narrow_input(0);
  return {to.narrow != nullptr ? narrowed(n[0], *to.narrow, how) : cast(n[0], to.element),
          to.narrow};
}

Expr read_clip(OnnxNode& n) {
  Expr x = n[0];
  if (n.has_attribute("min")) x = max(x, n.number("min", 0));
  if (n.has_input(1)) x = max(x, reshape(n[1], {}));
  if (n.has_attribute("max")) x = min(x, n.number("max", 0));
  return n.has_input(2) ? min(x, reshape(n[2], {})) : x;
}

void add_arithmetic(OperatorTable& table) {
  using enum ScalarOp;
  table.readers.insert({
      {"Abs", read_unary<abs>},           {"Neg", read_unary<neg>},
      {"Not", read_unary<bit_not>},       {"BitwiseNot", read_unary<bit_not>},
      {"Sqrt", read_unary<sqrt>},         {"Floor", read_unary<floor>},
      {"Ceil", read_unary<ceil>},         {"Round", read_unary<round>},
      {"Exp", read_unary<exp>},           {"Expm1", read_unary<expm1>},
      {"Log", read_unary<log>},           {"Log1p", read_unary<log1p>},
      {"Tanh", read_unary<tanh>},         {"Erf", read_unary<erf>},
      {"Sigmoid", read_unary<sigmoid>},   {"Sin", read_unary<sin>},
      {"Cos", read_unary<cos>},           {"Tan", read_unary<tan>},
      {"Asin", read_unary<asin>},         {"Acos", read_unary<acos>},
      {"Atan", read_unary<atan>},         {"Sinh", read_unary<sinh>},
      {"Cosh", read_unary<cosh>},         {"Asinh", read_unary<asinh>},
      {"Acosh", read_unary<acosh>},       {"Atanh", read_unary<atanh>},
      {"Add", read_binary<add>},          {"Sub", read_binary<sub>},
      {"Mul", read_binary<mul>},          {"Div", read_binary<div>},
      {"Min", read_binary<min>},          {"Max", read_binary<max>},
      {"And", read_binary<bit_and>},      {"Or", read_binary<bit_or>},
      {"Xor", read_binary<bit_xor>},      {"BitwiseAnd", read_binary<bit_and>},
      {"BitwiseOr", read_binary<bit_or>}, {"BitwiseXor", read_binary<bit_xor>},
      {"Equal", read_binary<eq>},         {"Less", read_binary<lt>},
      {"LessOrEqual", read_binary<le>},
  });
  table.add("Greater", [](OnnxNode& n) { return broadcasting(lt, {n[1], n[0]}); });
  table.add("GreaterOrEqual", [](OnnxNode& n) { return broadcasting(le, {n[1], n[0]}); });
  table.add("Where",
            [](OnnxNode& n) { return broadcasting(ScalarOp::select, {n[0], n[1], n[2]}); });
  table.add("BitShift", [](OnnxNode& n) {
    return broadcasting(n.choice("direction", {"LEFT", "RIGHT"}) == 0 ? shl : shr, {n[0], n[1]});
  });
}

void add_activations(OperatorTable& table) {
  table.add("Relu", [](OnnxNode& n) { return max(n[0], 0); });
  table.add("PRelu", [](OnnxNode& n) { return leaky_relu(n[0], n[1]); });
  table.add("Gelu", [](OnnxNode& n) {
    return n.builder().create(
        nn::Gelu{.input = n[0], .approximate = n.choice("approximate", {"none", "tanh"}) == 1});
  });
  table.add_widened("LeakyRelu",
                    [](OnnxNode& n, Expr x) { return leaky_relu(x, n.number("alpha", 0.01F)); });
  table.add_widened("ThresholdedRelu",
                    [](OnnxNode& n, Expr x) { return where(x > n.number("alpha", 1), x, 0); });
  table.add_widened("Elu", [](OnnxNode& n, Expr x) { return elu(x, n.number("alpha", 1)); });
  table.add_widened("Celu", [](OnnxNode& n, Expr x) { return celu(x, n.number("alpha", 1)); });
  table.add_widened("Selu", [](OnnxNode& n, Expr x) {
    return n.number("gamma", 1.05070102214813232) * elu(x, n.number("alpha", 1.67326319217681885));
  });
  table.add_widened("HardSigmoid", [](OnnxNode& n, Expr x) {
    return hard_sigmoid(x, n.number("alpha", 0.2F), n.number("beta", 0.5));
  });
  table.add_widened("HardSwish", [](OnnxNode&, Expr x) { return hard_swish(x); });
  table.add_widened("Softplus", [](OnnxNode&, Expr x) { return softplus(x); });
  table.add_widened("Softsign", [](OnnxNode&, Expr x) { return x / (1 + abs(x)); });
  table.add_widened("Mish", [](OnnxNode&, Expr x) { return x * tanh(softplus(x)); });
  table.add_widened("Swish",
                    [](OnnxNode& n, Expr x) { return x * sigmoid(x * n.number("alpha", 1)); });
  table.add_widened("SwiGLU", [](OnnxNode& n, Expr x) {
    return x * sigmoid(x * n.number("alpha", 1)) * widen(n[1]);
  });
  table.add_widened("Shrink", [](OnnxNode& n, Expr x) {
    return shrink(is_float(x.element()) ? x : cast(x, ElementType::f64), n.number("lambd", 0.5),
                  n.number("bias", 0));
  });
}

}  // namespace

Expr activate(std::string_view name, Expr x, FunctionRef<double(double)> alpha,
              FunctionRef<double(double)> beta) {
  const auto is = [&](std::string_view known) { return boost::algorithm::iequals(name, known); };
  if (is("Relu")) return max(x, 0);
  if (is("Tanh")) return tanh(x);
  if (is("Sigmoid")) return sigmoid(x);
  if (is("Softsign")) return x / (1 + abs(x));
  if (is("Softplus")) return softplus(x);
  if (is("LeakyRelu")) return leaky_relu(x, alpha(0.01F));
  if (is("ThresholdedRelu")) return where(x > alpha(1), x, 0);
  if (is("Elu")) return elu(x, alpha(1));
  if (is("Affine")) return alpha(1) * x + beta(0);
  if (is("ScaledTanh")) return alpha(1) * tanh(beta(1) * x);
  if (is("HardSigmoid")) return hard_sigmoid(x, alpha(0.2F), beta(0.5));
  refuse("the activation {} is not supported", in_quotes(name));
}

void add_elementwise_operators(OperatorTable& table) {
  add_arithmetic(table);
  add_activations(table);
  table.add("Identity", [](OnnxNode& n) { return n.impl().take_item(0); });
  table.add("Cast", [](OnnxNode& n) { return read_cast(n, stored_type(n.integer("to"))); });
  table.add("CastLike", [](OnnxNode& n) {
    return read_cast(n, {n[1].element(), n.impl().take_narrow_input(1)});
  });
  table.add("Clip", [](OnnxNode& n) { return read_clip(n); });
  table.add("Pow", [](OnnxNode& n) { return power(n[0], n[1]); });
  table.add("Reciprocal", [](OnnxNode& n) { return 1 / n[0]; });
  table.add("Sign", [](OnnxNode& n) { return sign(n[0]); });
  table.add("IsNaN", [](OnnxNode& n) { return is_nan(n[0]); });
  table.add("IsInf", [](OnnxNode& n) {
    const auto detect = [&](std::string_view name, double value) {
      return equal(n[0], n.integer(name, 1) != 0 ? value : std::nan(""));
    };
    return detect("detect_positive", infinity) | detect("detect_negative", -infinity);
  });
  table.add("Mod", [](OnnxNode& n) {
    return n.integer("fmod", 0) != 0 ? n[0] % n[1] : floor_remainder(n[0], n[1]);
  });
  table.add("Sum", [](OnnxNode& n) { return cast(add_n(widen_all(n.inputs())), n[0].element()); });
  table.add("Mean", [](OnnxNode& n) {
    const auto count = static_cast<double>(n.input_count());
    return cast(add_n(widen_all(n.inputs())) / count, n[0].element());
  });
}

}  // namespace graft::import::onnx
