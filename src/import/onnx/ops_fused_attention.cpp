// Importers for the attention operators that ONNX Runtime's optimiser and model builder write.
#include "import/library/attention.hpp"
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

void refuse_inputs(OnnxNode& n, std::size_t first, std::size_t end, std::string_view what) {
  for (std::size_t i = first; i < end; ++i) {
    if (n.has_input(i)) refuse("input {} is for {}, which is not supported", i, what);
  }
}

void refuse_flag(OnnxNode& n, std::string_view name) {
  if (n.integer(name, 0) > 0) refuse("{} is not supported", name);
}

/// Returns the attention scores. A `scale` of 0 selects the default.
Expr scaled_scores(OnnxNode& n, Expr query, Expr key) {
  const double scale = n.number("scale", 0);
  return attention_scores(query, key, scale != 0 ? std::optional(scale) : std::nullopt);
}

Expr attended(Expr weights, Expr value, ElementType type) {
  return cast(merge_heads(matmul(weights, for_each_query_head(value, weights.dim(1)))), type);
}

/// Returns a mask of the keys that are not padding. A `mask` of rank 1 holds each sequence's end,
/// optionally followed by each sequence's start.
Expr unpadded_keys(Expr mask, Expr key, DimExpr batch) {
  if (mask.rank() == 2) return unsqueeze(mask > 0, {1, 2});
  if (mask.rank() == 3) return unsqueeze(mask > 0, {1});
  if (mask.rank() != 1) refuse("a mask of rank {} is not supported", mask.rank());
  const Expr bounds = unsqueeze(cast(mask, ElementType::i64), {1, 2, 3});
  if (mask.dim(0) == batch) return key < bounds;
  mask.builder().require(Relation::equal, (mask.dim(0) - batch) * (mask.dim(0) - 2 * batch), 0,
                         "a mask of rank 1 must have one or two numbers for each sequence");
  const Expr starts = slice(pad_axis(bounds, 0, 0, 2 * batch - mask.dim(0)), 0, batch, batch);
  return (starts <= key) & (key < slice(bounds, 0, 0, batch));
}

/// Builds the part that Attention and MultiHeadAttention share. In both, input 5 is a bias.
Expr masked_attention(OnnxNode& n, const Exprs& heads, std::size_t mask) {
  const Expr scores = scaled_scores(n, heads[0], heads[1]);
  const double filter = n.number("mask_filter_value", -10000);
  AttentionBias bias(scores);
  if (n.has_input(mask))
    bias.add(where(unpadded_keys(n[mask], bias.key(), scores.dim(0)), 0, scores.like(filter)));
  if (n.has_input(5)) bias.add(n[5]);
  if (n.integer("unidirectional", 0) != 0)
    bias.allow_only(bias.key() <= bias.query() + index_of(scores, scores.dim(3) - scores.dim(2)));
  return attended(bias.weights(), heads[2], n[0].element());
}

Exprs read_packed_attention(OnnxNode& n) {
  refuse_flag(n, "do_rotary");
  refuse_flag(n, "past_present_share_buffer");
  n.ignore({"rotary_embedding_dim"});
  const Ints stated = n.integers("qkv_hidden_sizes");
  const Dims sizes =
      stated.empty() ? Dims(3, floor_div(n[1].dim(-1), 3)) : Dims(stated.begin(), stated.end());
  if (sizes.size() != 3) refuse("qkv_hidden_sizes must have three sizes");
  Expr all = matmul(n[0], n[1], unrounded(n[0]));
  if (n.has_input(2)) all = all + widen(n[2]);
  Exprs heads = split(cast(all, n[0].element()), -1, sizes);
  for (std::int64_t i = 0; i < 3; ++i) {
    heads[i] = split_heads(heads[i], n.integer("num_heads"));
    if (i > 0 && n.has_input(4)) heads[i] = concat({select(n[4], 0, i - 1), heads[i]}, 2);
  }
  Exprs outputs = masked_attention(n, heads, 3);
  if (n.wants_output(1)) outputs.push_back(stack({heads[1], heads[2]}, 0));
  return outputs;
}

Exprs read_multi_head_attention(OnnxNode& n) {
  refuse_inputs(n, 8, 10, "a shared buffer or a beam search");
  const std::int64_t count = n.integer("num_heads");
  // The last inputs may be packed into one of rank 5.
  const std::size_t packed = n[0].rank() == 5 ? 0 : n[1].rank() == 5 ? 1 : 3;
  Exprs heads;
  DimExpr bias_start = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    Expr x = i >= packed ? flatten(select(n[packed], 3, i - packed), 2, 4) : n[i];
    if (x.rank() == 3 && n.has_input(3)) {
      x = x + slice(n[3], 0, bias_start, x.dim(2));
      bias_start = bias_start + x.dim(2);
    }
    if (x.rank() != 4) x = split_heads(x, count);
    heads.push_back(i > 0 && n.has_input(5 + i) ? concat({n[5 + i], x}, 2) : x);
  }
  if (n.integer("unidirectional", 0) != 0) {
    const DimExpr queries = heads[0].dim(2);
    const DimExpr new_keys = heads[1].dim(2) - (n.has_input(6) ? n[6].dim(2) : 0);
    n.builder().require(Relation::equal, min(max(queries - 1, 0), 1) * (new_keys - queries), 0,
                        "with unidirectional, several queries must each have a new key");
  }
  return {masked_attention(n, heads, 4), heads[1], heads[2]};
}

