// The vector kernels of attention. They add one block of keys at a time to an online softmax: a
// running maximum of the scores, and sums that are rescaled whenever it rises.
#pragma once

#include <cstddef>
#include <cstdint>
#include <graft/shape/element_type.hpp>

namespace graft::runtime::attention {

/// The number of keys in a block.
inline constexpr std::int64_t key_block = 64;
/// Rows of f32 are padded to a multiple of this, and so is the number of keys in a block.
inline constexpr std::int64_t padding = 16;
/// The number of vectors that a tile of queries fills.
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
  std::int64_t count, depth, width;  ///< `depth` and `width` include the padding.
  bool mask_replaces;
};

/// The block to prefetch.
struct NextBlock {
  Rows keys, values;
  std::int64_t count;
};

/// A tile of queries, one in each lane. Every row here is `query_vectors` vectors long.
struct QueryLanes {
  int vectors;           ///< The number of those vectors that are in use.
  const float* queries;  ///< One row for each index of the depth.
  float* scores;         ///< Room for a row for each key.
  float *maxima, *totals;
  float* sums;  ///< One row for each index of the width.
};

/// The mask for a block's scores. There is none if `data` is null.
struct BlockMask {
  const float* data;
  bool is_by_key;  ///< Whether it has one number per key, broadcast to all the lanes.
};

/// One query. `state` holds its running maximum, the total of its weights, and from index `padding`
/// its weighted sums.
struct SingleQuery {
  const float* query;
  const float* mask;  ///< Null, or one number for each key, padded.
  float* state;
  /// The memory to prefetch during the call, at `ahead_bytes` for each key.
  const std::byte *keys_ahead, *values_ahead;
  std::int64_t ahead_bytes;
};

/// Summarises the mask over one block of keys.
struct MaskSummary {
  float greatest;
  float magnitude;  ///< The largest magnitude, or NaN.
};

struct Kernels {
  int lanes;
  /// Copies rows as f32, and pads them with zeros to `pitch`.
  void (*widen)(float* to, std::int64_t pitch, const Rows&, std::int64_t count);
  /// Returns the largest magnitude in the rows, or NaN if they contain one.
  float (*magnitude)(const Rows&, std::int64_t count);
  /// Summarises each block of up to `query_vectors * lanes` mask rows of f32. Returns the least of
  /// the rows' maxima.
  float (*summarize)(MaskSummary* blocks, const Rows& mask, std::int64_t count);
  /// Adds a block of keys to a tile of queries, and prefetches the next block.
  void (*add_to_lanes)(const QueryLanes&, const KeyBlock&, BlockMask, const NextBlock&);
  /// Divides the sums by the totals.
  void (*normalize)(const QueryLanes&, std::int64_t width);
  /// Adds a block of keys to one query.
  void (*add_to_single)(const SingleQuery&, const KeyBlock&);
};

const Kernels& kernels_for(int vector_bytes);

}  // namespace graft::runtime::attention
