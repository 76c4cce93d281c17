// Importers that decompose the fused operators that ONNX Runtime's optimiser writes.
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

Expr plus_optional(OnnxNode& n, Expr x, std::size_t input) {
  return n.has_input(input) ? x + widen(n[input]) : x;
}

/// Normalises `x`, which has been widened. Returns the result, the mean and the inverse standard
/// deviation.
Exprs normalised(OnnxNode& n, Expr x, const Ints& axes, bool centres, double epsilon, Expr scale) {
  if (centres) {
    const auto [values, average, inverse] = standardize(x, axes, n.number("epsilon", epsilon));
    return {values * widen(scale), average, inverse};
  }
  const Expr inverse = unsqueeze(1 / sqrt(mean(x * x, axes) + n.number("epsilon", epsilon)), axes);
  return {x * inverse * widen(scale), broadcast_to(x.like(0), inverse.dims()), inverse};
}

Exprs read_skip_norm(OnnxNode& n, bool centres) {
  const Expr total =
      plus_optional(n, widen(n[0]) + broadcast_to(widen(n[1]), n[0].dims()), centres ? 4 : 3);
  const Exprs y = normalised(n, total, {total.rank() - 1}, centres, 1e-12F, n[2]);
  return {cast(centres ? plus_optional(n, y[0], 3) : y[0], n[0].element()),
          cast(y[1], ElementType::f32), cast(y[2], ElementType::f32), cast(total, n[0].element())};
}

Exprs read_simplified_norm(OnnxNode& n) {
  const Ints axes = axis_range(n[0].axis(n.integer("axis", -1)), n[0].rank());
  const Exprs y = normalised(n, widen(n[0]), axes, false, 1e-5F, n[1]);
  return {cast(y[0], n[1].element()), cast(y[2], n.element_type("stash_type", ElementType::f32))};
}

Exprs read_embed_norm(OnnxNode& n) {
  n.ignore({"mask_index_type"});
  if (n[0].rank() != 2) refuse("input_ids must have rank 2");
  const auto rows = [&](std::size_t table, Expr ids) {
    return widen(take(n[table], not_negative(ids), 0));
  };
  Expr total = rows(2, n[0]) +
               rows(3, n.has_input(8) ? n[8] : n.builder().iota(ElementType::i64, n[0].dim(1)));
  if (n.has_input(1)) total = total + rows(4, n[1]);
  const Expr y = normalised(n, total, {2}, true, 1e-12F, n[5])[0] + widen(n[6]);
  const Expr words = n.has_input(7) ? sum(cast(equal(n[7], 1), ElementType::i32), {1})
                                    : n.builder().splat(ElementType::i32, 0, {n[0].dim(0)});
  return {cast(y, n[2].element()), words, cast(total, n[2].element())};
}

Expr biased_gelu(OnnxNode& n, Expr x, bool approximate) {
  return n.builder().create(nn::Gelu{.input = plus_optional(n, x, 1), .approximate = approximate});
}

Expr read_fused_matmul(OnnxNode& n) {
  const auto oriented = [&](Expr x, const std::string& side) {
    if (n.integer("transBatch" + side, 0) != 0) x = move_axis(x, 0, -2);
    return n.integer("trans" + side, 0) != 0 && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const Expr a = oriented(n[0], "A");
  const Expr b = oriented(n[1], "B");
  const double alpha = n.number("alpha", 1);
  return alpha == 1 ? matrix_product(a, b) : cast(matmul(a, b, unrounded(a)) * alpha, a.element());
}

Expr read_fused_conv(OnnxNode& n) {
  const Expr y = plus_optional(n, read_conv(n, true), 3);
  const std::vector<float> given = n.numbers("activation_params");
  const auto parameter = [&](std::size_t i, double fallback) {
    return i < given.size() ? given[i] : fallback;
  };
  const std::string_view name = n.text("activation", "");
  if (name.empty()) return y;
  if (name == "Clip") return clamp(y, parameter(0, -infinity), parameter(1, infinity));
  return activate(
      name, y, [&](double d) { return parameter(0, d); },
      [&](double d) { return parameter(1, d); });
}

Expr read_fused_gemm(OnnxNode& n) {
  const Expr y = read_gemm(n, true);
  const auto alpha = [&](double d) { return n.number("activation_alpha", d); };
  const std::string_view name = n.text("activation", "");
  if (name == "Selu")
    return n.number("activation_gamma", 1.05070102214813232) * elu(y, alpha(1.67326319217681885));
  return activate(name, y, alpha, [&](double d) { return n.number("activation_beta", d); });
}

}  // namespace

void add_fused_operators(OperatorTable& table) {
  table.add("SimplifiedLayerNormalization", [](OnnxNode& n) { return read_simplified_norm(n); });
  table.add("com.microsoft.SkipLayerNormalization",
            [](OnnxNode& n) { return read_skip_norm(n, true); });
  table.add("com.microsoft.SkipSimplifiedLayerNormalization",
            [](OnnxNode& n) { return read_skip_norm(n, false); });
  table.add("com.microsoft.EmbedLayerNormalization",
            [](OnnxNode& n) { return read_embed_norm(n); });
  table.add_widened("com.microsoft.Gelu",
                    [](OnnxNode& n, Expr x) { return biased_gelu(n, x, false); });
  table.add_widened("com.microsoft.BiasGelu",
                    [](OnnxNode& n, Expr x) { return biased_gelu(n, x, false); });
  table.add_widened("com.microsoft.FastGelu",
                    [](OnnxNode& n, Expr x) { return biased_gelu(n, x, true); });
  table.add_widened("com.microsoft.QuickGelu",
                    [](OnnxNode& n, Expr x) { return x * sigmoid(x * n.number("alpha", 1.702F)); });
  table.add("com.microsoft.FusedMatMul", [](OnnxNode& n) { return read_fused_matmul(n); });
  table.add_widened("com.microsoft.FusedConv",
                    [](OnnxNode& n, Expr) { return read_fused_conv(n); });
  table.add_widened("com.microsoft.FusedGemm",
                    [](OnnxNode& n, Expr) { return read_fused_gemm(n); });
}

}  // namespace graft::import::onnx
