// The building blocks that all attention operators share. Tensors that are split into heads have
// the shape [batch, heads, sequence, size].
#pragma once

#include "import/library/library.hpp"

namespace graft::import {

/// Converts [batch, sequence, heads * size] to [batch, heads, sequence, size], and back.
Expr split_heads(Expr x, DimExpr heads);
Expr merge_heads(Expr x);
/// Repeats each key or value head for its group of query heads. Half precision is widened to f32.
Expr for_each_query_head(Expr x, DimExpr query_heads);

/// Returns the scaled scores, [batch, heads, queries, keys]. The default scale is 1 / sqrt(size).
Expr attention_scores(Expr query, Expr key, std::optional<double> scale);
/// Squashes the scores into (-cap, cap) with tanh, if `cap` is positive.
Expr soft_capped(Expr scores, double cap);

/// Collects the biases and masks of the scores into one tensor, so that attention can later become
/// one op.
class AttentionBias {
 public:
  explicit AttentionBias(Expr scores) : scores_(scores) {}

  /// These return the index of each query, and of each key, shaped to broadcast against the scores.
  Expr query() const { return along_axis(scores_.builder(), ElementType::i64, scores_.dim(2), 1); }
  Expr key() const { return scores_.builder().iota(ElementType::i64, scores_.dim(3)); }

  void add(Expr term);
  /// Masks out the scores where `is_visible` is false.
  void allow_only(Expr is_visible);
  Expr biased_scores() const;
  /// Returns the softmax of the biased scores. A query whose keys are all masked gets zeros.
  Expr weights() const;

 private:
  Expr scores_;
  std::optional<Expr> bias_;
};

/// Rotates the first `2 * cos.dim(-1)` elements of each head in pairs. The two of a pair are
/// adjacent if `interleaved`, and otherwise `cos.dim(-1)` apart. `cos` and `sin` are [batch,
/// sequence, pairs].
Expr rotate_pairs(Expr x, Expr cos, Expr sin, bool interleaved);

}  // namespace graft::import
