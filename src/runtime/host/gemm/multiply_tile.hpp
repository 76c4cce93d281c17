// The micro-kernel of a matrix product, generic over the multiply-add instruction.
#pragma once

#include <algorithm>

#include "runtime/host/gemm/tile.hpp"
#include "runtime/host/instruction_sets.hpp"

namespace graft::runtime::gemm {

/// Computes a tile of `Rows` by `Vectors` in registers. `Op::add(sums, a, b)` adds the products of
/// the element at `a` and the vector at `b`.
template <class T, int Bytes, class Op, int Rows, int Vectors>
GRAFT_ROUTINE void multiply_tile(const Tile<T>& tile) {
  using V = typename VectorOf<T, Bytes>::type;
  constexpr int lanes = Bytes / sizeof(T);
  const T* upper = tile.a;  // Two pointers and one stride reach six rows.
  const T* lower = Rows > 3 ? tile.a + 3 * tile.a_stride : tile.a;
  const T* b = tile.b;
  const char* ahead = tile.ahead;
  const std::int64_t a_stride = tile.a_stride;
  const std::int64_t b_stride = tile.b_stride;
  const std::int64_t panel_stride = tile.panel_stride;
  constexpr int per_panel = tile_vectors(Bytes);
  V sums[Rows][Vectors] = {};  // NOLINT(modernize-avoid-c-arrays): std::array drops its attributes
  const auto step = [&]() GRAFT_INLINED {
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 16
      for (int v = 0; v < Vectors; ++v)
        Op::add(sums[r][v], (r < 3 ? upper : lower) + r % 3 * a_stride,
                b + v / per_panel * panel_stride + v % per_panel * lanes);
    }
    ++upper;
    ++lower;
    b += b_stride;
  };
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 16
    for (int line = 0; line < Vectors * Bytes; line += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(tile.c + r * tile.c_stride) + line, 1);
  }
  const auto fetch = [&]() GRAFT_INLINED {
    __builtin_prefetch(ahead, 0, 2);
    ahead += tile.ahead_step;
  };
  // Only the large tiles of the common types are worth the code size of unrolling.
  constexpr bool unrolls = Bytes >= 32 && sizeof(T) == 4 && Rows * Vectors >= 4 * per_panel;
  std::int64_t left = tile.depth;
  for (; unrolls && left >= 4; left -= 4) {
    fetch();
    step();
    step();
    step();
    step();
  }
  for (; left > 0; --left) {
    if (left % 4 == 0) fetch();
    step();
  }

  T* const c = tile.c;
  const std::int64_t c_stride = tile.c_stride;
  const bool adds = tile.adds;
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 16
    for (int v = 0; v < Vectors; ++v) {
      auto* const to =
          reinterpret_cast<typename VectorOf<T, Bytes>::unaligned*>(c + r * c_stride) + v;
      *to = adds ? *to + sums[r][v] : sums[r][v];
    }
  }
}

template <class T, class Set>
GRAFT_ROUTINE void store_edge(const Tile<T>& tile, const T* sums, std::int64_t rows,
                              std::int64_t columns) {
  using V = typename VectorOf<T, Set::bytes>::type;
  constexpr std::int64_t lanes = Set::bytes / sizeof(T), width = lanes * tile_vectors(Set::bytes);
  T* const c = tile.c;
  const std::int64_t c_stride = tile.c_stride;
  const bool adds = tile.adds;
  for (std::int64_t j = 0; j < columns; j += lanes) {
    const auto words = static_cast<int>(std::min(lanes, columns - j) * sizeof(T) / 4);
    for (std::int64_t i = 0; i < rows; ++i) {
      V sum;
      load(sum, sums + i * width + j);
      if (adds) {
        typename Set::Words earlier;
        Set::load_first(earlier, c + i * c_stride + j, words);
        sum = V(earlier) + sum;
      }
      Set::store_first(c + i * c_stride + j, typename Set::Words(sum), words);
    }
  }
}

/// A table in which only `multiply_tile`, for each size, and `store_edge` are set.
template <class T, class Set, class Op>
inline constexpr TileKernels<T> tiles_for = []<int... I>(std::integer_sequence<int, I...>) {
  TileKernels<T> table{Set::bytes / sizeof(T), tile_vectors(Set::bytes)};
  ((table.kernels[I % tile_rows][I / tile_rows] =
        compiled_for<Set, multiply_tile<T, Set::bytes, Op, I % tile_rows + 1, I / tile_rows + 1>>),
   ...);
  table.one_row = compiled_for<
      Set, multiply_tile<T, Set::bytes, Op, 1, panels_for_one_row * tile_vectors(Set::bytes)>>;
  table.store_edge = compiled_for<Set, store_edge<T, Set>>;
  return table;
}(std::make_integer_sequence<int, tile_rows * tile_vectors(Set::bytes)>{});

}  // namespace graft::runtime::gemm
