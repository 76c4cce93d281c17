// Winograd's algorithm F(2x2, 3x3), for 3x3 convolutions of stride 1. A patch of 4x4 input pixels
// gives 2x2 outputs with 16 multiplies for each pair of channels, instead of 36. An output still
// depends only on its own window.
//
// The algorithm multiplies each input by sums of weights, which then cancel. So its error is
// relative to the largest input times the largest weight, even if that input's own weight is 0. An
// output for which this could matter is recomputed as an ordinary dot product.
#pragma once

#include "runtime/host/gemm/block.hpp"
#include "runtime/host/gemm/windows.hpp"

namespace graft::runtime::gemm {

/// Requires f32, two spatial axes, one group, and input and output channel counts that are
/// multiples of 8.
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
  /// Returns the scratch memory that `run` needs for each thread.
  std::size_t scratch_bytes() const;
  /// Returns the number of scratch floats that `pack` needs.
  std::size_t packing_scratch_size(std::int64_t columns) const;

  /// Transforms and packs the filter for `columns`, which are at most 64 output channels.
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
    std::int64_t image, y, x;  // The position of its first output.
  };
  Patch patch(std::int64_t number) const;
  // The panels are followed by two tables of weight magnitudes: each column's largest, and its
  // centre tap's for each channel.
  std::int64_t largest_weights_at() const { return points * blocks_.panels_size(); }
  std::int64_t centre_weights_at() const { return largest_weights_at() + outputs_; }

  /// Returns the address of an input pixel, or null if it is in the padding.
  const float* input_at(const Tensors& tensors, std::int64_t image, std::int64_t y,
                        std::int64_t x) const;
  /// Transforms `patches` into `planes`. `zeros` stands in for padding pixels. `peaks` receives the
  /// largest input magnitude of each patch.
  void read_patches(const Tensors& tensors, const float* zeros, Span patches, float* planes,
                    std::int64_t pitch, float* peaks) const;
  void write_patches(const Tensors& tensors, Span patches, Span pixels, Span columns,
                     const float* planes, std::int64_t pitch, const float* peaks,
                     float* window) const;
  /// Recomputes those of one pixel's `sums` that may be inaccurate. `window` is scratch for the
  /// inputs under the pixel's window.
  void redo_inexact(const Tensors& tensors, Patch pixel, float peak, Span columns, float* sums,
                    float* window) const;

  /// Fills `window` in the filter's order, by channel and then by tap. Returns whether any element
  /// is nonzero.
  bool gather(const Tensors& tensors, Patch pixel, float* window) const;

  const TileKernels<float>& tiles_;
  const Windows& windows_;
  std::int64_t outputs_;
  Blocks<float> blocks_;
};

}  // namespace graft::runtime::gemm
