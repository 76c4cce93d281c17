// Vectors and memory access for host kernels. This text is put before every kernel. It includes no
// large header, because parsing <immintrin.h> and <cmath> takes longer than compiling most kernels.
// It uses GCC's vector extensions, and x86 instructions where they are available and matter.

#define GRAFT_INLINE [[gnu::always_inline]] static inline
// Forces small lambdas inline. The time that GCC spends on inlining decisions is quadratic in the
// number of calls.
#define GRAFT_FORCED __attribute__((always_inline))

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
struct f16;   // Held as u16.
struct bf16;  // Held as u16.

#if defined(__AVX512F__)
inline constexpr int register_bytes = 64;
#elif defined(__AVX__)
inline constexpr int register_bytes = 32;
#else
inline constexpr int register_bytes = 16;
#endif

template <class A, class B>
inline constexpr bool same = false;
template <class A>
inline constexpr bool same<A, A> = true;

template <class T, int N>
struct Vector {
  typedef T type __attribute__((vector_size(N * sizeof(T))));
};
template <class T>
struct Vector<T, 1> {
  using type = T;
};
template <int N>
  requires(N > 1)
struct Vector<bool, N> : Vector<i32, N> {};  // A bool lane is 0 or -1.
/// N lanes of T; one lane is a plain T.
template <class T, int N>
using vec = typename Vector<T, N>::type;

template <class T>
T by_value(T);
template <class V>
concept is_vector = requires(V v) { v[0]; };
template <class V>
struct Shape {
  using element = V;
  static constexpr int lanes = 1;
};
template <is_vector V>
struct Shape<V> {
  using element = decltype(by_value(V{}[0]));
  static constexpr int lanes = sizeof(V) / sizeof(element);
};
template <class V>
using element_of = typename Shape<V>::element;
template <class V>
inline constexpr int lanes_of = Shape<V>::lanes;
template <class T, class V>
using like = vec<T, lanes_of<V>>;
template <class V>
inline constexpr bool is_float = same<element_of<V>, f32> || same<element_of<V>, f64>;
template <class T>
inline constexpr bool is_signed = T(-1) < T(0);

template <int... I>
struct Sequence {};
#if __has_builtin(__make_integer_seq)
template <class, int... I>
struct SequenceOf {
  using type = Sequence<I...>;
};
template <int N>
using UpTo = typename __make_integer_seq<SequenceOf, int, N>::type;
#else
template <int N>
using UpTo = Sequence<__integer_pack(N)...>;
#endif
#define GRAFT_FOR_LANES [&]<int... I>(Sequence<I...>) GRAFT_FORCED

template <class To, class From>
GRAFT_INLINE To as_bits(From x) {
  return __builtin_bit_cast(To, x);
}

/// Whether `V` is as wide as an AVX or AVX-512 register.
template <class V>
inline constexpr bool is_register = sizeof(V) >= 32 && sizeof(V) <= register_bytes;

/// Converts each lane as C does.
template <class T, class V>
GRAFT_INLINE auto convert(V x) {
  using From = element_of<V>;
  if constexpr (!is_vector<V>) {
    return static_cast<T>(x);
#if defined(__AVX2__)
  } else if constexpr (sizeof(From) == 1 && sizeof(T) >= 4 && is_register<like<i32, V>>) {
    // GCC 12 would widen the bytes one by one.
    vec<u64, 2> bytes{};
    __builtin_memcpy(&bytes, &x, sizeof x);
    like<i32, V> wide;
    if constexpr (is_signed<From>)
      asm("vpmovsxbd %1, %0" : "=v"(wide) : "v"(bytes));
    else
      asm("vpmovzxbd %1, %0" : "=v"(wide) : "v"(bytes));
    return __builtin_convertvector(wide, like<T, V>);
  } else if constexpr (sizeof(From) == 4 && !is_float<V> && sizeof(T) == 1 && sizeof(V) == 32) {
    // GCC 12 would also narrow them one by one. The shuffle works within each 128-bit half.
    const auto words = as_bits<vec<u32, 8>>(__builtin_ia32_pshufb256(
        as_bits<vec<char, 32>>(x), as_bits<vec<char, 32>>(vec<u32, 8>{} + 0x0c080400)));
    return as_bits<like<T, V>>(vec<u32, 2>{words[0], words[4]});
#endif
  } else if constexpr (sizeof(From) < 4 && is_float<T>) {
    return __builtin_convertvector(__builtin_convertvector(x, like<i32, V>), like<T, V>);
  } else {
    return __builtin_convertvector(x, like<T, V>);
  }
}

