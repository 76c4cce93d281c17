// The innermost step of a matrix product: a few rows by a few vectors, summed in registers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace graft::runtime::gemm {

inline constexpr int tile_rows = 6;
/// The most for which six rows of sums, and what a step loads, fit the registers.
constexpr int tile_vectors(int vector_bytes) { return vector_bytes >= 64 ? 4 : 2; }
/// The columns of a tile of 32-bit sums.
constexpr std::int64_t tile_width(int vector_bytes) {
  return std::int64_t{vector_bytes} / 4 * tile_vectors(vector_bytes);
}

/// Strides count elements. The rows of all three matrices are contiguous.
template <class T>
struct Tile {
  const T* a;
  const T* b;
  T* c;
  std::int64_t a_stride, b_stride, c_stride;
  std::int64_t depth;
  bool adds;  ///< To what `c` holds. Otherwise it is overwritten.
  /// Memory to bring into the cache meanwhile, `ahead_step` bytes for every four steps of depth.
  const char* ahead;
  std::int64_t ahead_step;
  std::int64_t panel_stride = 0;  ///< Of `b`, for a tile that is several panels wide.
};

/// A single row takes this many panels at once. With one, each sum would wait for its last step.
inline constexpr int panels_for_one_row = 4;

template <class T>
struct TileKernels {
  using Kernel = void (*)(const Tile<T>&);
  int lanes, vectors;
  std::array<std::array<Kernel, 4>, tile_rows> kernels{};  ///< By rows - 1, then vectors - 1.
  Kernel one_row = nullptr;  ///< By `panels_for_one_row` whole panels.
  /// Does the stores of a tile whose last vector is not whole. `sums` has a panel's width.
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

/// Those for vectors of 16, 32 or 64 bytes, which any processor can run. T is float or double.
template <class T>
const TileKernels<T>& tile_kernels(int vector_bytes);

/// The shape of the tiles of that width, whatever this processor has. Only `copy` may be called.
template <class T>
TileKernels<T> packing_kernels(int vector_bytes) {
  TileKernels<T> kernels = tile_kernels<T>(vector_bytes);
  kernels.lanes = vector_bytes / static_cast<int>(sizeof(T));
  kernels.vectors = tile_vectors(vector_bytes);
  return kernels;
}

}  // namespace graft::runtime::gemm
