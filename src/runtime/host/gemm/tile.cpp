// Built with -ffp-contract=fast, so that the sums of products are fused where the processor can.
#include "runtime/host/gemm/tile.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace graft::runtime::gemm {
namespace {

template <class T, int Bytes>
struct VectorOf {
  typedef T type  // NOLINT(modernize-use-using): GCC drops the attributes from an alias
      __attribute__((vector_size(Bytes), aligned(1), may_alias));
  typedef T aligned_type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using)
};

/// Weights are read where a file has them, which need not be aligned.
template <class T>
[[gnu::always_inline]] inline T read(const T* at) {
  T x;
  std::memcpy(&x, at, sizeof x);
  return x;
}

template <class T, int Bytes, int Rows, int Vectors>
[[gnu::always_inline]] inline void multiply_tile(const Tile<T>& tile) {
  using V = typename VectorOf<T, Bytes>::type;
  const T* upper = tile.a;  // Two pointers and one stride reach six rows.
  const T* lower = Rows > 3 ? tile.a + 3 * tile.a_stride : tile.a;
  const T* b = tile.b;
  const char* ahead = tile.ahead;
  const std::int64_t a_stride = tile.a_stride;
  const std::int64_t b_stride = tile.b_stride;
  V sums[Rows][Vectors] = {};  // NOLINT(modernize-avoid-c-arrays): std::array drops them too
  const auto step = [&]() __attribute__((always_inline)) {
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
      const T x = read((r < 3 ? upper : lower) + r % 3 * a_stride);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] += reinterpret_cast<const V*>(b)[v] * x;
    }
    ++upper;
    ++lower;
    b += b_stride;
  };
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int line = 0; line < Vectors * Bytes; line += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(tile.c + r * tile.c_stride) + line, 1);
  }
  for (std::int64_t left = tile.depth / 4; left > 0; --left) {
    __builtin_prefetch(ahead, 0, 2);
    ahead += tile.ahead_step;
    step(), step(), step(), step();
  }
  for (std::int64_t left = tile.depth % 4; left > 0; --left) step();

  T* const c = tile.c;
  const std::int64_t c_stride = tile.c_stride;
  const bool adds = tile.adds;
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      V* const to = reinterpret_cast<V*>(c + r * c_stride) + v;
      *to = adds ? *to + sums[r][v] : sums[r][v];
    }
  }
}

