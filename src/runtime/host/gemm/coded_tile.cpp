// Implements the micro-kernels for narrow weights. Built with -ffp-contract=fast.
#include "runtime/host/gemm/coded_tile.hpp"

#include <bit>

#include "runtime/host/instruction_sets.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of a vector
namespace graft::runtime::gemm {
namespace {

/// In bytes. It is far enough ahead for memory to keep up with a single-row product.
constexpr std::int64_t prefetch_distance = 4096;

template <class Set>
constexpr int vectors_of = tile_vectors(Set::bytes);

GRAFT_ROUTINE void prefetch(const std::byte* row, int bytes) {
#pragma GCC unroll 4
  for (int line = 0; line < bytes; line += 64) __builtin_prefetch(row + prefetch_distance + line);
}

/// Calls `visit(row, vector)` for each register of a tile.
template <int Rows, int Vectors, class Visit>
GRAFT_ROUTINE void for_tile(Visit visit) {
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) visit(r, v);
  }
}

template <class Set, ElementType Type, int Rows>
GRAFT_ROUTINE void multiply_halves(const CodedTile& given) {
  constexpr int vectors = vectors_of<Set>, row_bytes = vectors * Set::bytes / 2;
  const CodedTile tile = given;
  typename Set::Floats sums[Rows][vectors] = {};
  for (std::int64_t k = 0, depth = tile.layout->blocks; k < depth; ++k) {
    prefetch(tile.panel + k * row_bytes, row_bytes);
    for_tile<Rows, vectors>([&](int r, int v) GRAFT_INLINED {
      typename Set::Floats weights;
      load_floats<Set>(weights, tile.panel + k * row_bytes, Type, v);
      sums[r][v] += weights * read<float>(tile.a + r * tile.a_stride + 4 * k);
    });
  }
  for_tile<Rows, vectors>([&](int r, int v) GRAFT_INLINED {
    store(tile.c + r * tile.c_stride + v * Set::lanes, sums[r][v]);
  });
}

template <class Set, ElementType Type>
GRAFT_ROUTINE void widen_halves(float* to, const std::byte* panel, const CodedLayout& /*layout*/,
                                Span depths) {
  constexpr int vectors = vectors_of<Set>, row_bytes = vectors * Set::bytes / 2;
  for (std::int64_t k = depths.first; k < depths.end(); ++k, to += vectors * Set::lanes) {
    prefetch(panel + k * row_bytes, row_bytes);
    for_tile<1, vectors>([&](int, int v) GRAFT_INLINED {
      typename Set::Floats weights;
      load_floats<Set>(weights, panel + k * row_bytes, Type, v);
      store(to + v * Set::lanes, weights);
    });
  }
}

/// Calls `use(i, v, codes)` for code i of each vector v in a row of words. `codes` is f32, with the
/// zero point subtracted.
template <class Set, int Bits, bool HasZeroPoints, class Use>
GRAFT_ROUTINE void for_codes(const std::byte* row, const typename Set::Floats* zero_points,
                             Use use) {
  prefetch(row, vectors_of<Set> * Set::bytes);
#pragma GCC unroll 8
  for (int i = 0; i < 32 / Bits; ++i) {
    for_tile<1, vectors_of<Set>>([&](int, int v) GRAFT_INLINED {
      typename Set::Words words;
      typename Set::Floats codes;
      load(words, row + v * Set::bytes);
      Set::template from_field<Bits>(codes, words, i);
      if constexpr (HasZeroPoints) codes -= zero_points[v];
      use(i, v, codes);
    });
  }
}

template <class Set>
GRAFT_ROUTINE void load_zero_points(typename Set::Floats* to, const std::byte* block,
                                    const CodedLayout& layout) {
  for_tile<1, vectors_of<Set>>([&](int, int v) GRAFT_INLINED {
    load_floats<Set>(to[v], block + layout.zero_points_at, *layout.coding.zero_type, v);
  });
}