template <class V>
GRAFT_INLINE auto lane(V v, int i) {
  if constexpr (is_vector<V>)
    return element_of<V>(v[i]);
  else
    return v;
}

/// Returns the vector of `f(0)`, `f(1)`, ...
template <class T, int N, class F>
GRAFT_INLINE vec<T, N> generate(F f) {
  return GRAFT_FOR_LANES { return vec<T, N>{static_cast<T>(f(I))...}; }
  (UpTo<N>{});
}

/// Returns the lower half of `v` if `Which` is 0, and the upper half if it is 1.
template <int Which, class V>
GRAFT_INLINE auto half_of(V v) {
  constexpr int N = lanes_of<V> / 2;
  return generate<element_of<V>, N>([&](int i) GRAFT_FORCED { return v[Which * N + i]; });
}
template <class V>
GRAFT_INLINE auto join(V low, V high) {
  return GRAFT_FOR_LANES { return __builtin_shufflevector(low, high, I...); }
  (UpTo<2 * lanes_of<V>>{});
}

template <int N, class T>
GRAFT_INLINE vec<T, N> splat(T x) {
  if constexpr (same<T, bool> && N > 1)
    return splat<N>(-i32(x));
  else
    return generate<T, N>([x](int) GRAFT_FORCED { return x; });
}
template <class V>
GRAFT_INLINE V filled(element_of<V> x) {
  return splat<lanes_of<V>>(x);
}

/// Converts a comparison's result to a bool, or to bool lanes.
template <class V>
GRAFT_INLINE auto mask(V comparison) {
  if constexpr (is_vector<V>)
    return convert<i32>(comparison);
  else
    return comparison;
}

/// Compares vectors of 8-byte lanes, which may be wider than a register.
template <class V, class Test>
GRAFT_INLINE vec<bool, lanes_of<V>> compare(V a, V b, Test test) {
  if constexpr (sizeof(V) > register_bytes) {
    return join(compare(half_of<0>(a), half_of<0>(b), test),
                compare(half_of<1>(a), half_of<1>(b), test));
  } else {
    const auto words = as_bits<vec<i32, 2 * lanes_of<V>>>(test(a, b));
    return GRAFT_FOR_LANES { return __builtin_shufflevector(words, words, (2 * I)...); }
    (UpTo<lanes_of<V>>{});
  }
}
#define GRAFT_COMPARISON(name, sign)                                            \
  template <class V>                                                            \
  GRAFT_INLINE auto op_##name(V a, V b) {                                       \
    return compare(a, b, [](auto x, auto y) GRAFT_FORCED { return x sign y; }); \
  }
GRAFT_COMPARISON(eq, ==)
GRAFT_COMPARISON(ne, !=)
GRAFT_COMPARISON(lt, <)
GRAFT_COMPARISON(le, <=)

template <class Mask, class V>
GRAFT_INLINE V select(Mask condition, V a, V b) {
  if constexpr (!is_vector<Mask>) {
    return condition ? a : b;
  } else if constexpr (sizeof(element_of<V>) == 4) {
    return condition < 0 ? a : b;
  } else {
    using Bits = decltype(a == b);
    const auto m = as_bits<Bits>(convert<element_of<Bits>>(condition));
    return as_bits<V>((as_bits<Bits>(a) & m) | (as_bits<Bits>(b) & ~m));
  }
}

template <int N>
GRAFT_INLINE vec<bool, N> first_lanes(i64 count) {
  const i32 clamped = count < 0 ? 0 : count > N ? N : i32(count);
  return generate<i32, N>([](int i) GRAFT_FORCED { return i; }) < clamped;
}

#if defined(__AVX512F__)
template <class Mask>
GRAFT_INLINE u16 mask_register(Mask m) {
  return __builtin_ia32_cmpd512_mask(m, Mask{}, 4 /* not equal */, u16(-1));
}
#endif

