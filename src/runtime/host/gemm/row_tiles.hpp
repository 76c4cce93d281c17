// Divides the rows of a stack of matrices into tiles that one thread can keep in its cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <graft/runtime/stream.hpp>
#include <numeric>

namespace graft::runtime {

/// A range of `count` indices that starts at `first`.
struct Span {
  std::int64_t first, count;
  std::int64_t end() const { return first + count; }
};

inline std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
inline std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

/// A tile is a piece of one matrix, or some whole ones.
class RowTiles {
 public:
  RowTiles(const Tiling& tiling, int threads)
      : RowTiles(tiling.rows, tiling.height, tiling.multiplies, threads, tiling.grain,
                 tiling.least_rows) {}

  /// There are `rows` in all, and `height` in each matrix; neither is 0. `multiplies` is the total
  /// work.
  RowTiles(std::int64_t rows, std::int64_t height, double multiplies, int threads)
      : RowTiles(rows, height, multiplies, threads, detail::tile_grain, detail::least_tile_rows) {}

  /// Tiles for direct convolution, with lines of `width` pixels. Only long lines are split.
  static RowTiles of_lines(std::int64_t rows, std::int64_t width, double multiplies, int threads) {
    return {rows,
            rows,
            multiplies,
            threads,
            std::min(width, detail::longest_whole_line),
            detail::least_tile_rows};
  }
  /// Tiles for Winograd convolution, which computes images of `lines` by `width` pixels in 2x2
  /// patches.
  static RowTiles of_line_pairs(std::int64_t rows, std::int64_t lines, std::int64_t width,
                                double multiplies, int threads) {
    return {rows, lines * width, multiplies, threads, 2 * width, 2 * detail::least_tile_rows};
  }

  int workers() const { return workers_; }
  std::int64_t count() const { return ceil_div(rows_, unit_) * pieces_; }
  /// Returns whether the tiles divide about evenly among the workers.
  bool is_even() const { return count() % workers_ == 0 || count() >= std::int64_t{4} * workers_; }
  /// Returns an upper bound on the number of rows in a tile.
  std::int64_t longest() const { return std::min(unit_, ceil_div(grains(), pieces_) * grain_); }

  Span operator[](std::int64_t i) const {
    const auto edge = [this](std::int64_t piece) {
      const std::int64_t even = grains() / pieces_ * piece + grains() % pieces_ * piece / pieces_;
      return std::min(even * grain_, unit_);
    };
    const std::int64_t start = i / pieces_ * unit_;
    const std::int64_t first = start + edge(i % pieces_);
    return {first, std::min(start + edge(i % pieces_ + 1), rows_) - first};
  }

 private:
  /// Less work than this runs on one thread.
  static constexpr double least_threaded_multiplies = 1 << 18;

  RowTiles(std::int64_t rows, std::int64_t height, double multiplies, int threads,
           std::int64_t grain, std::int64_t least)
      : rows_(rows),
        workers_(multiplies < least_threaded_multiplies ? 1 : threads),
        unit_(height),
        grain_(grain) {
    // With several tiles per thread, faster threads can take more.
    const std::int64_t most = 3 * least;
    const std::int64_t wanted = workers_ == 1 || height < rows
                                    ? most
                                    : std::clamp(rows / (std::int64_t{4} * workers_), least, most);
    const std::int64_t matrices = rows / height;
    if (height <= wanted && matrices > 1) {
      unit_ = height * std::clamp<std::int64_t>(matrices / workers_, 1, wanted / height);
      if (matrices >= workers_) return;
    }
    pieces_ = ceil_div(height, wanted);
    if (const std::int64_t step = workers_ / std::gcd(matrices, workers_);
        matrices < std::int64_t{4} * workers_) {
      const std::int64_t more = round_up(pieces_, step);
      pieces_ = 4 * height / more >= 3 * least ? more
                : pieces_ > step               ? pieces_ / step * step
                                               : pieces_;
    }
    pieces_ = std::min(pieces_, grains());
  }

  std::int64_t grains() const { return ceil_div(unit_, grain_); }

  std::int64_t rows_ = 0;
  int workers_ = 0;
  // Each run of `unit_` rows is cut into `pieces_` tiles, at multiples of `grain_`.
  std::int64_t unit_ = 1, grain_ = 1, pieces_ = 1;
};

}  // namespace graft::runtime