/// Multiplies by integer codes. The scale is applied once, to each block's sum.
template <class Set, int Bits, bool HasZeroPoints, int Rows>
GRAFT_ROUTINE void multiply_codes(const CodedTile& given) {
  using Floats = typename Set::Floats;
  constexpr int vectors = vectors_of<Set>, row_bytes = vectors * Set::bytes;
  // A single row needs two accumulator chains to hide the latency of a multiply-add.
  constexpr int chains = Rows == 1 ? 2 : 1;
  const CodedTile tile = given;
  const CodedLayout layout = *tile.layout;
  Floats totals[Rows][vectors] = {}, zero_points[vectors] = {};
  const std::byte* a = tile.a;
  for (std::int64_t b = 0; b < layout.blocks; ++b) {
    const std::byte* const block = tile.panel + b * layout.block_bytes;
    prefetch(block, row_bytes);
    if constexpr (HasZeroPoints) load_zero_points<Set>(zero_points, block, layout);
    Floats sums[chains][Rows][vectors] = {};
    for (std::int64_t at = layout.codes_at; at < layout.block_bytes; at += row_bytes) {
      for_codes<Set, Bits, HasZeroPoints>(
          block + at, zero_points, [&](int i, int v, const Floats& codes) GRAFT_INLINED {
            for_tile<Rows, 1>([&](int r, int) GRAFT_INLINED {
              sums[i % chains][r][v] += codes * read<float>(a + r * tile.a_stride + 4 * i);
            });
          });
      a += 4 * (32 / Bits);
    }
    for_tile<Rows, vectors>([&](int r, int v) GRAFT_INLINED {
      Floats scales;
      load_floats<Set>(scales, block, layout.coding.scale_type, v);
      if constexpr (chains == 2) sums[0][r][v] += sums[1][r][v];
      totals[r][v] += sums[0][r][v] * scales;
    });
  }
  for_tile<Rows, vectors>([&](int r, int v) GRAFT_INLINED {
    store(tile.c + r * tile.c_stride + v * Set::lanes, totals[r][v]);
  });
}

template <class Set, int Bits, bool HasZeroPoints>
GRAFT_ROUTINE void widen_codes(float* to, const std::byte* panel, const CodedLayout& given,
                               Span depths) {
  using Floats = typename Set::Floats;
  constexpr int vectors = vectors_of<Set>, width = vectors * Set::lanes, per_word = 32 / Bits;
  const CodedLayout layout = given;
  for (std::int64_t k = depths.first; k < depths.end();) {
    const std::int64_t start = k / layout.coding.block * layout.coding.block;
    const std::byte* const block = panel + k / layout.coding.block * layout.block_bytes;
    Floats scales[vectors], zero_points[vectors] = {};
    if constexpr (HasZeroPoints) load_zero_points<Set>(zero_points, block, layout);
    for_tile<1, vectors>([&](int, int v) GRAFT_INLINED {
      load_floats<Set>(scales[v], block, layout.coding.scale_type, v);
    });
    for (; k < std::min(start + layout.coding.block, depths.end()); k += per_word) {
      for_codes<Set, Bits, HasZeroPoints>(
          block + layout.codes_at + (k - start) / per_word * 4 * width, zero_points,
          [&](int i, int v, const Floats& codes)
              GRAFT_INLINED { store(to + i * width + v * Set::lanes, Floats(codes * scales[v])); });
      to += per_word * width;
    }
  }
}

/// Quantises a row to blocks of i8. A block with an infinity or a NaN gets such a scale, which
/// propagates it.
template <class Set>
GRAFT_ROUTINE void round_row(std::byte* to, const float* row, const CodedLayout& layout) {
  using Ints = typename Set::Ints;
  using Floats = typename Set::Floats;
  const std::int64_t length = layout.coding.block, blocks = layout.blocks;
  for (std::int64_t b = 0; b < blocks; ++b, row += length, to += sizeof(RoundedBlock) + length) {
    Ints peaks{}, sums{};
    for (std::int64_t k = 0; k < length; k += Set::lanes) {
      Ints bits;
      load(bits, row + k);
      Set::max(peaks, peaks, Ints(bits & 0x7fffffff));
    }
    fold_lanes<Set::lanes / 2>(peaks,
                               [](Ints& x, const Ints& y) GRAFT_INLINED { Set::max(x, x, y); });
    // Clamp to the least normal number, whose reciprocal is finite.
    const float scale = std::max(std::bit_cast<float>(std::int32_t{peaks[0]}) / 127, 0x1p-126F);
    for (std::int64_t k = 0; k < length; k += Set::lanes) {
      // Adding this rounds to an integer, in the low bits of the mantissa.
      constexpr float shift = 0x1.8p23F;
      Floats x;
      load(x, row + k);
      const Ints rounded = Ints(typename Set::Words(x * (1 / scale) + shift) << 24) >> 24;
      sums += rounded;
      store(to + sizeof(RoundedBlock) + k,
            __builtin_convertvector(rounded, typename VectorOf<std::int8_t, Set::lanes>::type));
    }
    fold_lanes<Set::lanes / 2>(sums, [](Ints& x, const Ints& y) GRAFT_INLINED { x += y; });
    const RoundedBlock header{scale, sums[0]};
    std::memcpy(to, &header, sizeof header);
  }
}