template <class Mask>
GRAFT_INLINE bool all_lanes(Mask m) {
#if defined(__AVX__)
  if constexpr (sizeof(Mask) == 32)
    return __builtin_ia32_movmskps256(as_bits<vec<f32, 8>>(m)) == 255;
#endif
#if defined(__AVX512F__)
  if constexpr (sizeof(Mask) == 64) return mask_register(m) == 0xffff;
#endif
#if defined(__SSE__)
  if constexpr (sizeof(Mask) == 16) return __builtin_ia32_movmskps(as_bits<vec<f32, 4>>(m)) == 15;
#endif
  if constexpr (is_vector<Mask>)
    return all_lanes(half_of<0>(m) & half_of<1>(m));
  else
    return m;
}

/// The indices `first`, `first + stride`, ... of a strided access.
struct Ramp {
  i64 first, stride;
};
GRAFT_INLINE i64 position(i64 first, int i) { return first + i; }
GRAFT_INLINE i64 position(Ramp ramp, int i) { return ramp.first + ramp.stride * i; }
template <is_vector V>
GRAFT_INLINE i64 position(V indices, int i) {
  return indices[i];
}

template <int N, class T, class Index, class Guard = bool>
GRAFT_INLINE vec<T, N> load(const T* data, Index index, Guard guard = true) {
  using V = vec<T, N>;
  constexpr bool consecutive = same<Index, i64>;
  if constexpr (same<T, bool>) {
    // Any byte but 0 is true, whereas C++ takes a bool to be 0 or 1.
    return convert<i32>(load<N>(reinterpret_cast<const u8*>(data), index, guard)) != 0;
  } else if constexpr (!is_vector<Guard>) {
    if (!guard) return V{};
    if constexpr (consecutive) {
      V v;
      __builtin_memcpy(&v, data + index, sizeof v);
      return v;
    } else {
      if constexpr (same<Index, Ramp> && N > 1 && sizeof(T) == 4) {
        if (index.stride == 1) return load<N>(data, index.first);
        if (__builtin_constant_p(index.stride) && index.stride == 2) {
          const V low = load<N>(data, index.first), high = load<N>(data, index.first + N - 1);
          return GRAFT_FOR_LANES {
            return __builtin_shufflevector(low, high, (2 * I + (2 * I >= N))...);
          }
          (UpTo<N>{});
        }
      }
      return generate<T, N>([&](int i) GRAFT_FORCED { return data[position(index, i)]; });
    }
#if defined(__AVX512F__)
  } else if constexpr (consecutive && sizeof(T) == 4 && N == 16) {
    return as_bits<V>(__builtin_ia32_loadups512_mask(reinterpret_cast<const f32*>(data + index),
                                                     vec<f32, 16>{}, mask_register(guard)));
#endif
#if defined(__AVX__)
  } else if constexpr (consecutive && sizeof(T) == 4 && N == 8) {
    return as_bits<V>(
        __builtin_ia32_maskloadps256(reinterpret_cast<const vec<f32, 8>*>(data + index), guard));
#endif
  } else {
    if (__builtin_constant_p(guard[N - 1]))
      return generate<T, N>([&](int i)
                                GRAFT_FORCED { return guard[i] ? data[position(index, i)] : T{}; });
    if (all_lanes(guard)) return load<N>(data, index);
    if constexpr (same<Index, Ramp> && sizeof(T) == 4 && is_register<V>) {
      if (__builtin_constant_p(index.stride) && index.stride == 2) {
        return GRAFT_FOR_LANES {
          const Guard low = __builtin_shufflevector(guard, Guard{}, (I % 2 ? N : I / 2)...);
          const Guard high = __builtin_shufflevector(guard, Guard{}, (I % 2 ? N : (N + I) / 2)...);
          return __builtin_shufflevector(load<N>(data, index.first, low),
                                         load<N>(data, index.first + N, high), (2 * I)...);
        }
        (UpTo<N>{});
      }
    }
    T values[N];
    for (int i = 0; i < N; ++i) values[i] = guard[i] ? data[position(index, i)] : T{};
    return __builtin_bit_cast(V, values);
  }
}