/// `add_tap(sums, rows, tap)` adds one tap's products to the tile, which starts at `c`.
template <class T, int Bytes, int Vectors, class AddTap>
[[gnu::always_inline]] inline void sum_taps(const WindowTile<T>& tile, T* c, AddTap add_tap) {
  using V = typename VectorOf<T, Bytes>::type;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  typename VectorOf<T, Bytes>::aligned_type sums[tile_rows][Vectors] = {};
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
[[gnu::always_inline]] inline void convolve_tile(const WindowTile<T>& tile) {
  using V = typename VectorOf<T, Bytes>::type;
  const T* b = tile.b;
  sum_taps<T, Bytes, Vectors>(tile, tile.c,
                              [&](auto& sums, const T* const* rows, std::int64_t)
                                  __attribute__((always_inline)) {
                                    std::int64_t k = tile.first;
                                    do {
#pragma GCC unroll 6
                                      for (int r = 0; r < tile_rows; ++r) {
                                        const T x = read(rows[r] + k);
#pragma GCC unroll 4
                                        for (int v = 0; v < Vectors; ++v)
                                          sums[r][v] += reinterpret_cast<const V*>(b)[v] * x;
                                      }
                                      b += tile.b_stride;
                                    } while (++k != tile.first + tile.channels);
                                  });
}

template <class T, int Bytes, int Vectors>
[[gnu::always_inline]] inline void convolve_channels(const WindowTile<T>& tile,
                                                     std::int64_t channel) {
  using V = typename VectorOf<T, Bytes>::type;
  sum_taps<T, Bytes, Vectors>(
      tile, tile.c + channel,
      [&](auto& sums, const T* const* rows, std::int64_t tap) __attribute__((always_inline)) {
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
[[gnu::always_inline]] inline void convolve_each_channel(const WindowTile<T>& given) {
  constexpr std::int64_t lanes = Bytes / sizeof(T);
  const WindowTile<T> tile = given;  // The stores could change what a reference names.
  std::int64_t at = 0;
  for (; at + Vectors * lanes <= tile.channels; at += Vectors * lanes)
    convolve_channels<T, Bytes, Vectors>(tile, at);
  for (; at < tile.channels; at += lanes)
    convolve_channels<T, Bytes, 1>(tile, std::min(at, tile.channels - lanes));
}

template <class T, int Bytes, int Rows>
[[gnu::always_inline]] inline void dot_rows(T* to, std::int64_t to_stride, const T* rows,
                                            std::int64_t stride, const T* x, std::int64_t depth) {
  using V = typename VectorOf<T, Bytes>::type;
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
    for (std::int64_t k = whole; k < depth; ++k) sum += read(rows + r * stride + k) * read(x + k);
    to[r * to_stride] = sum;
  }
}

template <class T, int Bytes>
[[gnu::always_inline]] inline void dot_all(T* to, std::int64_t to_stride, const T* rows,
                                           std::int64_t stride, std::int64_t count, const T* x,
                                           std::int64_t depth) {
  std::int64_t i = 0;
  for (; i + 4 <= count; i += 4)
    dot_rows<T, Bytes, 4>(to + i * to_stride, to_stride, rows + i * stride, stride, x, depth);
  for (; i < count; ++i)
    dot_rows<T, Bytes, 1>(to + i * to_stride, to_stride, rows + i * stride, stride, x, depth);
}

/// Transposes a square of four by four.
template <class T>
[[gnu::always_inline]] inline void transpose_four(T* to, std::int64_t to_stride, const T* from,
                                                  std::int64_t from_stride) {
  using V = typename VectorOf<T, 4 * sizeof(T)>::type;
  const V r0 = *reinterpret_cast<const V*>(from);
  const V r1 = *reinterpret_cast<const V*>(from + from_stride);
  const V r2 = *reinterpret_cast<const V*>(from + 2 * from_stride);
  const V r3 = *reinterpret_cast<const V*>(from + 3 * from_stride);
  const V low01 = __builtin_shufflevector(r0, r1, 0, 4, 1, 5);
  const V low23 = __builtin_shufflevector(r2, r3, 0, 4, 1, 5);
  const V high01 = __builtin_shufflevector(r0, r1, 2, 6, 3, 7);
  const V high23 = __builtin_shufflevector(r2, r3, 2, 6, 3, 7);
  *reinterpret_cast<V*>(to) = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
  *reinterpret_cast<V*>(to + to_stride) = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
  *reinterpret_cast<V*>(to + 2 * to_stride) = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
  *reinterpret_cast<V*>(to + 3 * to_stride) = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
}

template <class T, int Bytes>
[[gnu::always_inline]] inline void copy_matrix(T* to, std::int64_t to_stride, const T* from,
                                               std::int64_t row_stride, std::int64_t column_stride,
                                               std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t lanes = Bytes / sizeof(T);
  std::int64_t rows_done = 0;
  std::int64_t columns_done = 0;
  if (column_stride == 1 && columns >= lanes) {
    for (std::int64_t i = 0; i < rows; ++i, to += to_stride, from += row_stride) {
      for (std::int64_t j = 0; j < columns - lanes; j += lanes)
        std::memcpy(to + j, from + j, Bytes);
      std::memcpy(to + columns - lanes, from + columns - lanes, Bytes);
    }
    return;
  }
  if (row_stride == 1) {
    rows_done = rows / 4 * 4;
    columns_done = columns / 4 * 4;
    for (std::int64_t j = 0; j < columns_done; j += 4) {
      for (std::int64_t i = 0; i < rows_done; i += 4)
        transpose_four(to + i * to_stride + j, to_stride, from + j * column_stride + i,
                       column_stride);
    }
  }
  for (std::int64_t i = columns_done == columns ? rows_done : 0; i < rows; ++i) {
    for (std::int64_t j = i < rows_done ? columns_done : 0; j < columns; ++j)
      std::memcpy(to + i * to_stride + j, from + i * row_stride + j * column_stride, sizeof(T));
  }
}

#define GRAFT_INSTRUCTION_SET(Name, bytes, attribute)                                            \
  struct Name {                                                                                  \
    static constexpr int vector_bytes = (bytes), vectors = tile_vectors(bytes);                  \
    template <class T, int Rows, int Vectors>                                                    \
    attribute static void multiply(const Tile<T>& tile) {                                        \
      multiply_tile<T, bytes, Rows, Vectors>(tile);                                              \
    }                                                                                            \
    template <class T, int Vectors>                                                              \
    attribute static void convolve(const WindowTile<T>& tile) {                                  \
      convolve_tile<T, bytes, Vectors>(tile);                                                    \
    }                                                                                            \
    template <class T>                                                                           \
    attribute static void depthwise(const WindowTile<T>& tile) {                                 \
      convolve_each_channel<T, bytes, vectors>(tile);                                            \
    }                                                                                            \
    template <class T>                                                                           \
    attribute static void copy(T* to, std::int64_t to_stride, const T* from, std::int64_t down,  \
                               std::int64_t across, std::int64_t rows, std::int64_t columns) {   \
      copy_matrix<T, bytes>(to, to_stride, from, down, across, rows, columns);                   \
    }                                                                                            \
    template <class T>                                                                           \
    attribute static void dot(T* to, std::int64_t to_stride, const T* rows, std::int64_t stride, \
                              std::int64_t count, const T* x, std::int64_t depth) {              \
      dot_all<T, bytes>(to, to_stride, rows, stride, count, x, depth);                           \
    }                                                                                            \
  }

GRAFT_INSTRUCTION_SET(Portable, 16, );
#if defined(__x86_64__)
GRAFT_INSTRUCTION_SET(Avx2, 32, __attribute__((target("avx2,fma"))));
GRAFT_INSTRUCTION_SET(Avx512, 64, __attribute__((target("avx512f,fma"))));
#endif

template <class T, class Set>
constexpr TileKernels<T> table_for = []<int... I>(std::integer_sequence<int, I...>) {
  TileKernels<T> table{
      Set::vector_bytes / sizeof(T), Set::vectors,        {}, {}, Set::template depthwise<T>,
      Set::template copy<T>,         Set::template dot<T>};
  ((table.kernels[I % tile_rows][I / tile_rows] =
        Set::template multiply<T, I % tile_rows + 1, I / tile_rows + 1>),
   ...);
  ((table.convolve[I / tile_rows] = Set::template convolve<T, I / tile_rows + 1>), ...);
  return table;
}(std::make_integer_sequence<int, tile_rows * Set::vectors>{});

}  // namespace

template <class T>
const TileKernels<T>& tile_kernels([[maybe_unused]] int vector_bytes) {
#if defined(__x86_64__)
  if (vector_bytes >= 64 && __builtin_cpu_supports("avx512f")) return table_for<T, Avx512>;
  if (vector_bytes >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return table_for<T, Avx2>;
#endif
  return table_for<T, Portable>;
}

template const TileKernels<float>& tile_kernels(int);
template const TileKernels<double>& tile_kernels(int);

}  // namespace graft::runtime::gemm
