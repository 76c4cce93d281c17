// Importers for ONNX's attention operators. ONNX Runtime's are in ops_fused_attention.cpp.
#include "import/control_flow.hpp"
#include "import/library/attention.hpp"
#include "import/onnx/graph_reader.hpp"

namespace graft::import::onnx {
namespace {

std::optional<double> stated_scale(OnnxNode& n) {
  return n.has_attribute("scale") ? std::optional(n.number("scale", 1)) : std::nullopt;
}

AttentionBias attention_bias(OnnxNode& n, Expr scores) {
  const auto number = [&](DimExpr value) { return index_of(scores, value); };
  AttentionBias bias(scores);
  if (n.has_input(3)) {
    const DimExpr missing = n.opset() >= 24 ? scores.dim(3) - n[3].dim(-1) : 0;
    if (n[3].element() == ElementType::boolean) {
      bias.allow_only(pad_axis(n[3], -1, 0, missing));
    } else {
      bias.add(pad_axis(cast(n[3], scores.element()), -1, 0, missing, -infinity));
    }
  }
  const Expr key = bias.key();
  Expr query = bias.query();
  if (n.has_input(4)) query = query + number(n[4].dim(2));
  if (n.has_input(6)) {
    const Expr lengths = unsqueeze(n[6], {1, 2, 3});
    bias.allow_only(key < lengths);
    query = query + (lengths - number(scores.dim(2)));
  }
  if (n.integer("is_causal", 0) != 0) bias.allow_only(key <= query);
  if (const auto left = n.integer("left_window_size", -1); left >= 0)
    bias.allow_only(query - key <= number(left));
  if (const auto right = n.integer("right_window_size", -1); right >= 0)
    bias.allow_only(key - query <= number(right));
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

  const Expr scores = attention_scores(query, key, stated_scale(n));
  const Expr capped = soft_capped(scores, n.number("softcap", 0));
  const AttentionBias bias = attention_bias(n, capped);
  const Expr weights = bias.weights();
  const Expr attended =
      matmul(weights, cast(for_each_query_head(value, query.dim(1)), weights.element()));
  const std::array stages{scores, capped, bias.biased_scores(), weights};
  const auto stage = static_cast<std::size_t>(n.integer("qk_matmul_output_mode", 0));
  if (stage >= stages.size()) refuse("qk_matmul_output_mode must be 0, 1, 2 or 3");
  return {cast(packed ? merge_heads(attended) : attended, query.element()), key, value,
          cast(stages[stage], query.element())};
}

Expr read_flex_attention(OnnxNode& n) {
  if (n[0].rank() != 4 || n[1].rank() != 4 || n[2].rank() != 4)
    refuse("the query, key and value must have rank 4");
  const Expr scores = attention_scores(n[0], n[1], stated_scale(n));
  const ElementType precision = n.element_type("softmax_precision", scores.element());
  const auto modified = [&](std::string_view graph, Expr x) {
    if (!n.has_attribute(graph)) return x;
    const Exprs results = n.impl().read_tensor_graph(graph, x);
    if (results.size() != 1) refuse("the graph '{}' must give one tensor", graph);
    return conform(results[0], x.dims(), "a graph must keep the shape of its input");
  };
  const Expr weights =
      modified("prob_mod", softmax(modified("score_mod", cast(scores, precision)), {3}));
  const Expr value = for_each_query_head(n[2], n[0].dim(1));
  return cast(matmul(cast(weights, value.element()), value), n[0].element());
}

/// Imports LinearAttention. The state is a matrix for each head, which each token decays and then
/// adds to.
Exprs read_linear_attention(OnnxNode& n) {
  n.ignore({"chunk_size"});
  const std::size_t rule = n.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const bool is_gated = rule < 2;
  const bool is_delta = rule % 2 == 0;
  const std::int64_t key_heads = n.integer("kv_num_heads");
  const std::int64_t heads = n.integer("v_num_heads", 0) > 0 ? n.integer("v_num_heads") : key_heads;
  const std::int64_t query_heads = std::max(n.integer("q_num_heads"), heads);
  const Expr query = for_each_query_head(split_heads(n[0], n.integer("q_num_heads")), query_heads);
  const Expr key = for_each_query_head(split_heads(n[1], key_heads), heads);
  const Expr value = widen(split_heads(n[2], heads));
  const Dims dims{query.dim(0), heads, key.dim(3), value.dim(3)};
  const Expr initial = n.has_input(3) ? conform(cast(n[3], value.element()), dims,
                                                "past_state does not match the heads")
                                      : n.builder().splat(value.element(), 0, dims);

  const auto step = [&](Expr time, const Exprs& state) {
    const auto column = [&](Expr x) { return unsqueeze(take(x, time, 2), {3}); };
    Expr memory = state[0];
    if (is_gated) memory = memory * exp(column(widen(split_heads(n[4], heads))));
    Expr update = unsqueeze(take(value, time, 2), {2});
    if (is_delta)
      update = unsqueeze(take(widen(n[5]), time, 1), {2, 3}) *
               (update - sum(memory * column(key), {2}, true));
    memory = memory + column(key) * update;
    Exprs next{memory, sum(for_each_query_head(memory, query_heads) * column(query), {2})};
    if (n.wants_output(2)) next.push_back(memory);
    return next;
  };
  const Exprs results = repeat(n.impl().reader.builder, query.dim(2), initial, step);
  const double stated = n.number("scale", 0);
  const Expr scale =
      stated != 0 ? value.like(stated) : 1 / sqrt(n.builder().scalar(value.element(), key.dim(3)));
  const ElementType state_type = n[n.has_input(3) ? 3 : 0].element();
  Exprs outputs{cast(flatten(move_axis(results[1], 0, 1), 2, 4) * scale, n[0].element()),
                cast(results[0], state_type)};
  if (n.wants_output(2)) outputs.push_back(cast(move_axis(results[2], 0, 1), state_type));
  return outputs;
}

Expr read_rotary_embedding(OnnxNode& n, Expr input) {
  n.ignore({"num_heads"});
  const Expr x = input.rank() == 3 ? split_heads(input, n.integer("num_heads")) : input;
  const std::int64_t given = n.integer("rotary_embedding_dim", 0);
  const auto table = [&](Expr cache) {
    const Expr angles = n.has_input(3) ? take(cache, n[3], 0) : cache;
    return slice(angles, -1, 0, floor_div(given == 0 ? x.dim(3) : given, 2));
  };
  const Expr y = rotate_pairs(x, table(n[1]), table(n[2]), n.integer("interleaved", 0) != 0);
  return input.rank() == 3 ? reshape(merge_heads(y), input.dims()) : y;
}

}  // namespace

void add_attention_operators(OperatorTable& table) {
  table.add("Attention", [](OnnxNode& n) { return read_attention(n); });
  table.add("ai.onnx.preview.FlexAttention", [](OnnxNode& n) { return read_flex_attention(n); });
  table.add("LinearAttention", [](OnnxNode& n) { return read_linear_attention(n); });
  table.add_widened("RotaryEmbedding",
                    [](OnnxNode& n, Expr x) { return read_rotary_embedding(n, x); });
}

}  // namespace graft::import::onnx
