// Builds attention from matmuls, masks and a softmax, and builds rotary embeddings.
#include "import/library/attention.hpp"

namespace graft::import {

Expr split_heads(Expr x, DimExpr heads) {
  if (x.rank() != 3) ops::fail("expected a tensor of rank 3, not " + x.type().str());
  return transpose(unflatten(x, 2, {heads, floor_div(x.dim(2), heads)}), {0, 2, 1, 3});
}

Expr merge_heads(Expr x) { return flatten(transpose(x, {0, 2, 1, 3}), 2, 4); }

Expr for_each_query_head(Expr x, DimExpr query_heads) {
  return widen(repeat_each(x, 1, x.dim(1) == query_heads ? 1 : floor_div(query_heads, x.dim(1))));
}

Expr attention_scores(Expr query, Expr key, std::optional<double> scale) {
  const Expr products =
      matmul(widen(query), move_axis(for_each_query_head(key, query.dim(1)), 3, 2));
  if (scale) return products * *scale;
  return products * (1 / sqrt(query.builder().scalar(products.element(), query.dim(3))));
}

Expr soft_capped(Expr scores, double cap) { return cap > 0 ? tanh(scores / cap) * cap : scores; }

void AttentionBias::add(Expr term) {
  term = cast(term, scores_.element());
  bias_ = bias_ ? *bias_ + term : term;
}

void AttentionBias::allow_only(Expr is_visible) {
  bias_ = where(is_visible, bias_ ? *bias_ : scores_.like(0), -infinity);
}

Expr AttentionBias::biased_scores() const {
  return bias_ ? scores_ + broadcast_to(*bias_, scores_.dims()) : scores_;
}

Expr AttentionBias::weights() const {
  const Expr biased = biased_scores();
  const Expr weights = softmax(biased, {3});
  return bias_ ? where(equal(reduce(ReduceKind::max, biased, {3}, true), -infinity), 0, weights)
               : weights;
}

Expr rotate_pairs(Expr x, Expr cos, Expr sin, bool interleaved) {
  const DimExpr half = cos.dim(-1);
  cos = unsqueeze(widen(cos), {1});
  sin = unsqueeze(widen(sin), {1});
  const Expr real = slice(x, 3, 0, half, interleaved ? 2 : 1);
  const Expr imaginary = interleaved ? slice(x, 3, 1, half, 2) : slice(x, 3, half, half);
  const Exprs rotated{cos * real - sin * imaginary, sin * real + cos * imaginary};
  const Expr front = interleaved ? flatten(stack(rotated, 4), 3, 5) : concat(rotated, 3);
  return conform(concat({front, slice(x, 3, half * 2, x.dim(3) - half * 2)}, 3), x.dims(),
                 "the caches do not match the input");
}

}  // namespace graft::import