template <class Set, bool HasZeroPoints, int Rows>
GRAFT_ROUTINE void multiply_rounded(const CodedTile& given) {
  using Floats = typename Set::Floats;
  using Words = typename Set::Words;
  constexpr int vectors = vectors_of<Set>, row_bytes = vectors * Set::bytes;
  const CodedTile tile = given;
  const CodedLayout layout = *tile.layout;
  const auto totals = [&](int r, int v)
                          GRAFT_INLINED { return tile.c + r * tile.c_stride + v * Set::lanes; };
  for_tile<Rows, vectors>([&](int r, int v) GRAFT_INLINED { store(totals(r, v), Floats{}); });
  const std::byte* a = tile.a;
  for (std::int64_t b = 0; b < layout.blocks; ++b) {
    const std::byte* const block = tile.panel + b * layout.block_bytes;
    const auto header = [&, start = a](int r)
                            GRAFT_INLINED { return read<RoundedBlock>(start + r * tile.a_stride); };
    a += sizeof(RoundedBlock);
    if constexpr (Rows == 1) prefetch(block, row_bytes);
    Words sums[Rows][vectors] = {};
    std::int64_t at = layout.codes_at;
    do {
      prefetch(block + at, Rows == 1 ? row_bytes : 0);
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half, a += 4) {
        for_tile<Rows, vectors>([&](int r, int v) GRAFT_INLINED {
          Words words, left;
          load(words, block + at + v * Set::bytes);
          Set::broadcast(left, a + r * tile.a_stride);
          Set::add_code_products(sums[r][v], words >> (4 * half) & 0x0f0f0f0f, left);
        });
      }
    } while ((at += row_bytes) < layout.block_bytes);

    Floats scales[vectors], zero_points[vectors] = {};
    if constexpr (HasZeroPoints) load_zero_points<Set>(zero_points, block, layout);
    for_tile<1, vectors>([&](int, int v) GRAFT_INLINED {
      load_floats<Set>(scales[v], block, layout.coding.scale_type, v);
    });
    for_tile<Rows, vectors>([&](int r, int v) GRAFT_INLINED {
      Floats total,
          sum = __builtin_convertvector(typename Set::Ints(sums[r][v]) - 8 * header(r).sum, Floats);
      if constexpr (HasZeroPoints) sum -= zero_points[v] * static_cast<float>(header(r).sum);
      load(total, totals(r, v));
      store(totals(r, v), Floats(total + sum * header(r).scale * scales[v]));
    });
  }
}

constexpr auto each_row_count = std::make_integer_sequence<int, CodedKernels::most_rows>{};

template <class Set, ElementType Type>
constexpr CodedKernels for_halves = []<int... R>(std::integer_sequence<int, R...>) {
  return CodedKernels{{compiled_for<Set, multiply_halves<Set, Type, R + 1>>...},
                      compiled_for<Set, widen_halves<Set, Type>>};
}(each_row_count);

template <class Set, int Bits, bool HasZeroPoints>
constexpr CodedKernels for_integers = []<int... R>(std::integer_sequence<int, R...>) {
  // More rows would not fit the registers.
  return CodedKernels{{compiled_for<Set, multiply_codes<Set, Bits, HasZeroPoints, R + 1>>...},
                      compiled_for<Set, widen_codes<Set, Bits, HasZeroPoints>>};
}(std::make_integer_sequence<int, 2>{});

template <class Set, bool HasZeroPoints>
constexpr CodedKernels for_rounded = []<int... R>(std::integer_sequence<int, R...>) {
  return CodedKernels{{compiled_for<Set, multiply_rounded<Set, HasZeroPoints, R + 1>>...},
                      nullptr,
                      compiled_for<Set, round_row<Set>>};
}(each_row_count);

}  // namespace

const CodedKernels& coded_kernels(const WeightCoding& coding, int vector_bytes, bool has_vnni) {
  const bool has_zero_points = coding.zero_type.has_value();
  if (coding.rounds_lhs) {
    return with_instruction_set(vector_bytes, has_vnni, [&]<class Set>(Set) -> const CodedKernels& {
      return has_zero_points ? for_rounded<Set, true> : for_rounded<Set, false>;
    });
  }
  return with_instruction_set(vector_bytes, [&]<class Set>(Set) -> const CodedKernels& {
    if (coding.type == ElementType::f16) return for_halves<Set, ElementType::f16>;
    if (coding.type == ElementType::bf16) return for_halves<Set, ElementType::bf16>;
    if (coding.bits == 4)
      return has_zero_points ? for_integers<Set, 4, true> : for_integers<Set, 4, false>;
    return has_zero_points ? for_integers<Set, 8, true> : for_integers<Set, 8, false>;
  });
}

}  // namespace graft::runtime::gemm
// NOLINTEND(modernize-avoid-c-arrays)
