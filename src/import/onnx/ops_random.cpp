// Importers for the ONNX operators that draw random numbers.
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

std::uint32_t stream_of(OnnxNode& n) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(n.number("seed", 0)));
}

/// Returns the type in which the numbers for a result of `type` are drawn.
ElementType drawn_type(ElementType type) {
  if (!is_float(type)) refuse("random numbers must be floats, not {}", name_of(type));
  return type == ElementType::f64 ? type : ElementType::f32;
}

Expr uniform_like(OnnxNode& n, Expr x) {
  return random_uniform(n.builder(), drawn_type(x.element()), x.dims(), stream_of(n));
}

Expr read_uniform(OnnxNode& n, const Dims& dims, ElementType fallback) {
  const ElementType type = n.element_type("dtype", fallback);
  const double low = n.number("low", 0);
  const Expr unit = random_uniform(n.builder(), drawn_type(type), dims, stream_of(n));
  return cast(unit * (n.number("high", 1) - low) + low, type);
}

Expr read_normal(OnnxNode& n, const Dims& dims, ElementType fallback) {
  const ElementType type = n.element_type("dtype", fallback);
  const Expr unit = random_normal(n.builder(), drawn_type(type), dims, stream_of(n));
  return cast(unit * n.number("scale", 1) + n.number("mean", 0), type);
}

Dims stated_shape(OnnxNode& n) {
  const Ints shape = n.integers("shape");
  return {shape.begin(), shape.end()};
}

/// Samples by the inverse CDF: a sample is the number of classes whose cumulative weight is at most
/// a uniform number.
Expr read_multinomial(OnnxNode& n) {
  if (n[0].rank() != 2) refuse("the input must be a matrix");
  const Expr logits = widen(n[0]);
  const Expr top = reduce(ReduceKind::max, logits, {1}, true);
  const Expr weights = where(equal(logits, top), 1, exp(logits - top));
  const Expr running = unsqueeze(cumsum(cast(weights, ElementType::f64), 1), {1});
  const Dims dims{logits.dim(0), n.integer("sample_size", 1), 1};
  const Expr drawn = random_uniform(n.builder(), ElementType::f64, dims, stream_of(n));
  const Expr passed = running <= drawn * slice(running, 2, logits.dim(1) - 1, 1);
  return cast(sum(cast(passed, ElementType::i64), {2}), n.element_type("dtype", ElementType::i32));
}

Exprs read_dropout(OnnxNode& n) {
  n.ignore({"ratio", "seed"});
  const Expr x = widen(n[0]);
  const Expr given = n.has_input(1) ? cast(reshape(n[1], {}), x.element()) : x.like(0.5);
  const Expr ratio = n.has_input(2) ? where(reshape(n[2], {}), given, 0) : x.like(0);
  if (known_number(ratio) == 0.0) {
    const ElementType mask = n.opset() < 10 ? n[0].element() : ElementType::boolean;
    return {n[0], n.builder().splat(mask, 1, x.dims())};
  }
  const DimExpr is_valid = sizes_in(cast((ratio >= 0) & (ratio < 1), ElementType::i64))[0];
  n.builder().require(Relation::equal, is_valid, 1, "the ratio must be at least 0, and below 1");
  const auto stream = static_cast<std::uint32_t>(n.integer("seed", 0));
  const Expr kept = random_uniform(n.builder(), drawn_type(x.element()), x.dims(), stream) >= ratio;
  return {cast(cast(kept, x.element()) * x * (1 / (1 - ratio)), n[0].element()), kept};
}

}  // namespace

void add_random_operators(OperatorTable& table) {
  table.add("RandomUniform",
            [](OnnxNode& n) { return read_uniform(n, stated_shape(n), ElementType::f32); });
  table.add("RandomUniformLike",
            [](OnnxNode& n) { return read_uniform(n, n[0].dims(), n[0].element()); });
  table.add("RandomNormal",
            [](OnnxNode& n) { return read_normal(n, stated_shape(n), ElementType::f32); });
  table.add("RandomNormalLike",
            [](OnnxNode& n) { return read_normal(n, n[0].dims(), n[0].element()); });
  table.add("Bernoulli", [](OnnxNode& n) {
    return cast(uniform_like(n, n[0]) < widen(n[0]), n.element_type("dtype", n[0].element()));
  });
  table.add("Multinomial", [](OnnxNode& n) { return read_multinomial(n); });
  table.add("Dropout", [](OnnxNode& n) { return read_dropout(n); });
}

}  // namespace graft::import::onnx
