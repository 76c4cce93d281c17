#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

Expr read_gemm(OnnxNode& n) {
  const auto oriented = [&](Expr x, std::string_view flag) {
    return n.integer(flag, 0) != 0 && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const auto scaled = [](Expr x, double factor) {
    if (factor == 1) return widen(x);
    return is_float(x.element()) ? widen(x) * factor
                                 : cast(cast(x, ElementType::f64) * factor, x.element());
  };
  const double alpha = n.number("alpha", 1);
  const double beta = n.number("beta", 1);
  const bool adds = n.has_input(2) && beta != 0;
  const Expr a = oriented(n[0], "transA");
  const Expr b = oriented(n[1], "transB");
  const bool rounds_later = is_half(a.element()) && (adds || alpha != 1);
  Expr y = scaled(rounds_later ? matmul(a, b, unrounded(a)) : matrix_product(a, b), alpha);
  if (adds) y = y + broadcast_to(scaled(n[2], beta), y.dims());
  return cast(y, n[0].element());
}

/// [batch, sequence, heads * size] as [batch, heads, sequence, size].
Expr split_heads(Expr x, DimExpr heads) {
  return transpose(unflatten(x, 2, {heads, floor_div(x.dim(2), heads)}), {0, 2, 1, 3});
}
Expr merge_heads(Expr x) { return flatten(transpose(x, {0, 2, 1, 3}), 2, 4); }

/// What Attention adds to its scores, if anything: the mask, and -inf where a key is not seen.
std::optional<Expr> attention_bias(OnnxNode& n, Expr scores) {
  ops::Builder& builder = n.builder();
  const auto number = [&](DimExpr value) { return builder.scalar(ElementType::i64, value); };
  std::optional<Expr> bias;
  const auto allow_only = [&](Expr seen) {
    bias = where(seen, bias ? *bias : scores.like(0), -infinity);
  };
  if (n.has_input(3)) {
    n[3].element() == ElementType::boolean ? allow_only(n[3])
                                           : void(bias = cast(n[3], scores.element()));
    Dims high(bias->rank(), 0);
    const DimExpr missing = scores.dim(3) - bias->dim(-1);
    high.back() = n.opset() >= 24 ? missing : 0;
    bias = pad(*bias, Dims(bias->rank(), 0), high, scores.like(-infinity));
  }

  const Expr key = builder.iota(ElementType::i64, scores.dim(3));
  Expr query = unsqueeze(builder.iota(ElementType::i64, scores.dim(2)), {1});
  if (n.has_input(4)) query = query + number(n[4].dim(2));
  if (n.has_input(6)) {
    const Expr lengths = unsqueeze(n[6], {1, 2, 3});
    allow_only(key < lengths);
    query = query + (lengths - number(scores.dim(2)));
  }
  if (n.integer("is_causal", 0) != 0) allow_only(key <= query);
  if (const auto left = n.integer("left_window_size", -1); left >= 0)
    allow_only(query - key <= number(left));
  if (const auto right = n.integer("right_window_size", -1); right >= 0)
    allow_only(key - query <= number(right));
  return bias;
}

Exprs read_attention(OnnxNode& n) {
  n.ignore({"q_num_heads", "kv_num_heads", "softmax_precision"});
  const bool packed = n[0].rank() == 3;
  const auto heads = [&](std::size_t input, std::string_view count, std::size_t past) {
    const Expr x = packed ? split_heads(n[input], n.integer(count)) : n[input];
    if (x.rank() != 4) refuse("the query, key and value must all have rank 3, or all rank 4");
    return input != 0 && n.has_input(past) ? concat({n[past], x}, 2) : x;
  };
  const Expr query = heads(0, "q_num_heads", 0);
  const Expr key = heads(1, "kv_num_heads", 4);
  const Expr value = heads(2, "kv_num_heads", 5);
  const auto for_each_head = [&](Expr x) {
    return widen(
        repeat_each(x, 1, x.dim(1) == query.dim(1) ? 1 : floor_div(query.dim(1), x.dim(1))));
  };

  const Expr products = matmul(widen(query), move_axis(for_each_head(key), 3, 2));
  const Expr scores =
      n.has_attribute("scale")
          ? products * n.number("scale", 1)
          : products * (1 / sqrt(n.builder().scalar(products.element(), query.dim(3))));
  const double cap = n.number("softcap", 0);
  const Expr capped = cap > 0 ? tanh(scores / cap) * cap : scores;
  const auto bias = attention_bias(n, scores);
  const Expr biased = bias ? capped + broadcast_to(*bias, capped.dims()) : capped;
  Expr weights = softmax(biased, {3});
  // A query that sees no key gives zeros.
  if (bias)
    weights = where(equal(reduce(ReduceKind::max, biased, {3}, true), -infinity), 0, weights);

  const Expr attended = matmul(weights, cast(for_each_head(value), weights.element()));
  const std::array stages{scores, capped, biased, weights};
  const auto stage = static_cast<std::size_t>(n.integer("qk_matmul_output_mode", 0));
  if (stage >= stages.size()) refuse("qk_matmul_output_mode must be 0, 1, 2 or 3");
  return {cast(packed ? merge_heads(attended) : attended, query.element()), key, value,
          cast(stages[stage], query.element())};
}

Expr read_rotary_embedding(OnnxNode& n, Expr input) {
  n.ignore({"num_heads"});
  const Expr x = input.rank() == 3 ? split_heads(input, n.integer("num_heads")) : input;
  const std::int64_t given = n.integer("rotary_embedding_dim", 0);
  const DimExpr half = floor_div(given == 0 ? x.dim(3) : given, 2);
  const auto table = [&](Expr cache) {
    const Expr angles = n.has_input(3) ? take(cache, n[3], 0) : cache;
    return unsqueeze(widen(slice(angles, -1, 0, half)), {1});
  };
  const Expr cos = table(n[1]);
  const Expr sin = table(n[2]);
  const bool interleaved = n.integer("interleaved", 0) != 0;
  const Expr real = slice(x, 3, 0, half, interleaved ? 2 : 1);
  const Expr imaginary = interleaved ? slice(x, 3, 1, half, 2) : slice(x, 3, half, half);
  const Exprs turned{cos * real - sin * imaginary, sin * real + cos * imaginary};
  const Expr front = interleaved ? flatten(stack(turned, 4), 3, 5) : concat(turned, 3);
  const Expr y = conform(concat({front, slice(x, 3, half * 2, x.dim(3) - half * 2)}, 3), x.dims(),
                         "the caches do not match the input");
  return input.rank() == 3 ? reshape(merge_heads(y), input.dims()) : y;
}

}  // namespace

void add_matrix_operators(OperatorTable& table) {
  table.add("MatMul", [](OnnxNode& n) { return matrix_product(n[0], n[1]); });
  table.add("Gemm", [](OnnxNode& n) { return read_gemm(n); });
  table.add("Einsum", [](OnnxNode& n) { return einsum(n.text("equation", ""), n.inputs()); });
  table.add("Attention", [](OnnxNode& n) { return read_attention(n); });
  table.add_widened("RotaryEmbedding",
                    [](OnnxNode& n, Expr x) { return read_rotary_embedding(n, x); });
}

}  // namespace graft::import::onnx
