// The vector instructions of the host's routines. A routine is written once, in GCC's vector
// extensions, and compiled for each set:
//
//   template <class Set> GRAFT_ROUTINE void scale(float* x) { ... typename Set::Floats ... }
//   void (*function)(float*) = compiled_for<Avx2, scale<Avx2>>;
//
// A set provides the operations that those extensions cannot express, or that GCC would scalarise.
// Vectors are passed by reference, because a routine is not itself compiled for wide registers
// until it is inlined.
#pragma once

#include <cstdint>
#include <cstring>
#include <graft/shape/element_type.hpp>
#include <utility>

#define GRAFT_ROUTINE [[gnu::always_inline]] inline
#define GRAFT_INLINED __attribute__((always_inline))

namespace graft::runtime {

template <class T, int Bytes>
struct VectorOf {
  // NOLINTBEGIN(modernize-use-using): GCC drops the attributes from an alias
  typedef T type __attribute__((vector_size(Bytes)));
  typedef T unaligned __attribute__((vector_size(Bytes), aligned(1), may_alias));
  // NOLINTEND(modernize-use-using)
};

/// Reads an unaligned value. Weights are read in place from a file, and need not be aligned.
template <class T>
GRAFT_ROUTINE T read(const void* at) {
  T x;
  std::memcpy(&x, at, sizeof x);
  return x;
}
template <class V>
GRAFT_ROUTINE void load(V& to, const void* from) {
  to = *static_cast<const typename VectorOf<std::decay_t<decltype(to[0])>, sizeof(V)>::unaligned*>(
      from);
}
template <class V>
GRAFT_ROUTINE void store(void* to, const V& from) {
  *static_cast<typename VectorOf<std::decay_t<decltype(from[0])>, sizeof(V)>::unaligned*>(to) =
      from;
}

/// Copies from 1 to `Limit - 1` words, by two moves that may overlap.
template <int Limit>
GRAFT_ROUTINE void copy_few_words(void* to, const void* from, int count) {
  constexpr std::size_t half = Limit / 2 * 4;
  if constexpr (Limit > 2) {
    if (count < Limit / 2) return copy_few_words<Limit / 2>(to, from, count);
    const std::size_t last = std::size_t{4} * count - half;
    std::memcpy(static_cast<char*>(to) + last, static_cast<const char*>(from) + last, half);
  }
  std::memcpy(to, from, half);
}

/// Performs one round of a transpose. `a` receives the lanes of both vectors whose index has the
/// bit `Step` clear, and `b` receives the others.
template <int Step, class V>
GRAFT_ROUTINE void exchange_lanes(V& a, V& b) {
  constexpr int n = sizeof(V) / sizeof(a[0]);
  [&]<int... I>(std::integer_sequence<int, I...>) GRAFT_INLINED {
    const V low = __builtin_shufflevector(a, b, ((I & Step) != 0 ? n + I - Step : I)...);
    b = __builtin_shufflevector(a, b, ((I & Step) != 0 ? n + I : I + Step)...);
    a = low;
  }(std::make_integer_sequence<int, n>{});
}

/// Reduces all the lanes into lane 0, using `join`.
template <int Step, class V, class Join>
GRAFT_ROUTINE void fold_lanes(V& x, Join join) {
  V other = x;
  exchange_lanes<Step>(x, other);
  join(x, other);
  if constexpr (Step > 1) fold_lanes<Step / 2>(x, join);
}

/// Loads vector `v` of a row of f32, f16 or bf16, converted to f32.
template <class Set>
GRAFT_ROUTINE void load_floats(typename Set::Floats& to, const std::byte* row, ElementType type,
                               std::int64_t v) {
  if (type == ElementType::f32) return load(to, row + v * Set::bytes);
  typename Set::Halves halves;
  load(halves, row + v * sizeof halves);
  if (type == ElementType::f16) {
    Set::from_f16(to, halves);
  } else {
    Set::from_bf16(to, halves);
  }
}

/// The portable implementation of each operation. The sets below override some of them.
template <int Bytes>
struct VectorSet {
  static constexpr int bytes = Bytes, lanes = Bytes / 4;
  using Floats = typename VectorOf<float, Bytes>::type;
  using Ints = typename VectorOf<std::int32_t, Bytes>::type;
  using Words = typename VectorOf<std::uint32_t, Bytes>::type;
  using Halves = typename VectorOf<std::uint16_t, Bytes / 2>::type;

