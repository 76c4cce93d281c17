// The parts of attention that all its operators share. Heads are [batch, heads, sequence, size].
#pragma once

#include "import/library/library.hpp"

namespace graft::import {

/// From [batch, sequence, heads * size].
Expr split_heads(Expr x, DimExpr heads);
Expr merge_heads(Expr x);
/// Repeats each head of a key or a value for its group of query heads. Halves come out as f32.
Expr for_each_query_head(Expr x, DimExpr query_heads);

/// [batch, heads, queries, keys]. Without a scale it is 1 / sqrt(size).
Expr attention_scores(Expr query, Expr key, std::optional<double> scale);
/// Squashes the scores into (-cap, cap), if that is positive.
Expr soft_capped(Expr scores, double cap);

/// What is added to the scores, gathered into one tensor so that attention can become one op.
class AttentionBias {
 public:
  explicit AttentionBias(Expr scores) : scores_(scores) {}

  /// The number of each query, and of each key, shaped to broadcast against the scores.
  Expr query() const { return along_axis(scores_.builder(), ElementType::i64, scores_.dim(2), 1); }
  Expr key() const { return scores_.builder().iota(ElementType::i64, scores_.dim(3)); }

  void add(Expr term);
  void allow_only(Expr is_seen);
  Expr biased_scores() const;
  /// The softmax of those. A query that sees no key gives zeros.
  Expr weights() const;

 private:
  Expr scores_;
  std::optional<Expr> bias_;
};

/// Turns the first `2 * cos.dim(-1)` elements of each head in pairs, which are neighbours if
/// `interleaved`, and else half that apart. `cos` and `sin` are [batch, sequence, pairs].
Expr rotate_pairs(Expr x, Expr cos, Expr sin, bool interleaved);

}  // namespace graft::import
