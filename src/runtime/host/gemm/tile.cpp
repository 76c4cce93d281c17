// Built with -ffp-contract=fast, so that the sums of products are fused where the processor can.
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

/// `add_tap(sums, rows, tap)` adds one tap's products to the tile, which starts at `c`.
template <class T, int Bytes, int Vectors, class AddTap>
GRAFT_ROUTINE void sum_taps(const WindowTile<T>& tile, T* c, AddTap add_tap) {
  using V = typename VectorOf<T, Bytes>::unaligned;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  typename VectorOf<T, Bytes>::type sums[tile_rows][Vectors] = {};
  for (std::int64_t tap = 0; tap < tile.taps; ++tap)
    add_tap(sums, tile.pixels + tap * tile_rows, tap);
  const std::int64_t c_stride = tile.c_stride;
#pragma GCC unroll 6
  for (int r = 0; r < tile_rows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) reinterpret_cast<V*>(c + r * c_stride)[v] = sums[r][v];
  }
}

template <class T, int Bytes, int Vectors>
GRAFT_ROUTINE void convolve_tile(const WindowTile<T>& tile) {
  using V = typename VectorOf<T, Bytes>::unaligned;
  const T* b = tile.b;
  sum_taps<T, Bytes, Vectors>(tile, tile.c,
                              [&](auto& sums, const T* const* rows, std::int64_t) GRAFT_INLINED {
                                std::int64_t k = tile.first;
                                do {
#pragma GCC unroll 6
                                  for (int r = 0; r < tile_rows; ++r) {
                                    const T x = read<T>(rows[r] + k);
#pragma GCC unroll 4
                                    for (int v = 0; v < Vectors; ++v)
                                      sums[r][v] += reinterpret_cast<const V*>(b)[v] * x;
                                  }
                                  b += tile.b_stride;
                                } while (++k != tile.first + tile.channels);
                              });
}

template <class T, int Bytes, int Vectors>
GRAFT_ROUTINE void convolve_channels(const WindowTile<T>& tile, std::int64_t channel) {
  using V = typename VectorOf<T, Bytes>::unaligned;
  sum_taps<T, Bytes, Vectors>(
      tile, tile.c + channel,
      [&](auto& sums, const T* const* rows, std::int64_t tap) GRAFT_INLINED {
        const V* const weights = reinterpret_cast<const V*>(tile.b + tap * tile.b_stride + channel);
#pragma GCC unroll 6
        for (int r = 0; r < tile_rows; ++r) {
          const V* const x = reinterpret_cast<const V*>(rows[r] + tile.first + channel);
#pragma GCC unroll 4
          for (int v = 0; v < Vectors; ++v) sums[r][v] += weights[v] * x[v];
        }
      });
}

template <class T, int Bytes, int Vectors>
GRAFT_ROUTINE void convolve_each_channel(const WindowTile<T>& given) {
  constexpr std::int64_t lanes = Bytes / sizeof(T);
  const WindowTile<T> tile = given;  // The stores could change what a reference names.
  std::int64_t at = 0;
  for (; at + Vectors * lanes <= tile.channels; at += Vectors * lanes)
    convolve_channels<T, Bytes, Vectors>(tile, at);
  for (; at < tile.channels; at += lanes)
    convolve_channels<T, Bytes, 1>(tile, std::min(at, tile.channels - lanes));
}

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

/// to[i * to_stride + j] = from[i + j * from_stride], by squares as large as fit. The last in each
/// direction overlaps the one before.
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
constexpr TileKernels<T> table_for = []<int... V>(std::integer_sequence<int, V...>) {
  TileKernels<T> table = tiles_for<T, Set, MultiplyAdd>;
  table.convolve = {compiled_for<Set, convolve_tile<T, Set::bytes, V + 1>>...};
  table.convolve_depthwise = compiled_for<Set, convolve_each_channel<T, Set::bytes, sizeof...(V)>>;
  table.copy = compiled_for<Set, copy_matrix<T, Set::bytes>>;
  table.dot = compiled_for<Set, dot_all<T, Set::bytes>>;
  return table;
}(std::make_integer_sequence<int, tile_vectors(Set::bytes)>{});

}  // namespace

template <class T>
const TileKernels<T>& tile_kernels(int vector_bytes) {
  return with_instruction_set(
      vector_bytes, []<class Set>(Set) -> const TileKernels<T>& { return table_for<T, Set>; });
}

template const TileKernels<float>& tile_kernels(int);
template const TileKernels<double>& tile_kernels(int);

}  // namespace graft::runtime::gemm
