// Implements attention's vector kernels for each instruction set. Built with -ffp-contract=fast.
#include "runtime/host/attention/kernels.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "runtime/host/instruction_sets.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of a vector
namespace graft::runtime::attention {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

template <int Count, class Visit>
GRAFT_ROUTINE void unrolled(Visit visit) {
#pragma GCC unroll 16
  for (int i = 0; i < Count; ++i) visit(i);
}

/// Replaces `x` with `exp(x)`, for `x` that is at most 0 or is NaN. Subnormal results become 0.
template <class Set>
GRAFT_ROUTINE void exponentiate(typename Set::Floats& x) {
  using Floats = typename Set::Floats;
  // Adding this leaves a biased exponent in the low bits of the mantissa.
  constexpr float shift = 0x1.8p23F + 127;
  Set::max(x, Floats(Floats{} - 88.0F), x);
  const Floats shifted = x * 1.44269504F + shift, n = shifted - shift;
  const Floats r = x - n * 0.693359375F + n * 2.12194440e-4F;  // x - n ln 2
  Floats p = r * 0.0013820742F + 0.008368676F;
  p = ((p * r + 0.041668266F) * r + 0.16666521F) * r + 0.49999994F;
  x = ((p * r + 1.0F) * r + 1.0F) * Floats(typename Set::Words(shifted) << 23);
}

template <class Set>
GRAFT_ROUTINE void apply_mask(typename Set::Floats& scores, const typename Set::Floats& mask,
                              bool replaces) {
  using Ints = typename Set::Ints;
  if (replaces) scores = typename Set::Floats(Ints(scores) & ~(-(Ints(mask) & 0x7fffffff) >> 31));
  scores += mask;
}

template <class Set, class V>
GRAFT_ROUTINE auto greatest_lane(const V& lanes) {
  V x = lanes;
  fold_lanes<Set::lanes / 2>(x, [](V& a, const V& b) GRAFT_INLINED { Set::max(a, a, b); });
  return +x[0];
}

/// Calls `visit(v, floats)` for each vector of a row. The tail vector is padded with zeros.
template <class Set, ElementType Type, class Visit>
GRAFT_ROUTINE void for_vectors(const std::byte* row, std::int64_t length, Visit visit) {
  constexpr auto bytes = static_cast<std::int64_t>(size_of(Type));
  const std::int64_t whole = length / Set::lanes;
  typename Set::Floats x;
  for (std::int64_t v = 0; v < whole; ++v) {
    load_floats<Set>(x, row, Type, v);
    visit(v, x);
  }
  if (length % Set::lanes == 0) return;
  std::byte rest[Set::bytes] = {};
  std::memcpy(rest, row + whole * Set::lanes * bytes, length % Set::lanes * bytes);
  load_floats<Set>(x, rest, Type, 0);
  visit(whole, x);
}
template <class Set, class Visit>
GRAFT_ROUTINE void for_vectors(const Rows& rows, std::int64_t row, Visit visit) {
  using enum ElementType;
  const std::byte* const data = rows.data + row * rows.stride;
  if (rows.type == f32) return for_vectors<Set, f32>(data, rows.length, visit);
  if (rows.type == f16) {
    for_vectors<Set, f16>(data, rows.length, visit);
  } else {
    for_vectors<Set, bf16>(data, rows.length, visit);
  }
}

template <class Set>
GRAFT_ROUTINE void widen(float* to, std::int64_t pitch, const Rows& given, std::int64_t count) {
  const Rows rows = given;
  const std::int64_t written = (rows.length + Set::lanes - 1) / Set::lanes * Set::lanes;
  for (std::int64_t i = 0; i < count; ++i, to += pitch) {
    for_vectors<Set>(rows, i, [&](std::int64_t v, const auto& x) GRAFT_INLINED {
      store(to + v * Set::lanes, x);
    });
    for (std::int64_t j = written; j < pitch; j += Set::lanes)
      store(to + j, typename Set::Floats{});
  }
}

/// Compares magnitudes as integers, which orders them correctly and puts NaN above all others.
template <class Set>
GRAFT_ROUTINE float magnitude(const Rows& given, std::int64_t count) {
  using Ints = typename Set::Ints;
  const Rows rows = given;
  Ints peaks{};
  for (std::int64_t i = 0; i < count; ++i) {
    Ints of_row{};
    for_vectors<Set>(rows, i, [&](std::int64_t, const auto& x) GRAFT_INLINED {
      Set::max(of_row, of_row, Ints(Ints(x) & 0x7fffffff));
    });
    Set::max(peaks, peaks, of_row);
  }
  return std::bit_cast<float>(greatest_lane<Set>(peaks));
}

template <class Set>
GRAFT_ROUTINE float summarize(MaskSummary* blocks, const Rows& mask, std::int64_t count) {
  using Floats = typename Set::Floats;
  using Ints = typename Set::Ints;
  const Floats nothing = Floats{} - infinity;
  Floats by_row[query_vectors * Set::lanes];
  for (std::int64_t i = 0; i < count; ++i) by_row[i] = nothing;
  for (std::int64_t first = 0; first < mask.length; first += key_block) {
    const std::int64_t end = std::min(first + key_block, mask.length);
    Floats greatest = nothing;
    Ints peaks{};
    for (std::int64_t i = 0; i < count; ++i) {
      const std::byte* const row = mask.data + i * mask.stride;
      Floats x, here = nothing;
      for (std::int64_t j = first; j < end; j += Set::lanes) {
        if (j + Set::lanes <= end) {
          load(x, row + 4 * j);
        } else if (end >= Set::lanes) {
          // Overlapping the previous block is safe: it can only cause fewer blocks to be skipped.
          load(x, row + 4 * (end - Set::lanes));
        } else {
          x = Floats{} + read<float>(row + 4 * j);
          std::memcpy(&x, row + 4 * j, 4 * (end - j));
        }
        Set::max(here, here, x);
        Set::max(peaks, peaks, Ints(Ints(x) & 0x7fffffff));
      }
      Set::max(by_row[i], by_row[i], here);
      Set::max(greatest, greatest, here);
    }
    *blocks++ = {greatest_lane<Set>(greatest), std::bit_cast<float>(greatest_lane<Set>(peaks))};
  }
  float least = infinity;
  for (std::int64_t i = 0; i < count; ++i) least = std::min(least, greatest_lane<Set>(by_row[i]));
  return least;
}

// Kernels with a query in each lane. The softmax needs no horizontal sum, and the keys and values
// need no packing.

template <class Set>
constexpr std::int64_t pitch_of = query_vectors * Set::lanes;
template <class Set>
constexpr int tile_rows_of = Set::bytes >= 64 ? 8 : 4;

/// Computes row i as the sum over k of `a[i * down + k * across] * b[k]`, where `b[k]` is a row of
/// lanes. Calls `finish(i, v, sums)` for each vector v of each row.
template <class Set, int Vectors, class Finish>
GRAFT_ROUTINE void multiply(const float* a, std::int64_t down, std::int64_t across, const float* b,
                            std::int64_t depth, Finish finish) {
  using Floats = typename Set::Floats;
  const auto for_tile = [](auto visit) GRAFT_INLINED {
    unrolled<tile_rows_of<Set>>(
        [&](int i) GRAFT_INLINED { unrolled<Vectors>([&](int v) GRAFT_INLINED { visit(i, v); }); });
  };
  Floats sums[tile_rows_of<Set>][Vectors] = {};
  do {
    for_tile([&](int i, int v) GRAFT_INLINED {
      Floats x;
      load(x, b + v * Set::lanes);
      sums[i][v] += x * read<float>(a + i * down);
    });
    a += across;
    b += pitch_of<Set>;
  } while (--depth != 0);
  for_tile([&](int i, int v) GRAFT_INLINED { finish(i, v, sums[i][v]); });
}

GRAFT_ROUTINE void prefetch_rows(const Rows& rows, std::int64_t first, std::int64_t end) {
  const std::int64_t bytes = rows.length * (rows.type == ElementType::f32 ? 4 : 2);
  for (std::int64_t i = first; i < end; ++i) {
    for (std::int64_t j = 0; j < bytes; j += 64)
      __builtin_prefetch(rows.data + i * rows.stride + j, 0, 2);
  }
}

template <class Set, int Vectors>
GRAFT_ROUTINE void add_to_vectors(const QueryLanes q, const KeyBlock block, BlockMask mask,
                                  const NextBlock next) {
  using Floats = typename Set::Floats;
  constexpr std::int64_t pitch = pitch_of<Set>, rows = tile_rows_of<Set>;
  Floats maxima[Vectors], factors[Vectors], totals[Vectors] = {};
  unrolled<Vectors>([&](int v) GRAFT_INLINED {
    load(maxima[v], q.maxima + v * Set::lanes);
    factors[v] = maxima[v];
  });
  for (std::int64_t t = 0; t < block.count; t += rows) {
    prefetch_rows(next.keys, t, std::min(t + rows, next.count));
    float* const scores = q.scores + t * pitch;
    multiply<Set, Vectors>(block.keys + t * block.key_stride, block.key_stride, 1, q.queries,
                           block.depth, [&](int i, int v, const Floats& x) GRAFT_INLINED {
                             store(scores + i * pitch + v * Set::lanes, x);
                           });
    // The maxima need no multiply unit, so the processor can overlap them with the next product.
    for (std::int64_t i = 0; i < std::min(rows, block.count - t); ++i) {
      unrolled<Vectors>([&](int v) GRAFT_INLINED {
        Floats x, bias;
        load(x, scores + i * pitch + v * Set::lanes);
        if (mask.data != nullptr) {
          if (mask.is_by_key) {
            typename Set::Words same;
            Set::broadcast(same, mask.data + t + i);
            bias = Floats(same);
          } else {
            load(bias, mask.data + (t + i) * pitch + v * Set::lanes);
          }
          apply_mask<Set>(x, bias, block.mask_replaces);
          store(scores + i * pitch + v * Set::lanes, x);
        }
        Set::max(maxima[v], x, maxima[v]);
      });
    }
  }
  for (std::int64_t t = 0; t < block.count; ++t) {
    if (t < next.count) prefetch_rows(next.values, t, t + 1);
    unrolled<Vectors>([&](int v) GRAFT_INLINED {
      Floats x;
      load(x, q.scores + t * pitch + v * Set::lanes);
      x -= maxima[v];
      exponentiate<Set>(x);
      totals[v] += x;
      store(q.scores + t * pitch + v * Set::lanes, x);
    });
  }
  unrolled<Vectors>([&](int v) GRAFT_INLINED {
    Floats earlier;
    factors[v] -= maxima[v];
    exponentiate<Set>(factors[v]);
    load(earlier, q.totals + v * Set::lanes);
    store(q.totals + v * Set::lanes, Floats(earlier * factors[v] + totals[v]));
    store(q.maxima + v * Set::lanes, maxima[v]);
  });
  for (std::int64_t d = 0; d < block.width; d += rows) {
    multiply<Set, Vectors>(block.values + d, 1, block.value_stride, q.scores, block.count,
                           [&](int i, int v, const Floats& x) GRAFT_INLINED {
                             float* const place = q.sums + (d + i) * pitch + v * Set::lanes;
                             Floats earlier;
                             load(earlier, place);
                             store(place, Floats(x + earlier * factors[v]));
                           });
  }
}

template <class Set>
GRAFT_ROUTINE void add_to_lanes(const QueryLanes& q, const KeyBlock& block, BlockMask mask,
                                const NextBlock& next) {
  if (q.vectors == 1) return add_to_vectors<Set, 1>(q, block, mask, next);
  if (q.vectors == 2) return add_to_vectors<Set, 2>(q, block, mask, next);
  add_to_vectors<Set, 3>(q, block, mask, next);
}

template <class Set>
GRAFT_ROUTINE void normalize(const QueryLanes& q, std::int64_t width) {
  for (int v = 0; v < q.vectors; ++v) {
    typename Set::Floats factor, x;
    load(factor, q.totals + v * Set::lanes);
    factor = 1.0F / factor;
    float* place = q.sums + v * Set::lanes;
    for (std::int64_t d = 0; d < width; ++d, place += pitch_of<Set>) {
      load(x, place);
      x *= factor;
      store(place, x);
    }
  }
}

// Kernels for a single query, which are vectorised along the depth.

/// Sums the lanes of each row, and leaves the sum of row i in lane i of `rows[0]`.
template <int Step, class V>
GRAFT_ROUTINE void sum_each(V* rows) {
  unrolled<Step>([&](int r) GRAFT_INLINED {
    exchange_lanes<Step>(rows[r], rows[r + Step]);
    rows[r] += rows[r + Step];
  });
  if constexpr (Step > 1) sum_each<Step / 2>(rows);
}

GRAFT_ROUTINE void prefetch(const std::byte*& next, std::int64_t bytes) {
  for (const std::byte* const end = next + bytes; next < end; next += 64)
    __builtin_prefetch(next, 0, 2);
}

template <class Set, int Vectors>
GRAFT_ROUTINE void add_values(float* sums, float factor, const float* weights, const float* values,
                              const KeyBlock& block, const std::byte*& ahead, std::int64_t step) {
  typename Set::Floats totals[Vectors] = {}, x;
  for (std::int64_t t = 0; t < block.count; ++t, values += block.value_stride) {
    prefetch(ahead, step);
    unrolled<Vectors>([&](int v) GRAFT_INLINED {
      load(x, values + v * Set::lanes);
      totals[v] += x * weights[t];
    });
  }
  unrolled<Vectors>([&](int v) GRAFT_INLINED {
    load(x, sums + v * Set::lanes);
    totals[v] += x * factor;
    store(sums + v * Set::lanes, totals[v]);
  });
}

template <class Set>
GRAFT_ROUTINE void add_to_single(const SingleQuery& given, const KeyBlock& keys) {
  using Floats = typename Set::Floats;
  SingleQuery q = given;
  const KeyBlock block = keys;
  float scores[key_block];
  Floats x;
  for (std::int64_t t = 0; t < block.count; t += Set::lanes) {
    prefetch(q.keys_ahead, Set::lanes * q.ahead_bytes);
    Floats dots[Set::lanes] = {};
    for (std::int64_t d = 0; d < block.depth; d += Set::lanes) {
      Floats query;
      load(query, q.query + d);
      unrolled<Set::lanes>([&](int i) GRAFT_INLINED {
        load(x, block.keys + (t + i) * block.key_stride + d);
        dots[i] += x * query;
      });
    }
    sum_each<Set::lanes / 2>(dots);
    if (q.mask != nullptr) {
      load(x, q.mask + t);
      apply_mask<Set>(dots[0], x, block.mask_replaces);
    }
    store(scores + t, dots[0]);
  }
  for (std::int64_t t = block.count; t % Set::lanes != 0; ++t) scores[t] = -infinity;

  Floats maxima = Floats{} + q.state[0], totals{};
  for (std::int64_t t = 0; t < block.count; t += Set::lanes) {
    load(x, scores + t);
    Set::max(maxima, x, maxima);
  }
  const float maximum = greatest_lane<Set>(maxima);
  for (std::int64_t t = 0; t < block.count; t += Set::lanes) {
    load(x, scores + t);
    x -= maximum;
    exponentiate<Set>(x);
    store(scores + t, x);
    totals += x;
  }
  fold_lanes<Set::lanes / 2>(totals, [](Floats& a, const Floats& b) GRAFT_INLINED { a += b; });
  x = Floats{} + (q.state[0] - maximum);
  exponentiate<Set>(x);
  const float factor = x[0];
  q.state[0] = maximum;
  q.state[1] = q.state[1] * factor + totals[0];

  for (std::int64_t d = 0; d < block.width;) {
    const bool is_wide = d + 4 * Set::lanes <= block.width;
    float* const sums = q.state + padding + d;
    const std::int64_t step = d == 0 ? q.ahead_bytes : 0;
    if (is_wide) {
      add_values<Set, 4>(sums, factor, scores, block.values + d, block, q.values_ahead, step);
    } else {
      add_values<Set, 1>(sums, factor, scores, block.values + d, block, q.values_ahead, step);
    }
    d += is_wide ? 4 * Set::lanes : Set::lanes;
  }
}

template <class Set>
constexpr Kernels table{Set::lanes,
                        compiled_for<Set, widen<Set>>,
                        compiled_for<Set, magnitude<Set>>,
                        compiled_for<Set, summarize<Set>>,
                        compiled_for<Set, add_to_lanes<Set>>,
                        compiled_for<Set, normalize<Set>>,
                        compiled_for<Set, add_to_single<Set>>};

}  // namespace

const Kernels& kernels_for(int vector_bytes) {
  return with_instruction_set(vector_bytes,
                              []<class Set>(Set) -> const Kernels& { return table<Set>; });
}

}  // namespace graft::runtime::attention
// NOLINTEND(modernize-avoid-c-arrays)
