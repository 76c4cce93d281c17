// The im2col view of a convolution's input, which is the left operand of its matmul. Each output
// pixel has a row, which holds the input under its window.
#pragma once

#include <array>
#include <cstring>

#include "runtime/host/gemm/row_tiles.hpp"

namespace graft::runtime::gemm {

/// The input is [image, three spatial axes, channel]; missing axes have extent 1. A row is ordered
/// by tap (a position in the filter), and then by channel within one group.
struct Windows {
  using Axes = std::array<std::int64_t, 3>;
  Axes input{1, 1, 1}, output{1, 1, 1}, taps{1, 1, 1};
  Axes steps{1, 1, 1}, dilations{1, 1, 1}, low{0, 0, 0};
  std::int64_t channels = 0, groups = 1;

  std::int64_t tap_count() const { return taps[0] * taps[1] * taps[2]; }

  /// Copies the range `depths` of `rows` to rows that are `pitch` apart. `data` points to the
  /// group's first channel.
  template <class T>
  void gather(T* to, std::int64_t pitch, const T* data, Span rows, Span depths) const {
    // Neighbouring taps that are contiguous in memory are copied as one run.
    const std::int64_t run_taps = groups == 1 && dilations[2] == 1 ? taps[2] : 1;
    const std::int64_t run = channels / groups * run_taps;
    for (std::int64_t k = depths.first; k < depths.end();) {
      const Span part{k % run, std::min(run - k % run, depths.end() - k)};
      const std::int64_t tap = k / run * run_taps;
      const Axes offsets{tap / taps[2] / taps[1] * dilations[0] - low[0],
                         tap / taps[2] % taps[1] * dilations[1] - low[1],
                         tap % taps[2] * dilations[2] - low[2]};
      gather_run(to + (k - depths.first), pitch, data, rows, offsets, part);
      k += part.count;
    }
  }

 private:
  /// Copies `rows` runs of `count` elements. A first layer's runs are so short that the overhead of
  /// calling memcpy would dominate.
  template <class T>
  static void copy_runs(T* to, std::int64_t pitch, const T* from, std::int64_t stride,
                        std::int64_t rows, std::int64_t count) {
    constexpr std::int64_t step = 16 / sizeof(T);
    const auto copy_each = [&](auto copy) {
      for (std::int64_t i = 0; i < rows; ++i) copy(to + i * pitch, from + i * stride);
    };
    if (count < step || count > 8 * step)
      return copy_each([count](T* a, const T* b) { std::memcpy(a, b, count * sizeof(T)); });
    copy_each([last = count - step](T* a, const T* b) {
      for (std::int64_t i = 0; i < last; i += step) std::memcpy(a + i, b + i, 16);
      std::memcpy(a + last, b + last, 16);
    });
  }

  /// For each row, copies `part` of the run that starts at `offsets` from its window's corner.
  template <class T>
  void gather_run(T* to, std::int64_t pitch, const T* data, Span rows, const Axes& offsets,
                  Span part) const {
    const std::int64_t line_size = input[2] * channels;
    for (std::int64_t row = rows.first; row < rows.end();) {
      const std::int64_t line = row / output[2];
      const std::int64_t z = line / output[1] % output[0] * steps[0] + offsets[0];
      const std::int64_t y = line % output[1] * steps[1] + offsets[1];
      const bool exists = z >= 0 && z < input[0] && y >= 0 && y < input[1];
      const std::int64_t start =
          exists ? ((line / output[1] / output[0] * input[0] + z) * input[1] + y) * line_size : 0;
      const std::int64_t end = std::min(rows.end(), (line + 1) * output[2]);
      std::int64_t at = (row % output[2] * steps[2] + offsets[2]) * channels + part.first;
      const std::int64_t stride = steps[2] * channels;
      while (row < end) {
        const std::int64_t first = std::max<std::int64_t>(at, 0);
        const std::int64_t count = exists ? std::min(at + part.count, line_size) - first : 0;
        std::int64_t done = 1;
        if (count == part.count) {  // This row has no padding. Copy all such rows at once.
          done = std::min(end - row, (line_size - at - count) / stride + 1);
        } else {
          std::memset(to, 0, part.count * sizeof(T));
        }
        if (count > 0)
          copy_runs(to + (first - at), pitch, data + start + first, stride, done, count);
        row += done;
        to += done * pitch;
        at += done * stride;
      }
    }
  }
};

}  // namespace graft::runtime::gemm
