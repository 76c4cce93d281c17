// Direct convolution, which reads its input in place. It suits windows that feed only a few output
// channels, where im2col would take as long as the multiplication: a first layer, narrow groups,
// and depthwise convolutions.
//
// The kernel accumulates a strip of neighbouring pixels by one vector of output channels in
// registers. Where the strip's windows overlap, each input is loaded once for all the taps that use
// it.
#pragma once

#include "runtime/host/gemm/windows.hpp"

namespace graft::runtime::gemm {

/// T is float or double.
template <class T>
class Direct {
 public:
  /// Each group has `outputs` channels.
  Direct(int vector_bytes, const Windows& windows, std::int64_t outputs);

  std::size_t packed_bytes() const { return vectors_ * vector_weights() * sizeof(T); }
  /// Packs the filter, ordered by vector of outputs, then tap, then input channel.
  void pack(T* to, const T* filter) const;

  /// Returns the scratch memory that `run` needs for each thread.
  std::size_t scratch_bytes() const;
  /// Computes `pixels` of the output, which is quickest if they are whole lines.
  void run(const T* input, const T* packed, T* output, Span pixels, std::byte* scratch) const;

 private:
  /// Returns the number of weights for one vector of outputs.
  std::int64_t vector_weights() const { return windows_.tap_count() * inputs_ * lanes_; }
  /// Returns the number of pointers in a strip's table: see `fill_table`.
  std::int64_t table_size() const;
  void fill_table(const T** table, const T* input, const T* zeros, std::int64_t line,
                  std::int64_t first) const;

  Windows windows_;
  std::int64_t lanes_, inputs_, outputs_;  // The channel counts are per group.
  bool has_whole_groups_;                  // Whether a vector holds several groups.
  std::int64_t vectors_;
  /// The number of taps along a line that share their loads, and the stride between windows on that
  /// axis. Both are 1 if there is no specialised kernel for the convolution.
  std::int64_t shared_taps_ = 1, step_ = 1;
};

}  // namespace graft::runtime::gemm