/// Returns the key or value cache: each sequence's first `filled` entries, then `fresh`, then
/// zeros.
Expr updated_cache(std::optional<Expr> past, Expr fresh, Expr filled, DimExpr length) {
  const Expr entry = fresh.builder().iota(ElementType::i64, length) - unsqueeze(filled, {1});
  const Expr last = index_of(fresh, fresh.dim(2) - 1);
  const Expr moved = move_axis(gather(fresh, clamp(entry, 0, last), 0, {0, 2, -1, 3}), 2, 1);
  const Expr place = unsqueeze(entry, {1, 3});
  const Expr before = past ? pad_axis(*past, 2, 0, length - past->dim(2)) : fresh.like(0);
  return where(place < 0, before, where(place <= last, moved, 0));
}

Exprs read_group_query_attention(OnnxNode& n) {
  refuse_inputs(n, 12, n.input_count(), "a quantised cache, normalised heads or padded queries");
  refuse_flag(n, "qk_output");
  const std::int64_t query_heads = n.integer("num_heads");
  const std::int64_t key_heads = n.integer("kv_num_heads");
  Exprs heads = n.has_input(1) ? Exprs{split_heads(n[0], query_heads), split_heads(n[1], key_heads),
                                       split_heads(n[2], key_heads)}
                               : split(split_heads(n[0], query_heads + 2 * key_heads), 1,
                                       {query_heads, key_heads, key_heads});
  const DimExpr fresh = heads[0].dim(2);
  const DimExpr total = sizes_in(reshape(n[6], {}))[0];
  const Expr lengths = conform(cast(flatten(n[5]), ElementType::i64), {heads[0].dim(0)},
                               "each sequence must have a length") +
                       1;
  const DimExpr length = n.has_input(3) ? max(total, n[3].dim(2)) : total;
  // The first prompt may be padded on the right, and starts the cache.
  const Expr filled =
      checked_counts(where(equal(index_of(lengths, total), index_of(lengths, fresh)), 0,
                           lengths - index_of(lengths, fresh)),
                     n.has_input(3) ? min(length - fresh, n[3].dim(2)) : 0);
  const Expr own = unsqueeze(filled, {1}) + n.builder().iota(ElementType::i64, fresh);

  const bool interleaved = n.integer("rotary_interleaved", 0) != 0;
  for (std::size_t i = 0; i < 2 && n.integer("do_rotary", 0) != 0; ++i) {
    const Expr at = not_negative(n.has_input(9) ? n[9] : own);
    heads[i] =
        cast(rotate_pairs(widen(heads[i]), take(n[7], at, 0), take(n[8], at, 0), interleaved),
             n[0].element());
  }
  const Expr key = updated_cache(n.optional_input(3), heads[1], filled, length);
  const Expr value = updated_cache(n.optional_input(4), heads[2], filled, length);

  const Expr scores = soft_capped(scaled_scores(n, heads[0], key), n.number("softcap", 0));
  AttentionBias bias(scores);
  if (n.has_input(10)) bias.add(pad_axis(n[10], 3, 0, length - n[10].dim(3)));
  const Expr query = unsqueeze(own, {1, 3});
  const Expr last_seen = unsqueeze(lengths, {1, 2, 3}) - 1;
  bias.allow_only(bias.key() <= (n.integer("causal", 1) != 0 ? min(query, last_seen) : last_seen));
  if (const std::int64_t window = n.integer("local_window_size", -1); window >= 0)
    bias.allow_only(query - bias.key() < index_of(scores, window));
  if (n.integer("smooth_softmax", 0) <= 0 && !n.has_input(11))
    return {attended(bias.weights(), value, n[0].element()), key, value};

  // An attention sink is an extra score for each head, which joins the softmax but has no value.
  const Expr sink = n.has_input(11) ? unsqueeze(widen(n[11]), {1, 2}) : scores.like(0);
  const Expr with_sink =
      concat({bias.biased_scores(), broadcast_to(sink, {scores.dim(0), query_heads, fresh, 1})}, 3);
  return {attended(slice(softmax(with_sink, {3}), 3, 0, length), value, n[0].element()), key,
          value};
}

Expr read_rotary_by_position(OnnxNode& n, Expr input) {
  refuse_flag(n, "is_packed_batching");
  if (n.number("scale", 1) != 1) refuse("a scale other than 1 is not supported");
  const std::int64_t rotated = n.integer("rotary_embedding_dim", 0);
  const DimExpr pairs = rotated > 0 ? rotated / 2 : n[2].dim(-1);
  const std::int64_t heads = n.integer("num_heads", 0);
  const Expr x = input.rank() == 4
                     ? input
                     : split_heads(input, heads > 0 ? heads : floor_div(input.dim(-1), 2 * pairs));
  // A single position is that of the first token.
  const Expr at = not_negative(
      n[1].rank() == 2 ? n[1] : reshape(n[1], {1, 1}) + n.builder().iota(n[1].element(), x.dim(2)));
  const auto table = [&](Expr cache) { return slice(take(cache, at, 0), -1, 0, pairs); };
  const Expr y = rotate_pairs(x, table(n[2]), table(n[3]), n.integer("interleaved", 0) != 0);
  return input.rank() == 4 ? y : reshape(merge_heads(y), input.dims());
}

}  // namespace

void add_fused_attention_operators(OperatorTable& table) {
  table.readers.insert({{"com.microsoft.Attention", read_packed_attention},
                        {"com.microsoft.MultiHeadAttention", read_multi_head_attention},
                        {"com.microsoft.GroupQueryAttention", read_group_query_attention}});
  table.add_widened("com.microsoft.RotaryEmbedding",
                    [](OnnxNode& n, Expr x) { return read_rotary_by_position(n, x); });
}

}  // namespace graft::import::onnx
