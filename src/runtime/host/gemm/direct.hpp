// Convolutions that read their input in place. Gathering the windows would take as long as
// multiplying them, where each meets only a few output channels: in a first layer, in narrow groups
// and in a depthwise convolution.
//
// A strip of neighbouring pixels by one vector of output channels is summed in registers. Where the
// strip's windows overlap, each input is loaded once for all the taps that it lies under.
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
  /// By vector of outputs, then tap, then input channel.
  void pack(T* to, const T* filter) const;

  /// What `run` needs for each thread.
  std::size_t scratch_bytes() const;
  /// Computes `pixels` of the output, which is quickest if they are whole lines.
  void run(const T* input, const T* packed, T* output, Span pixels, std::byte* scratch) const;

 private:
  /// The weights of one vector of outputs.
  std::int64_t vector_weights() const { return windows_.tap_count() * inputs_ * lanes_; }
  /// The pointers that a strip has: see `point_at`.
  std::int64_t table_size() const;
  void point_at(const T** table, const T* input, const T* zeros, std::int64_t line,
                std::int64_t first) const;

  Windows windows_;
  std::int64_t lanes_, inputs_, outputs_;  // The last two are of one group.
  bool has_whole_groups_;                  // Whether a vector holds several groups.
  std::int64_t vectors_;
  /// The taps along a line that share their loads, and the step between the windows there. Both are
  /// 1 if there is no kernel for the convolution's own.
  std::int64_t shared_taps_ = 1, step_ = 1;
};

}  // namespace graft::runtime::gemm