  GRAFT_ROUTINE static void broadcast(Words& to, const void* from) {
    to = Words{} + read<std::uint32_t>(from);
  }
  /// Loads only the first `count` words, and zeroes the rest. `count` is at least 1.
  GRAFT_ROUTINE static void load_first(Words& to, const void* from, int count) {
    if (count == lanes) return load(to, from);
    Words some{};
    copy_few_words<lanes>(&some, from, count);
    to = some;
  }
  GRAFT_ROUTINE static void store_first(void* to, const Words& from, int count) {
    if (count == lanes) return store(to, from);
    const Words all = from;
    copy_few_words<lanes>(to, &all, count);
  }
  /// Replaces word i with the old word `sources[i]`.
  GRAFT_ROUTINE static void permute(Words& words, const Words& sources) {
    const Words given = words;
    for (int i = 0; i < lanes; ++i) words[i] = given[sources[i]];
  }
  /// Computes the lane-wise maximum. The result is `b` where either lane is NaN.
  template <class V>
  GRAFT_ROUTINE static void max(V& to, const V& a, const V& b) {
    to = a > b ? a : b;
  }
  GRAFT_ROUTINE static void from_bf16(Floats& to, const Halves& from) {
    to = Floats(__builtin_convertvector(from, Words) << 16);
  }
  GRAFT_ROUTINE static void from_f16(Floats& to, const Halves& from) {
    const Words x = __builtin_convertvector(from, Words), magnitude = (x & 0x7fff) << 13;
    // Multiplying by 2^112 moves the exponent, and normalises a subnormal.
    const auto finite = Words(Floats(magnitude) * 0x1p112F);
    to = Floats((magnitude >= (0x7c00 << 13) ? magnitude | 0x7f800000 : finite) | (x >> 15 << 31));
  }
  /// Converts bit field `i` of each word to f32, after subtracting half of its range.
  template <int Bits>
  GRAFT_ROUTINE static void from_field(Floats& to, const Words& words, int i) {
    const Words offset = words ^ (Bits == 4 ? 0x88888888 : 0x80808080);
    to = __builtin_convertvector(Ints(offset << (32 - Bits * (i + 1))) >> (32 - Bits), Floats);
  }

