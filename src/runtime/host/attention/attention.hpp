// The host's attention routine. Like FlashAttention, it keeps the scores of only one block of keys
// at a time.
//
// A block is skipped if the mask forces all its weights to 0 whatever its keys are, as a causal
// mask does for about half of the blocks. The test reads the mask's values, so it applies to any
// mask, and it changes no bit of the result.
#pragma once

#include <graft/runtime/stream.hpp>

#include "runtime/host/attention/kernels.hpp"
#include "runtime/host/gemm/row_tiles.hpp"
#include "runtime/host/scratch.hpp"

namespace graft::runtime::attention {

/// A call that is ready to run. Its rows are its queries, counted over the batch.
struct Attention {
  AttentionCall call;
  int vector_bytes;
  /// The largest magnitude of the keys in each key head, or NaN if an element of its values is not
  /// finite. Null if no block can be skipped.
  const float* key_magnitudes = nullptr;
};

/// Reserves scratch memory for `call`. Its keys and values must already have been computed.
Attention prepare(const AttentionCall& call, int vector_bytes, Scratch& scratch);
/// Runs the whole call on all threads.
void run(const Attention& attention, Scratch& scratch);
/// Runs only `rows`, on the calling thread, whose number is `thread`.
void run_rows(const Attention& attention, const Scratch& scratch, int thread, Span rows);

}  // namespace graft::runtime::attention
