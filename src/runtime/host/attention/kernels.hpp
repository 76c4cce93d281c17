// The vector steps of attention. Each takes one block of keys into an online softmax: a running
// maximum of the scores, and sums that are rescaled whenever it rises.
#pragma once

#include <cstddef>
#include <cstdint>
#include <graft/shape/element_type.hpp>

namespace graft::runtime::attention {

inline constexpr std::int64_t key_block = 64;
/// Rows of f32 are padded to a multiple of this, and so is the number of keys in a block.
inline constexpr std::int64_t padding = 16;
/// The queries that are worked on together fill this many vectors.
inline constexpr int query_vectors = 3;

/// Rows of f32, f16 or bf16.
struct Rows {
  const std::byte* data;
  ElementType type;
  std::int64_t stride;  ///< In bytes.
  std::int64_t length;

  Rows from(std::int64_t row) const { return {data + row * stride, type, stride, length}; }
};

/// Up to `key_block` keys and values, in padded rows of f32.
struct KeyBlock {
  const float *keys, *values;
  std::int64_t key_stride, value_stride;
  std::int64_t count, depth, width;  ///< The last two are padded.
  bool mask_replaces;
};

struct NextBlock {
  Rows keys, values;
  std::int64_t count;
};

/// Many queries, one in each lane. All rows here have `query_vectors` vectors.
struct QueryLanes {
  int vectors;           ///< How many of those are in use.
  const float* queries;  ///< A row for each step of the depth.
  float* scores;         ///< Room for a row for each key.
  float *maxima, *totals;
  float* sums;  ///< A row for each step of the width.
};

/// What is done to a block's scores: nothing, if `data` is null.
struct BlockMask {
  const float* data;
  bool is_by_key;  ///< It has one number for each key, and not a row of lanes.
};

/// One query. `state` has its maximum and its total, and then from `padding` on its sums.
struct SingleQuery {
  const float* query;
  const float* mask;  ///< Null, or a padded number for each key.
  float* state;
  /// To bring into the cache meanwhile: `ahead_bytes` for each key.
  const std::byte *keys_ahead, *values_ahead;
  std::int64_t ahead_bytes;
};

/// Of the mask over one block of keys.
struct MaskSummary {
  float greatest;
  float magnitude;  ///< The largest, or NaN.
};

struct Kernels {
  int lanes;
  /// Copies rows as f32, and pads them with zeros to `pitch`.
  void (*widen)(float* to, std::int64_t pitch, const Rows&, std::int64_t count);
  /// The largest magnitude, or NaN if there is one.
  float (*magnitude)(const Rows&, std::int64_t count);
  /// Of up to `query_vectors * lanes` rows of f32. Gives the least of the rows' maxima.
  float (*summarize)(MaskSummary* blocks, const Rows& mask, std::int64_t count);
  /// Meanwhile it brings the rows of the next block into the cache.
  void (*add_to_lanes)(const QueryLanes&, const KeyBlock&, BlockMask, const NextBlock&);
  /// Divides the sums by the totals.
  void (*normalize)(const QueryLanes&, std::int64_t width);
  void (*add_to_single)(const SingleQuery&, const KeyBlock&);
};

const Kernels& kernels_for(int vector_bytes);

}  // namespace graft::runtime::attention
