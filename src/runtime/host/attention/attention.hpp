// The host's attention. It keeps scores for only one block of keys at a time.
//
// A block is skipped where the mask leaves it no weight at all, whatever its keys are: about half
// of them under a causal mask. That is read off the mask's numbers, so any mask gains, and it
// changes no bit of the result.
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
  /// For each head of keys, their largest magnitude, or NaN if a value is not finite. Null where no
  /// block could be skipped.
  const float* key_magnitudes = nullptr;
};

/// Makes room to run it. Its keys and values must be complete.
Attention prepare(const AttentionCall& call, int vector_bytes, Scratch& scratch);
/// On all threads.
void run(const Attention& attention, Scratch& scratch);
/// On this one, whose number is `thread`.
void run_rows(const Attention& attention, const Scratch& scratch, int thread, Span rows);

}  // namespace graft::runtime::attention
