// 3x3 convolutions of step 1 in Winograd's form F(2x2, 3x3): a patch of 4x4 pixels gives 2x2 with
// 16 multiplies for each pair of channels, and not 36. An output still depends only on its own
// window.
//
// The form multiplies each input by sums of weights, which then cancel. So its error is relative to
// the largest input times the largest weight, even where that input's own weight is 0. An output
// for which this could matter is computed again in the plain form.
#pragma once

#include "runtime/host/gemm/block.hpp"
#include "runtime/host/gemm/windows.hpp"

namespace graft::runtime::gemm {

/// Of f32, with two spatial axes, one group, and channels that are multiples of 8 on both sides.
class Winograd {
 public:
  Winograd(const TileKernels<float>& tiles, const Windows& windows, std::int64_t outputs)
      : tiles_(tiles),
        windows_(windows),
        outputs_(outputs),
        blocks_(tiles, windows.channels, outputs) {}

  std::size_t panels_bytes() const {
    return (centre_weights_at() + outputs_ * windows_.channels) * sizeof(float);
  }
  /// What `run` needs for each thread.
  std::size_t scratch_bytes() const;
  /// The floats that `pack` needs.
  std::size_t packing_scratch_size(std::int64_t columns) const;

  /// Transforms `columns` of the filter's outputs; there are at most 64.
  void pack(float* panels, const float* filter, Span columns, float* scratch) const;

  struct Tensors {
    const float *input, *filter, *panels;
    float* output;
  };
  /// Computes `pixels` of the output, which is quickest if they are whole pairs of lines.
  void run(const Tensors& tensors, Span pixels, Span columns, float* scratch) const;

  struct Transforms;

 private:
  static constexpr std::int64_t points = 16, most_patches = 72;

  const Transforms& transforms() const;

  struct Patch {
    std::int64_t image, y, x;  // of its first output
  };
  Patch patch(std::int64_t number) const;
  // After the panels come magnitudes of each column's weights: the largest, and the centre tap's.
  std::int64_t largest_weights_at() const { return points * blocks_.panels_size(); }
  std::int64_t centre_weights_at() const { return largest_weights_at() + outputs_; }

  /// Null in the padding.
  const float* input_at(const Tensors& tensors, std::int64_t image, std::int64_t y,
                        std::int64_t x) const;
  /// `zeros` is a pixel of the padding. `peaks` has, for each patch, the largest magnitude among
  /// its inputs.
  void read_patches(const Tensors& tensors, const float* zeros, Span patches, float* planes,
                    std::int64_t pitch, float* peaks) const;
  void write_patches(const Tensors& tensors, Span patches, Span pixels, Span columns,
                     const float* planes, std::int64_t pitch, const float* peaks,
                     float* window) const;
  /// `window` is room for the inputs under one pixel's window.
  void redo_inexact(const Tensors& tensors, Patch pixel, float peak, Span columns, float* sums,
                    float* window) const;

  /// Fills `window` in the filter's order, by channel and then by tap. Gives whether any is not 0.
  bool gather(const Tensors& tensors, Patch pixel, float* window) const;

  const TileKernels<float>& tiles_;
  const Windows& windows_;
  std::int64_t outputs_;
  Blocks<float> blocks_;
};

}  // namespace graft::runtime::gemm
