// The micro-kernels of a matrix product. Each accumulates a tile of a few rows by a few vectors in
// registers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace graft::runtime::gemm {

inline constexpr int tile_rows = 6;
/// Returns the tile's width in vectors: the most for which six rows of accumulators, and one step's
/// loads, fit in the registers.
constexpr int tile_vectors(int vector_bytes) { return vector_bytes >= 64 ? 4 : 2; }
/// Returns the number of columns in a tile of 32-bit sums.
constexpr std::int64_t tile_width(int vector_bytes) {
  return std::int64_t{vector_bytes} / 4 * tile_vectors(vector_bytes);
}

/// The arguments of a micro-kernel. Strides count elements. The rows of all three matrices are
/// contiguous.
template <class T>
struct Tile {
  const T* a;
  const T* b;
  T* c;
  std::int64_t a_stride, b_stride, c_stride;
  std::int64_t depth;
  bool adds;  ///< Whether to accumulate into `c`. Otherwise it is overwritten.
  /// The memory to prefetch during the call, at `ahead_step` bytes for every four steps of depth.
  const char* ahead;
  std::int64_t ahead_step;
  /// The stride between panels of `b`, for a tile that is several panels wide.
  std::int64_t panel_stride = 0;
};

/// A single row takes this many panels at once, so that it has enough independent accumulators to
/// hide the latency of a multiply-add.
inline constexpr int panels_for_one_row = 4;

template <class T>
struct TileKernels {
  using Kernel = void (*)(const Tile<T>&);
  int lanes, vectors;
  /// Indexed by rows - 1, then vectors - 1.
  std::array<std::array<Kernel, 4>, tile_rows> kernels{};
  Kernel one_row = nullptr;  ///< Multiplies one row by `panels_for_one_row` whole panels.
  /// Stores a tile whose last vector is partial. Each row of `sums` is a panel wide.
  void (*store_edge)(const Tile<T>&, const T* sums, std::int64_t rows,
                     std::int64_t columns) = nullptr;
  /// to[i * to_stride + j] = from[i * row_stride + j * column_stride]
  void (*copy)(T* to, std::int64_t to_stride, const T* from, std::int64_t row_stride,
               std::int64_t column_stride, std::int64_t rows, std::int64_t columns) = nullptr;
  /// to[i * to_stride] = the sum over k of rows[i * stride + k] * x[k]
  void (*dot)(T* to, std::int64_t to_stride, const T* rows, std::int64_t stride, std::int64_t count,
              const T* x, std::int64_t depth) = nullptr;

  int columns() const { return lanes * vectors; }
};

/// Returns the kernels for vectors of 16, 32 or 64 bytes, or narrower ones if this processor lacks
/// that width. `T` is float or double.
template <class T>
const TileKernels<T>& tile_kernels(int vector_bytes);

/// Returns kernels with the tile shape for `vector_bytes`, even if this processor lacks that width.
/// They are for packing: only `copy` may be called.
template <class T>
TileKernels<T> packing_kernels(int vector_bytes) {
  TileKernels<T> kernels = tile_kernels<T>(vector_bytes);
  kernels.lanes = vector_bytes / static_cast<int>(sizeof(T));
  kernels.vectors = tile_vectors(vector_bytes);
  return kernels;
}

}  // namespace graft::runtime::gemm
