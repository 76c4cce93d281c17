// Convolutions that read their input in place, through a pointer for each tap of each pixel.
// Gathering the windows would take as long as multiplying them, where each meets only a few
// columns: in a first layer, in narrow groups and in a depthwise convolution.
#pragma once

#include "runtime/host/gemm/block.hpp"
#include "runtime/host/gemm/windows.hpp"

namespace graft::runtime::gemm {

/// For groups of `outputs` columns each. The channels must fill the widest vector.
inline bool is_depthwise(const Windows& windows, std::int64_t outputs) {
  return outputs == 1 && windows.groups == windows.channels && windows.channels >= 16;
}

/// Unless it is depthwise, its panels must be one stretch deep.
template <class T>
class Direct {
 public:
  Direct(const TileKernels<T>& tiles, const Windows& windows, std::int64_t outputs)
      : tiles_(tiles),
        windows_(windows),
        taps_(windows.tap_count()),
        inputs_(windows.channels / windows.groups),
        outputs_(outputs),
        panels_size_(Blocks<T>(tiles, taps_ * inputs_, outputs).panels_size()) {}

  std::size_t scratch_bytes() const {
    return taps_ * tile_rows * sizeof(T*) + (windows_.channels + tile_rows * width()) * sizeof(T);
  }

  /// `panels` are as `Blocks` packs each group's, or for a depthwise filter by tap and channel.
  void run(const T* input, const T* panels, T* output, Span rows, std::byte* scratch) {
    input_ = input;
    pixels_ = reinterpret_cast<const T**>(scratch);
    zeros_ = reinterpret_cast<T*>(pixels_ + taps_ * tile_rows);
    std::fill_n(zeros_, windows_.channels, T{});
    T* const spare = zeros_ + windows_.channels;
    const std::int64_t columns = outputs_ * windows_.groups;
    const bool in_place = is_depthwise(windows_, outputs_) || outputs_ % tiles_.lanes == 0;

    Pixel at = pixel(rows.first);
    for (std::int64_t row = rows.first; row < rows.end(); row += tile_rows) {
      const std::int64_t count = std::min<std::int64_t>(tile_rows, rows.end() - row);
      const std::int64_t shift = point_at(at, count);
      if (in_place && count == tile_rows) {
        multiply(panels, shift, output + row * columns, columns);
        continue;
      }
      multiply(panels, shift, spare, width());
      tiles_.copy(output + row * columns, columns, spare, width(), 1, count, columns);
    }
  }

 private:
  struct Pixel {
    std::int64_t image;
    Windows::Axes at;
  };

  /// Of rows with room for a group's last vector, which the next group then overwrites.
  std::int64_t width() const { return outputs_ * windows_.groups + tiles_.lanes; }

  void multiply(const T* panels, std::int64_t shift, T* c, std::int64_t c_stride) const {
    if (is_depthwise(windows_, outputs_)) {
      const std::int64_t channels = windows_.channels;
      return tiles_.convolve_depthwise(
          {pixels_, taps_, shift, channels, panels, c, channels, c_stride});
    }
    const std::int64_t step = tiles_.columns();
    for (std::int64_t group = 0; group < windows_.groups; ++group) {
      for (std::int64_t j = 0; j < outputs_; j += step) {
        const auto vectors = j + step <= outputs_ ? tiles_.vectors : last_vectors_;
        tiles_.convolve[vectors - 1]({pixels_, taps_, shift + group * inputs_, inputs_,
                                      panels + group * panels_size_ + j * taps_ * inputs_,
                                      c + group * outputs_ + j, step, c_stride});
      }
    }
  }

  Pixel pixel(std::int64_t row) const {
    Pixel found{};
    for (std::size_t i = 3; i-- > 0; row /= windows_.output[i])
      found.at[i] = row % windows_.output[i];
    found.image = row;
    return found;
  }

  /// By `count` pixels, which stay within the line or just reach its end.
  void advance(Pixel& p, std::int64_t count) const {
    p.at[2] += count;
    for (std::size_t i = 2; p.at[i] == windows_.output[i]; --i) {
      p.at[i] = 0;
      if (i == 0) return void(++p.image);
      ++p.at[i - 1];
    }
  }

  std::int64_t coordinate(const Pixel& p, std::size_t axis, std::int64_t tap) const {
    return p.at[axis] * windows_.steps[axis] + tap * windows_.dilations[axis] - windows_.low[axis];
  }
  bool exists(std::size_t axis, std::int64_t at) const {
    return at >= 0 && at < windows_.input[axis];
  }
  std::int64_t offset(std::int64_t image, std::int64_t z, std::int64_t y, std::int64_t x) const {
    const Windows::Axes& n = windows_.input;
    return (((image * n[0] + z) * n[1] + y) * n[2] + x) * windows_.channels;
  }

  /// Whether a whole tile from `first` on lies in one line, and touches no padding.
  bool is_inner(const Pixel& first) const {
    Pixel last = first;
    last.at[2] += tile_rows - 1;
    bool inner = last.at[2] < windows_.output[2];
    for (std::size_t i = 0; i < 3; ++i) {
      inner = inner && coordinate(first, i, 0) >= 0 &&
              coordinate(last, i, windows_.taps[i] - 1) < windows_.input[i];
    }
    return inner;
  }

  /// Sets the pointers for `count` pixels, moves `p` past them, and gives what to add to each. All
  /// inner tiles have the same pointers but for that.
  std::int64_t point_at(Pixel& p, std::int64_t count) {
    const bool inner = count == tile_rows && is_inner(p);
    const std::int64_t corner =
        inner ? offset(p.image, coordinate(p, 0, 0), coordinate(p, 1, 0), coordinate(p, 2, 0)) : -1;
    if (inner && corner_ >= 0) return advance(p, count), corner - corner_;
    corner_ = corner;
    for (std::int64_t r = 0; r < tile_rows; ++r) {
      point_row(pixels_ + r, p);
      if (r + 1 < count || r + 1 == tile_rows) advance(p, 1);  // Spare rows repeat the last.
    }
    return 0;
  }

  void point_row(const T** to, const Pixel& p) const {
    const auto [depth, height, width] = windows_.taps;
    const std::int64_t left = coordinate(p, 2, 0), gap = windows_.dilations[2];
    const std::int64_t channels = windows_.channels, line_length = windows_.input[2];
    for (std::int64_t i = 0; i < depth; ++i) {
      for (std::int64_t j = 0; j < height; ++j) {
        const std::int64_t z = coordinate(p, 0, i), y = coordinate(p, 1, j);
        const std::int64_t end = exists(0, z) && exists(1, y) ? line_length : 0;
        const T* const line = end != 0 ? input_ + offset(p.image, z, y, 0) : input_;
        for (std::int64_t k = 0, x = left; k < width; ++k, x += gap, to += tile_rows)
          *to = x >= 0 && x < end ? line + x * channels : zeros_;
      }
    }
  }

  const TileKernels<T>& tiles_;
  const Windows& windows_;
  std::int64_t taps_, inputs_, outputs_, panels_size_;  // The last three are of one group.
  std::int64_t last_vectors_ = ceil_div(outputs_ % tiles_.columns(), tiles_.lanes);

  const T* input_ = nullptr;
  const T** pixels_ = nullptr;
  T* zeros_ = nullptr;
  std::int64_t corner_ = -1;  // Of the pointers' first window, if they are an inner tile's.
};

}  // namespace graft::runtime::gemm