template <class T, class Index, class V, class Guard = bool>
GRAFT_INLINE void store(T* data, Index index, V v, Guard guard = true) {
  constexpr int N = lanes_of<V>;
  constexpr bool consecutive = same<Index, i64>;
  if constexpr (same<T, bool> && N > 1) {
    store(reinterpret_cast<u8*>(data), index, convert<u8>(v & 1), guard);
  } else if constexpr (consecutive && !is_vector<Guard>) {
    if (guard) __builtin_memcpy(data + index, &v, sizeof v);
#if defined(__AVX512F__)
  } else if constexpr (consecutive && sizeof(T) == 4 && N == 16) {
    __builtin_ia32_storeups512_mask(reinterpret_cast<f32*>(data + index), as_bits<vec<f32, 16>>(v),
                                    mask_register(guard));
#endif
  } else {
    if (__builtin_constant_p(lane(guard, N - 1))) {
      return GRAFT_FOR_LANES {
        ((lane(guard, I) ? void(data[position(index, I)] = v[I]) : void()), ...);
      }
      (UpTo<N>{});
    }
    // AVX has a masked store too, but AMD's is slower than this loop.
    for (int i = 0; i < N; ++i) {
      if (lane(guard, i)) data[position(index, i)] = v[i];
    }
  }
}

/// Stores non-temporally, bypassing the caches, if `is_large` holds and the address is aligned.
template <class T, class V>
GRAFT_INLINE void stream(T* data, i64 index, V v, bool is_large) {
#if defined(__AVX__)
  if constexpr (is_register<V> && !same<T, bool>) {
    if (is_large && reinterpret_cast<u64>(data + index) % sizeof(V) == 0) {
      asm("vmovntps %1, %0" : "=m"(*reinterpret_cast<V*>(data + index)) : "v"(v));
      return;
    }
  }
#endif
  store(data, index, v);
}

/// Makes streamed stores visible to other threads.
GRAFT_INLINE void finish_streams() {
#if defined(__AVX__)
  asm volatile("sfence" ::: "memory");
#endif
}

template <class T>
GRAFT_INLINE void prefetch(const T* data, i64 index) {
  __builtin_prefetch(data + index);
}

/// Transposes a square held in registers: each round swaps the off-diagonal quarters of every
/// block of side 2 * Step.
template <int Step, class V, int N>
GRAFT_INLINE void transpose_square(V (&rows)[N]) {
#pragma GCC unroll 16
  for (int r = 0; r < N; ++r) {
    if (r & Step) continue;
    const V a = rows[r];
    const V b = rows[r + Step];
    GRAFT_FOR_LANES {
      rows[r] = __builtin_shufflevector(a, b, (I & Step ? N + I - Step : I)...);
      rows[r + Step] = __builtin_shufflevector(a, b, (I & Step ? N + I : I + Step)...);
    }
    (UpTo<N>{});
  }
  if constexpr (Step > 1) transpose_square<Step / 2>(rows);
}

/// panel[c * pitch + r] = source[first + r * stride + c]
template <class T>
static void transpose(T* panel, i64 pitch, const T* source, i64 first, i64 stride, i64 rows,
                      i64 columns) {
  constexpr int N = register_bytes / (sizeof(T) == 8 ? 8 : 4), per_line = 64 / sizeof(T);
  source += first;
  const i64 whole_rows = rows / N * N;
  const i64 whole_columns = columns / N * N;
  for (i64 r = 0; r < whole_rows; r += N) {
    // Prefetches the next rows in memory order. Each square prefetches as much as it reads.
    i64 next_row = r + N, next_column = 0;
    for (i64 c = 0; c < whole_columns; c += N) {
      for (int line = 0; line < (N * N + per_line - 1) / per_line; ++line) {
        __builtin_prefetch(source + next_row * stride + next_column, 0, 2);
        next_column += per_line;
        if (next_column >= columns) {
          next_column = 0;
          ++next_row;
        }
      }
      vec<T, N> square[N];
#pragma GCC unroll 16
      for (int i = 0; i < N; ++i) square[i] = load<N>(source, (r + i) * stride + c);
      transpose_square<N / 2>(square);
#pragma GCC unroll 16
      for (int i = 0; i < N; ++i) store(panel, (c + i) * pitch + r, square[i]);
    }
  }
  for (i64 r = 0; r < rows; ++r) {
    for (i64 c = r < whole_rows ? whole_columns : 0; c < columns; ++c)
      panel[c * pitch + r] = source[r * stride + c];
  }
}
