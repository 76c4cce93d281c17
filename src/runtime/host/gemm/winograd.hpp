// 3x3 convolutions of step 1 in Winograd's form F(2x2, 3x3): a patch of 4x4 pixels gives 2x2 with
// 16 multiplies for each pair of channels, and not 36. An output still depends only on its own
// window.
#pragma once

#include "runtime/host/gemm/block.hpp"
#include "runtime/host/gemm/windows.hpp"

namespace graft::runtime::gemm {

/// Of f32, with two spatial axes, one group, and channels that are multiples of 8 on both sides.
class Winograd {
 public:
  Winograd(const TileKernels<float>& tiles, const Windows& windows, std::int64_t outputs)
      : windows_(windows), outputs_(outputs), blocks_(tiles, windows.channels, outputs) {}

  std::size_t panels_bytes() const { return points * blocks_.panels_size() * sizeof(float); }
  /// What `lay_out` and `run` need for each thread.
  std::size_t scratch_bytes() const;

  /// Transforms `columns` of the filter's outputs; there are at most 64.
  void lay_out(float* panels, const float* filter, Span columns, float* scratch) const;

  struct Tensors {
    const float *input, *filter, *panels;
    float* output;
  };
  /// Computes `pixels` of the output, which is quickest if they are whole pairs of lines.
  void run(const Tensors& tensors, Span pixels, Span columns, float* scratch) const;

 private:
  static constexpr std::int64_t points = 16, most_patches = 72;

  struct Patch {
    std::int64_t image, y, x;  // of its first output
  };
  Patch patch(std::int64_t number) const;
  void read_patches(const Tensors& tensors, Span patches, float* planes, std::int64_t pitch) const;
  void write_patches(const Tensors& tensors, Span patches, Span pixels, Span columns,
                     const float* planes, std::int64_t pitch) const;
  void redo_if_not_finite(const Tensors& tensors, std::int64_t pixel, Span columns) const;

  const Windows& windows_;
  std::int64_t outputs_;
  Blocks<float> blocks_;
};

}  // namespace graft::runtime::gemm
