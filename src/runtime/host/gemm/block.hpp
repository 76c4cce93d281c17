// Cache blocking for one thread's share of a matrix product.
//
// The depth (k) is cut into slices. The right operand is read as panels: a panel holds the rows of
// one slice, one tile wide, contiguously. A constant is packed into panels once; any other operand
// is packed block by block. Each element is summed in the same order, however the product is
// divided between threads.
#pragma once

#include <algorithm>
#include <graft/support/function_ref.hpp>
#include <utility>

#include "runtime/host/gemm/row_tiles.hpp"
#include "runtime/host/gemm/tile.hpp"

namespace graft::runtime::gemm {

template <class T>
struct Strided {
  const T* data;
  std::int64_t row_stride, column_stride;

  Strided from(std::int64_t row, std::int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

/// Part of the right operand: its first panel, the stride between rows, and the stride between
/// panels.
template <class T>
struct Panels {
  const T* data;
  std::int64_t row_stride, stride;
  bool are_cold = false;  ///< The panels may not be in any cache, so prefetch them.
};

/// Packs and multiplies in blocks, for a right operand of `depth` rows by `columns`.
template <class T>
class Blocks {
 public:
  /// A panel of this depth stays in the L1 cache while the left operand's rows stream past it.
  static constexpr std::int64_t deepest = 384;
  /// This many rows of the left operand stay in the L2 cache, beside a block of panels.
  static constexpr std::int64_t most_rows = 576 / sizeof(T);
  static constexpr std::int64_t block_size = deepest * 256 / sizeof(T);
  /// The scratch memory that `multiply` needs.
  static constexpr std::size_t scratch_bytes = (block_size + most_rows * deepest) * sizeof(T);

  /// Returns the left operand's `rows` over the slice `depths`, with contiguous rows. They are
  /// either in place or copied to `room`.
  using Left = FunctionRef<Strided<T>(Span rows, Span depths, T* room)>;
  /// Returns panels of the right operand, either in place or packed into `room`.
  using Right = FunctionRef<Panels<T>(Span depths, Span columns, T* room)>;

  Blocks(const TileKernels<T>& tiles, std::int64_t depth, std::int64_t columns,
         std::int64_t longest_slice = deepest)
      : tiles_(tiles),
        depth_(depth),
        columns_(columns),
        width_(tiles.columns()),
        slice_(round_up(ceil_div(depth, ceil_div(depth, longest_slice)), 16)),
        block_columns_(block_size / slice_ / width_ * width_) {}

  std::int64_t panels_size() const { return depth_ * round_up(columns_, width_); }

  /// Packs `columns`, which start at a multiple of the tile width. `b` points to the first of them.
  /// With several `taps`, `b` is a filter whose depth is ordered by channel and then by tap, and
  /// the panels are ordered by tap first.
  void pack(T* panels, Strided<T> b, Span columns, std::int64_t taps) const {
    if (taps > 1) return pack_filter(panels, b, columns, taps);
    for (std::int64_t k = 0; k < depth_; k += slice_) {
      const Span depths = slice_at(k);
      pack_block(panels + offset_of(depths, columns.first), depths.count, b.from(k, 0),
                 depths.count, columns.count);
    }
  }

  /// Implements `Left` for a strided matrix.
  Strided<T> contiguous(Strided<T> a, Span rows, Span depths, T* room) const {
    a = a.from(rows.first, depths.first);
    // Copy rows that are a multiple of a page apart, which would map to only a few cache sets.
    const bool crowded = a.row_stride * sizeof(T) % 4096 == 0 && columns_ >= 256;
    if (a.column_stride == 1 && !crowded) return a;
    tiles_.copy(room, depths.count, a.data, a.row_stride, a.column_stride, rows.count,
                depths.count);
    return {room, depths.count, 1};
  }

  /// Computes `rows` and `columns` of the product. `c` points to the first of those rows, at column
  /// 0. With `is_packed`, calling `right` costs nothing.
  void multiply(Left left, Right right, bool is_packed, T* c, std::int64_t c_stride, Span rows,
                Span columns, T* scratch) const {
    // A processor with AVX-512 has an L2 cache of 1 MB or more. In a smaller one, a taller block
    // pays only if it saves repacking the right operand.
    const bool has_room = tiles_.lanes * sizeof(T) >= 64;
    const std::int64_t most = is_packed && !has_room ? most_rows / 2 : most_rows;
    const std::int64_t height =
        round_up(ceil_div(rows.count, ceil_div(rows.count, most)), tile_rows);
    for (std::int64_t i = 0; i < rows.count; i += height) {
      const Span some{rows.first + i, std::min(height, rows.count - i)};
      for (std::int64_t k = 0; k < depth_; k += slice_) {
        const Span depths = slice_at(k);
        const Strided<T> a = left(some, depths, scratch + block_size);
        for (std::int64_t j = columns.first; j < columns.end(); j += block_columns_) {
          const Span block{j, std::min(block_columns_, columns.end() - j)};
          const Panels<T> b = right(depths, block, scratch);
          multiply_block({a.data, b.data, c + i * c_stride + j, a.row_stride, b.row_stride,
                          c_stride, depths.count, k != 0, nullptr, 0},
                         some.count, block.count, b.stride, b.are_cold);
        }
      }
    }
  }

  /// As above, where the right operand is the packed `panels`, or `b` if that is null.
  void multiply(Left left, Strided<T> b, const T* panels, T* c, std::int64_t c_stride, Span rows,
                Span columns, T* scratch) const {
    const auto fetched = [&](Span these, Span depths, T* room) {
      const Strided<T> a = left(these, depths, room);
      if (panels == nullptr) prefetch_scattered(a, these.count, depths.count);
      return a;
    };
    const auto right = [&](Span depths, Span block, T* room) -> Panels<T> {
      if (panels != nullptr)
        return {panels + offset_of(depths, block.first), width_, depths.count * width_, true};
      const Strided<T> corner = b.from(depths.first, block.first);
      // Each element is used only once, so packing would not pay.
      if (rows.count <= tile_rows && b.column_stride == 1 && block.count % tiles_.lanes == 0)
        return {corner.data, b.row_stride, width_};
      prefetch_scattered(corner, depths.count, block.count);
      pack_block(room, depths.count, corner, depths.count, block.count);
      return {room, width_, depths.count * width_};
    };
    multiply(fetched, right, panels != nullptr, c, c_stride, rows, columns, scratch);
  }

 private:
  static constexpr std::int64_t widest = 64;  ///< The most columns of any tile.

  /// Returns the slice that contains depth index `k`.
  Span slice_at(std::int64_t k) const {
    k -= k % slice_;
    return {k, std::min(slice_, depth_ - k)};
  }

  std::int64_t offset_of(Span depths, std::int64_t column) const {
    return depths.first * round_up(columns_, width_) + column * depths.count;
  }

  /// Prefetches a matrix whose short rows or columns lie far apart, such as an attention head's.
  /// The hardware prefetcher would miss them.
  static void prefetch_scattered(Strided<T> x, std::int64_t rows, std::int64_t columns) {
    constexpr std::int64_t line = 64 / sizeof(T);
    if (x.column_stride != 1) {
      std::swap(rows, columns);
      std::swap(x.row_stride, x.column_stride);
    }
    if (columns > 8 * line || x.row_stride == columns) return;
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < columns; j += line) __builtin_prefetch(x.from(i, j).data, 0, 2);
    }
  }

