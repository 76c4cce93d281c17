// The f32 and f64 micro-kernels, matrix copies and dot products. Built with -ffp-contract=fast, so
// that multiplies and adds are fused where the processor has FMA.
#include "runtime/host/gemm/tile.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/host/gemm/multiply_tile.hpp"

namespace graft::runtime::gemm {
namespace {

struct MultiplyAdd {
  template <class V, class T>
  GRAFT_ROUTINE static void add(V& sums, const T* a, const T* b) {
    V x;
    load(x, b);
    sums += x * read<T>(a);
  }
};

template <class T, int Bytes, int Rows>
GRAFT_ROUTINE void dot_rows(T* to, std::int64_t to_stride, const T* rows, std::int64_t stride,
                            const T* x, std::int64_t depth) {
  using V = typename VectorOf<T, Bytes>::unaligned;
  constexpr std::int64_t lanes = Bytes / sizeof(T);
  const std::int64_t whole = depth / lanes * lanes;
  V sums[Rows] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (std::int64_t k = 0; k < whole; k += lanes) {
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r)
      sums[r] +=
          *reinterpret_cast<const V*>(rows + r * stride + k) * *reinterpret_cast<const V*>(x + k);
  }
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
    T sum = 0;
    for (int lane = 0; lane < lanes; ++lane) sum += sums[r][lane];
    for (std::int64_t k = whole; k < depth; ++k)
      sum += read<T>(rows + r * stride + k) * read<T>(x + k);
    to[r * to_stride] = sum;
  }
}

template <class T, int Bytes>
GRAFT_ROUTINE void dot_all(T* to, std::int64_t to_stride, const T* rows, std::int64_t stride,
                           std::int64_t count, const T* x, std::int64_t depth) {
  std::int64_t i = 0;
  for (; i + 4 <= count; i += 4)
    dot_rows<T, Bytes, 4>(to + i * to_stride, to_stride, rows + i * stride, stride, x, depth);
  for (; i < count; ++i)
    dot_rows<T, Bytes, 1>(to + i * to_stride, to_stride, rows + i * stride, stride, x, depth);
}

template <int Step, class V, int Lanes>
GRAFT_ROUTINE void transpose_registers(V (&rows)[Lanes]) {  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 16
  for (int r = 0; r < Lanes; ++r) {
    if ((r & Step) == 0) exchange_lanes<Step>(rows[r], rows[r + Step]);
  }
  if constexpr (Step > 1) transpose_registers<Step / 2>(rows);
}

/// Computes `to[i * to_stride + j] = from[i + j * from_stride]`, in the largest squares that fit.
/// The last square in each direction overlaps the previous one.
template <class T, int Lanes>
GRAFT_ROUTINE void transpose(T* to, std::int64_t to_stride, const T* from, std::int64_t from_stride,
                             std::int64_t rows, std::int64_t columns) {
  if constexpr (Lanes > 4) {
    if (std::min(rows, columns) < Lanes)
      return transpose<T, 4>(to, to_stride, from, from_stride, rows, columns);
  }
  for (std::int64_t column = 0; column < columns; column += Lanes) {
    for (std::int64_t row = 0; row < rows; row += Lanes) {
      const std::int64_t i = std::min(row, rows - Lanes), j = std::min(column, columns - Lanes);
      // NOLINTNEXTLINE(modernize-avoid-c-arrays)
      typename VectorOf<T, Lanes * sizeof(T)>::type square[Lanes];
#pragma GCC unroll 16
      for (int r = 0; r < Lanes; ++r) load(square[r], from + (j + r) * from_stride + i);
      transpose_registers<Lanes / 2>(square);
#pragma GCC unroll 16
      for (int r = 0; r < Lanes; ++r) store(to + (i + r) * to_stride + j, square[r]);
    }
  }
}

template <class T, int Bytes>
GRAFT_ROUTINE void copy_matrix(T* to, std::int64_t to_stride, const T* from,
                               std::int64_t row_stride, std::int64_t column_stride,
                               std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t lanes = Bytes / sizeof(T);
  if (column_stride == 1 && columns >= lanes) {
    for (std::int64_t i = 0; i < rows; ++i, to += to_stride, from += row_stride) {
      for (std::int64_t j = 0; j < columns - lanes; j += lanes)
        std::memcpy(to + j, from + j, Bytes);
      std::memcpy(to + columns - lanes, from + columns - lanes, Bytes);
    }
    return;
  }
  if (row_stride == 1 && std::min(rows, columns) >= 4)
    return transpose<T, std::max<int>(lanes, 4)>(to, to_stride, from, column_stride, rows, columns);
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j)
      std::memcpy(to + i * to_stride + j, from + i * row_stride + j * column_stride, sizeof(T));
  }
}

template <class T, class Set>
constexpr TileKernels<T> table_for = [] {
  TileKernels<T> table = tiles_for<T, Set, MultiplyAdd>;
  table.copy = compiled_for<Set, copy_matrix<T, Set::bytes>>;
  table.dot = compiled_for<Set, dot_all<T, Set::bytes>>;
  return table;
}();

}  // namespace

template <class T>
const TileKernels<T>& tile_kernels(int vector_bytes) {
  return with_instruction_set(
      vector_bytes, []<class Set>(Set) -> const TileKernels<T>& { return table_for<T, Set>; });
}

template const TileKernels<float>& tile_kernels(int);
template const TileKernels<double>& tile_kernels(int);

}  // namespace graft::runtime::gemm