  /// Treats each word as two i16, and adds their dot product in `a` and `b` to `sums`.
  GRAFT_ROUTINE static void add_pair_products(Words& sums, const Words& a, const Words& b) {
#if defined(__x86_64__)
    sums += Words(__builtin_ia32_pmaddwd128(typename VectorOf<short, Bytes>::type(a),
                                            typename VectorOf<short, Bytes>::type(b)));
#else
    sums +=
        Words((Ints(a << 16) >> 16) * (Ints(b << 16) >> 16) + (Ints(a) >> 16) * (Ints(b) >> 16));
#endif
  }
  /// Widens bytes 0 and 2 of each word to two i16 in `even`, and bytes 1 and 3 in `odd`.
  GRAFT_ROUTINE static void split_bytes(Words& even, Words& odd, const Words& words,
                                        bool is_signed) {
    using Signed = typename VectorOf<std::int16_t, Bytes>::type;
    using Unsigned = typename VectorOf<std::uint16_t, Bytes>::type;
    even = is_signed ? Words(Signed(Unsigned(words) << 8) >> 8) : words & 0x00ff00ff;
    odd = is_signed ? Words(Signed(words) >> 8) : Words(Unsigned(words) >> 8);
  }
  /// Treats each word as four bytes, and adds their dot product in `codes` and `signed_bytes` to
  /// `sums`. Each code must be below 16.
  GRAFT_ROUTINE static void add_code_products(Words& sums, const Words& codes,
                                              const Words& signed_bytes) {
    Words a_even, a_odd, b_even, b_odd;
    split_bytes(a_even, a_odd, codes, false);
    split_bytes(b_even, b_odd, signed_bytes, true);
    add_pair_products(sums, a_even, b_even);
    add_pair_products(sums, a_odd, b_odd);
  }
};

#define GRAFT_COMPILES_ROUTINES(...)                                                       \
  template <auto Routine, class Result, class... Arguments>                                \
  [[gnu::flatten __VA_OPT__(, ) __VA_ARGS__]] static Result call(Arguments... arguments) { \
    return Routine(arguments...);                                                          \
  }

struct Portable : VectorSet<16> {
  GRAFT_COMPILES_ROUTINES()
};

#if defined(__x86_64__)
// These are assembly because GCC 12's intrinsics cost extra moves, and give false warnings.
#define GRAFT_X86_OPERATIONS(features)                                                      \
  GRAFT_COMPILES_ROUTINES(gnu::target(features))                                            \
  [[gnu::target(features)]] static void broadcast(Words& to, const void* from) {            \
    to = Words{} + read<std::uint32_t>(from);                                               \
  }                                                                                         \
  [[gnu::target(features)]] static void permute(Words& words, const Words& sources) {       \
    asm("vpermd %1, %2, %0" : "=v"(words) : "v"(words), "v"(sources));                      \
  }                                                                                         \
  [[gnu::target(features)]] static void max(Floats& to, const Floats& a, const Floats& b) { \
    asm("vmaxps %2, %1, %0" : "=v"(to) : "v"(a), "v"(b));                                   \
  }                                                                                         \
  [[gnu::target(features)]] static void max(Ints& to, const Ints& a, const Ints& b) {       \
    asm("vpmaxsd %2, %1, %0" : "=v"(to) : "v"(a), "v"(b));                                  \
  }                                                                                         \
  [[gnu::target(features)]] static void from_bf16(Floats& to, const Halves& from) {         \
    Words wide;                                                                             \
    asm("vpmovzxwd %1, %0" : "=v"(wide) : "v"(from));                                       \
    to = Floats(wide << 16);                                                                \
  }                                                                                         \
  [[gnu::target(features)]] static void from_f16(Floats& to, const Halves& from) {          \
    asm("vcvtph2ps %1, %0" : "=v"(to) : "v"(from));                                         \
  }                                                                                         \
  [[gnu::target(features)]] static void add_pair_products(Words& sums, const Words& a,      \
                                                          const Words& b) {                 \
    Words products;                                                                         \
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"                                          \
        : "+v"(sums), "=&v"(products)                                                       \
        : "v"(a), "v"(b));                                                                  \
  }                                                                                         \
  /* The codes are too small for a pair of products to saturate. */                         \
  [[gnu::target(features)]] static void add_code_products(Words& sums, const Words& codes,  \
                                                          const Words& signed_bytes) {      \
    Words pairs;                                                                            \
    asm("vpmaddubsw %2, %1, %0" : "=v"(pairs) : "v"(codes), "v"(signed_bytes));             \
    add_pair_products(sums, pairs, Words{} + 0x00010001);                                   \
  }

struct Avx2 : VectorSet<32> {
  GRAFT_X86_OPERATIONS("avx2,fma,f16c")
};

struct Avx512 : VectorSet<64> {
  GRAFT_X86_OPERATIONS("avx512f,avx512bw,fma,f16c")

  using InMemory = VectorOf<std::uint32_t, bytes>::unaligned;
  [[gnu::target("avx512f")]] static void load_first(Words& to, const void* from, int count) {
    asm("vmovups %1, %0%{%2%}%{z%}"
        : "=v"(to)
        : "m"(*static_cast<const InMemory*>(from)),
          "Yk"(static_cast<std::uint16_t>((1 << count) - 1)));
  }
  [[gnu::target("avx512f")]] static void store_first(void* to, const Words& from, int count) {
    asm("vmovups %1, %0%{%2%}"
        : "+m"(*static_cast<InMemory*>(to))
        : "v"(from), "Yk"(static_cast<std::uint16_t>((1 << count) - 1)));
  }

  template <int Bits>
  [[gnu::target("avx512f")]] static void from_field(Floats& to, const Words& words, int i) {
    if constexpr (Bits == 4) {
      const Floats table{-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
      asm("vpermps %2, %1, %0" : "=v"(to) : "v"(words >> (4 * i)), "v"(table));
    } else {
      VectorSet::from_field<Bits>(to, words, i);
    }
  }
};

// With VNNI, `add_code_products` takes any unsigned bytes as codes.

struct Avx2Vnni : Avx2 {
  [[gnu::target("avx2")]] static void add_code_products(Words& sums, const Words& codes,
                                                        const Words& signed_bytes) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(codes), "x"(signed_bytes));
  }
};

struct Avx512Vnni : Avx512 {
  [[gnu::target("avx512f")]] static void add_code_products(Words& sums, const Words& codes,
                                                           const Words& signed_bytes) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(signed_bytes));
  }
};

struct Avx512Bf16 : Avx512 {
  /// Treats each word as two bf16, and adds their dot product to `sums`. Subnormals count as 0.
  [[gnu::target("avx512f")]] static void add_bf16_products(Floats& sums, const Words& a,
                                                           const Words& b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  }
};
#endif

template <class Set, auto Routine, class Result, class... Arguments>
constexpr auto entry_point(Result (*)(Arguments...)) {
  return &Set::template call<Routine, Result, Arguments...>;
}
/// A pointer to `Routine`, compiled for `Set`.
template <class Set, auto Routine>
inline constexpr auto compiled_for = entry_point<Set, Routine>(decltype(Routine){});

/// Returns `use(set)` for the widest set, up to `vector_bytes`, that this processor supports.
template <class Use>
decltype(auto) with_instruction_set([[maybe_unused]] int vector_bytes, Use use) {
#if defined(__x86_64__)
  if (vector_bytes >= 64 && __builtin_cpu_supports("avx512bw")) return use(Avx512{});
  if (vector_bytes >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return use(Avx2{});
#endif
  return use(Portable{});
}

/// As above, but with `has_vnni` it selects the VNNI set of that width.
template <class Use>
decltype(auto) with_instruction_set(int vector_bytes, [[maybe_unused]] bool has_vnni, Use use) {
#if defined(__x86_64__)
  if (has_vnni) return vector_bytes >= 64 ? use(Avx512Vnni{}) : use(Avx2Vnni{});
#endif
  return with_instruction_set(vector_bytes, use);
}

}  // namespace graft::runtime