  /// Fills the first `rows` of panels that are `depth` deep.
  void pack_block(T* to, std::int64_t depth, Strided<T> b, std::int64_t rows,
                  std::int64_t columns) const {
    // Copy a few rows at a time, so that `b` is read in memory order.
    const std::int64_t band = b.column_stride == 1 ? 8 : rows;
    for (std::int64_t k = 0; k < rows; k += band) {
      const std::int64_t height = std::min(band, rows - k);
      for (std::int64_t j = 0; j < columns; j += width_) {
        T* const panel = to + j * depth + k * width_;
        const std::int64_t count = std::min(width_, columns - j);
        if (count % tiles_.lanes != 0) std::fill_n(panel, height * width_, T{});
        tiles_.copy(panel, width_, b.from(k, j).data, b.row_stride, b.column_stride, height, count);
      }
    }
  }

  /// Transposes a few consecutive rows with vector shuffles, and then moves each to its place.
  void pack_filter(T* panels, Strided<T> b, Span columns, std::int64_t taps) const {
    constexpr std::int64_t few = 64;
    std::array<T, few * widest> rows;
    const std::int64_t channels = depth_ / taps;
    for (std::int64_t j = columns.first; j < columns.end(); j += width_) {
      const std::int64_t count = std::min(width_, columns.end() - j);
      for (std::int64_t k = 0; k < depth_; k += few) {
        const std::int64_t height = std::min(few, depth_ - k);
        pack_block(rows.data(), height, b.from(k, j - columns.first), height, count);
        for (std::int64_t i = 0; i < height; ++i) {
          const std::int64_t to = (k + i) % taps * channels + (k + i) / taps;
          const Span depths = slice_at(to);
          std::copy_n(&rows[i * width_], round_up(count, tiles_.lanes),
                      panels + offset_of(depths, j) + (to - depths.first) * width_);
        }
      }
    }
  }

  /// Multiplies one block, tile by tile. With `looks_ahead`, it prefetches the next panel, spread
  /// evenly over the tiles of the current one.
  void multiply_block(const Tile<T>& corner, std::int64_t rows, std::int64_t columns,
                      std::int64_t panel_stride, bool looks_ahead) const {
    Tile<T> tile = corner;
    std::int64_t j = 0;
    tile.panel_stride = panel_stride;
    for (const std::int64_t step = panels_for_one_row * width_; rows == 1 && j + step <= columns;
         j += step) {
      tile.c = corner.c + j;
      tile.ahead = reinterpret_cast<const char*>(tile.b);
      tiles_.one_row(tile);
      tile.b += panels_for_one_row * panel_stride;
    }
    if (looks_ahead) {
      tile.ahead_step =
          std::min<std::int64_t>(ceil_div(4 * width_ * sizeof(T), ceil_div(rows, tile_rows)), 64);
    }
    const std::int64_t last_vectors = ceil_div(columns % width_, tiles_.lanes);
    for (; j < columns; j += width_, tile.b += panel_stride) {
      tile.ahead = reinterpret_cast<const char*>(tile.b + (looks_ahead ? panel_stride : 0));
      for (std::int64_t i = 0, height = 0; i < rows; i += height) {
        // Balance the last two tiles: four rows each keep the multipliers busy, but six and two do
        // not.
        const std::int64_t left = rows - i;
        height = left <= tile_rows ? left : left < 2 * tile_rows - 2 ? left - left / 2 : tile_rows;
        tile.a = corner.a + i * corner.a_stride;
        tile.c = corner.c + i * corner.c_stride + j;
        if (j + width_ <= columns) {
          tiles_.kernels[height - 1][tiles_.vectors - 1](tile);
        } else {
          multiply_edge(tile, height, columns - j, last_vectors);
        }
        tile.ahead += tile.depth / 4 * tile.ahead_step;
      }
    }
  }

  /// Multiplies a tile at the right edge, which is narrower than a panel.
  void multiply_edge(const Tile<T>& tile, std::int64_t rows, std::int64_t columns,
                     std::int64_t vectors) const {
    const auto kernel = tiles_.kernels[rows - 1][vectors - 1];
    if (columns == vectors * tiles_.lanes) return kernel(tile);
    alignas(64) std::array<T, tile_rows * widest> sums;
    kernel({tile.a, tile.b, sums.data(), tile.a_stride, tile.b_stride, width_, tile.depth, false,
            tile.ahead, tile.ahead_step});
    tiles_.store_edge(tile, sums.data(), rows, columns);
  }

  const TileKernels<T>& tiles_;
  std::int64_t depth_, columns_;
  std::int64_t width_, slice_, block_columns_;
};

}  // namespace graft::runtime::gemm
