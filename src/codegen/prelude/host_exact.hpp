// The exact operations of host kernels, on scalars and vectors alike. This text follows
// host_vector.hpp.

/// Applies a scalar function lane by lane.
template <class F, class V, class... More>
GRAFT_INLINE V each_lane(F f, V x, More... more) {
  if constexpr (is_vector<V>) {
    element_of<V> values[lanes_of<V>];
    for (int i = 0; i < lanes_of<V>; ++i) values[i] = f(x[i], more[i]...);
    return __builtin_bit_cast(V, values);
  } else {
    return f(x, more...);
  }
}

/// Like `each_lane`, but unrolled when `b` is a constant, so that the compiler can avoid a
/// division.
template <class F, class V>
GRAFT_INLINE V divide_lanes(F f, V a, V b) {
  if (__builtin_constant_p(lane(b, 0)))
    return generate<element_of<V>, lanes_of<V>>(
        [&](int i) GRAFT_FORCED { return f(lane(a, i), lane(b, i)); });
  return each_lane(f, a, b);
}

template <class V>
GRAFT_INLINE auto bits_of(V x) {
  if constexpr (same<element_of<V>, f32>)
    return as_bits<like<u32, V>>(x);
  else
    return as_bits<like<u64, V>>(x);
}

/// Returns `a` if it is less than `b`, and otherwise `b`. The result is `b` if either is NaN.
template <class V>
GRAFT_INLINE V lesser(V a, V b) {
#if defined(__AVX512F__) && !defined(__clang__)  // Clang finds this instruction itself.
  if constexpr (same<V, vec<f32, 16>>)
    return __builtin_ia32_minps512_mask(a, b, V{}, u16(-1), 4 /* current rounding */);
#endif
#if defined(__AVX__)
  if constexpr (same<V, vec<f32, 8>>) return __builtin_ia32_minps256(a, b);
#endif
  return a < b ? a : b;
}
template <class V>
GRAFT_INLINE V greater(V a, V b) {
#if defined(__AVX512F__) && !defined(__clang__)
  if constexpr (same<V, vec<f32, 16>>)
    return __builtin_ia32_maxps512_mask(a, b, V{}, u16(-1), 4 /* current rounding */);
#endif
#if defined(__AVX__)
  if constexpr (same<V, vec<f32, 8>>) return __builtin_ia32_maxps256(a, b);
#endif
  return a > b ? a : b;
}

// `lesser(a, b)` and `lesser(b, a)` differ only for NaN and for signed zeros. Their bitwise or
// keeps both NaN and -0.
template <class V>
GRAFT_INLINE V op_min(V a, V b) {
  if constexpr (is_float<V>)
    return as_bits<V>(bits_of(lesser(a, b)) | bits_of(lesser(b, a)));
  else
    return lesser(a, b);
}
template <class V>
GRAFT_INLINE V op_max(V a, V b) {
  if constexpr (is_float<V>)
    return -op_min(-a, -b);
  else
    return greater(a, b);
}

// With a constant bound, as in an activation, one operand order is usually enough.
template <is_vector V>
GRAFT_INLINE V op_min(V a, element_of<V> bound) {
  return bound < 0 || bound > 0 ? lesser(filled<V>(bound), a) : op_min(a, filled<V>(bound));
}
template <is_vector V>
GRAFT_INLINE V op_max(V a, element_of<V> bound) {
  if (bits_of(bound) == 0) return greater(V{}, a) + V{};  // Adding 0 turns -0 into +0.
  return bound < 0 || bound > 0 ? greater(filled<V>(bound), a) : op_max(a, filled<V>(bound));
}

template <class V>
GRAFT_INLINE V op_abs(V x) {
  if constexpr (is_float<V>)
    return as_bits<V>(bits_of(x) & ~bits_of(filled<V>(-0.0f)));
  else
    return x < 0 ? V(-x) : x;
}

template <class V>
GRAFT_INLINE V op_div(V a, V b) {
  using T = element_of<V>;
  return divide_lanes(
      [](T x, T y) -> T { return y == 0                       ? 0
                                 : is_signed<T> && y == T(-1) ? -x
                                                              : x / y; }, a, b);
}
template <class V>
GRAFT_INLINE V op_rem(V a, V b) {
  using T = element_of<V>;
  return divide_lanes(
      [](T x, T y) -> T {
        if constexpr (is_float<T>)
          return __builtin_fmod(x, y);
        else
          return y == 0 || (is_signed<T> && y == T(-1)) ? 0 : x % y;
      },
      a, b);
}
template <class V>
GRAFT_INLINE V floor_div(V a, V b) {
  return each_lane(
      [](i64 x, i64 y) { return op_div(x, y) - (op_rem(x, y) != 0 && (x < 0) != (y < 0)); }, a, b);
}
template <class V>
GRAFT_INLINE V floor_rem(V a, V b) {
  return each_lane([](i64 x, i64 y) { return y == 0 ? 0 : x - floor_div(x, y) * y; }, a, b);
}

template <class V>
GRAFT_INLINE V op_shl(V a, V b) {
  using T = element_of<V>;
  constexpr T last = 8 * sizeof(T) - 1;
  return (b & T(~last)) == 0 ? V(a << (b & last)) : V{};
}
template <class V>
GRAFT_INLINE V op_shr(V a, V b) {
  using T = element_of<V>;
  constexpr T last = 8 * sizeof(T) - 1;
  return (b & T(~last)) == 0 ? V(a >> (b & last)) : is_signed<T> ? V(a >> last) : V{};
}

template <class V>
  requires(!is_float<V>)
GRAFT_INLINE V op_pow(V a, V b) {
  using T = element_of<V>;
  return each_lane(
      [](T x, T y) -> T {
        if (y < 0 && x != 1 && x != T(-1)) return 0;
        u64 result = 1;
        for (u64 base = x, n = y; n != 0; n >>= 1, base *= base) result *= n & 1 ? base : 1;
        return result;
      },
      a, b);
}

/// Rounds to a whole number. `Mode` is x86's rounding mode: 0 is to nearest even, 1 is down, and 2
/// is up.
template <int Mode, class V>
GRAFT_INLINE V to_whole(V x) {
#if defined(__AVX__)
  if constexpr (same<element_of<V>, f32> && is_register<V>) {
    if constexpr (sizeof(V) == 64)
      asm("vrndscaleps %1, %0, %0" : "+v"(x) : "i"(Mode | 8));
    else
      asm("vroundps %1, %0, %0" : "+x"(x) : "i"(Mode | 8));
    return x;
  }
#endif
  return generate<element_of<V>, lanes_of<V>>([&](int i) {
    const f64 v = lane(x, i);
    return Mode == 0 ? __builtin_nearbyint(v) : Mode == 1 ? __builtin_floor(v) : __builtin_ceil(v);
  });
}
template <class V>
GRAFT_INLINE V op_round(V x) {
  return to_whole<0>(x);
}
template <class V>
GRAFT_INLINE V op_floor(V x) {
  return to_whole<1>(x);
}
template <class V>
GRAFT_INLINE V op_ceil(V x) {
  return to_whole<2>(x);
}

template <class V>
GRAFT_INLINE V op_sqrt(V x) {
#if defined(__AVX512F__)
  if constexpr (same<V, vec<f32, 16>>) {
    asm("vsqrtps %0, %0" : "+v"(x));
    return x;
  }
#endif
#if defined(__clang__)
  if constexpr (same<V, vec<f32, 8>>) return __builtin_elementwise_sqrt(x);
#elif defined(__AVX__)
  if constexpr (same<V, vec<f32, 8>>) return __builtin_ia32_sqrtps256(x);
#endif
  // Rounding an f64 root to f32 gives the correctly rounded f32 root.
  return each_lane([](element_of<V> v) -> element_of<V> { return __builtin_sqrt(v); }, x);
}

template <class V>
GRAFT_INLINE auto from_half(V h) {
  using F = like<f32, V>;
#if defined(__F16C__)
  if constexpr (is_register<F>) {
    F wide;
    if constexpr (sizeof(F) == 64)
      asm("vcvtph2ps %1, %0" : "=v"(wide) : "v"(h));
    else
      asm("vcvtph2ps %1, %0" : "=x"(wide) : "x"(h));
    return wide;
  }
#endif
  const auto x = convert<u32>(h);
  const auto magnitude = (x & 0x7fff) << 13;
  // Multiplying by 2^112 moves the exponent, and normalises a subnormal.
  const auto finite = bits_of(as_bits<F>(magnitude) * 0x1p112f);
  return as_bits<F>((magnitude >= 0x7c00 << 13 ? magnitude | 0x7f800000 : finite) | (x & 0x8000)
                                                                                        << 16);
}
template <class V>
GRAFT_INLINE auto to_half(V value) {
#if defined(__F16C__)
  if constexpr (is_register<V>) {
    like<u16, V> narrow;  // The 0 rounds to the nearest even.
    if constexpr (sizeof(V) == 64)
      asm("vcvtps2ph $0, %1, %0" : "=v"(narrow) : "v"(value));
    else
      asm("vcvtps2ph $0, %1, %0" : "=x"(narrow) : "x"(value));
    return narrow;
  }
#endif
  using U = like<u32, V>;
  const V size = op_abs(value);
  const U x = bits_of(size);
  const U normal = (x - (112 << 23) + 0xfff + (x >> 13 & 1)) >> 13;
  // Adding 0.5 leaves the subnormal's digits, rounded, at the end of the mantissa.
  const U subnormal = bits_of(size + 0.5f) - 0x3f000000;
  const U finite = size < 0x1p-14f ? subnormal : lesser(normal, filled<U>(0x7c00));
  return convert<u16>((size != size ? filled<U>(0x7e00) : finite) |
                      (bits_of(value) >> 16 & 0x8000));
}
template <class V>
GRAFT_INLINE auto from_bfloat(V h) {
  return as_bits<like<f32, V>>(convert<u32>(h) << 16);
}
template <class V>
GRAFT_INLINE auto to_bfloat(V value) {
  const auto x = bits_of(value);
  return convert<u16>((value != value ? x | 0x400000 : x + 0x7fff + (x >> 16 & 1)) >> 16);
}

/// Converts to f32 with round-to-odd, so that rounding again to a narrower type is still correct.
template <class V>
GRAFT_INLINE auto narrow_to_odd(V x) {
  if constexpr (same<element_of<V>, f32> || sizeof(element_of<V>) < 4) {
    return convert<f32>(x);
  } else {
    return generate<f32, lanes_of<V>>([&](int i) {
      const long double exact = lane(x, i);
      const auto near = static_cast<f32>(exact);
      if (near == exact || near != near) return near;
      return as_bits<f32>((bits_of(near) - (__builtin_fabsl(near) > __builtin_fabsl(exact))) | 1);
    });
  }
}

template <class To, class From, class V>
GRAFT_INLINE auto cast(V x) {
  if constexpr (same<To, From>) {
    return x;
  } else if constexpr (same<From, f16>) {
    return cast<To, f32>(from_half(x));
  } else if constexpr (same<From, bf16>) {
    return cast<To, f32>(from_bfloat(x));
  } else if constexpr (same<From, bool>) {
    return cast<To, i32>(convert<i32>(x) & 1);
  } else if constexpr (same<To, bool>) {
    return mask(x != 0);
  } else if constexpr (same<To, f16>) {
    return to_half(narrow_to_odd(x));
  } else if constexpr (same<To, bf16>) {
    return to_bfloat(narrow_to_odd(x));
  } else if constexpr (is_float<From> && !is_float<To>) {
    constexpr To lowest = is_signed<To> ? To(u64(1) << (8 * sizeof(To) - 1)) : 0;
    constexpr To highest = ~lowest;
    if constexpr (sizeof(To) < 4) {
      const V number = is_signed<To> ? select(mask(x == x), x, V{}) : x;  // Else NaN is `lowest`.
      return convert<To>(
          convert<i32>(lesser(greater(number, filled<V>(lowest)), filled<V>(highest))));
    }
    // `highest` may round up as a float, so that it converts out of range.
    const auto high = mask(x >= From(highest));
    const auto inside = mask(x < From(highest));
    const auto converted = convert<To>(select(inside, greater(x, filled<V>(lowest)), V{}));
    return select(high, filled<like<To, V>>(highest), converted);
  } else {
    return convert<To>(x);
  }
}

/// Mirrors `runtime::CheckFailure`. Only the first failure is recorded.
struct CheckFailure {
  int code;
  i64 index, extent;
};
[[gnu::noinline, gnu::cold]] static void report(CheckFailure* error, CheckFailure failure) {
  if (!__sync_bool_compare_and_swap(&error->code, 0, failure.code)) return;
  error->index = failure.index;
  error->extent = failure.extent;
}

/// Bounds-checks indices that were read from a tensor. See `loop::Kind::checked`.
template <class V, class Guard>
GRAFT_INLINE auto checked(V element, i64 extent, Guard guard, CheckFailure* error, int code) {
  if constexpr (is_vector<V> && same<element_of<V>, i32>) {
    const i32 last = extent > 0x7fffffff ? 0x7fffffff : i32(extent) - 1;
    if (__builtin_expect(all_lanes((element >= 0) & (element <= last)), 1))
      return convert<i64>(element);
  }
  return generate<i64, lanes_of<V>>([&](int i) -> i64 {
    const auto given = lane(element, i);
    if (__builtin_expect(u64(given) < u64(extent), 1)) return given;
    if (given < 0 && given + extent >= 0) return given + extent;
    if (lane(guard, i)) report(error, {code, i64(given), extent});
    return 0;
  });
}

/// Reduces a vector by combining its upper half with its lower half until one lane is left.
template <class V, class F>
GRAFT_INLINE element_of<V> across_lanes(V v, F f) {
  constexpr int half = lanes_of<V> / 2;
  if constexpr (half == 1) {
    return f(lane(v, 0), lane(v, 1));
  } else {
    return GRAFT_FOR_LANES {
      return across_lanes(
          f(__builtin_shufflevector(v, v, I...), __builtin_shufflevector(v, v, (I + half)...)), f);
    }
    (UpTo<half>{});
  }
}
template <class V>
GRAFT_INLINE auto sum_of_lanes(V v) {
  return across_lanes(v, [](auto a, auto b) { return a + b; });
}
template <class V>
GRAFT_INLINE auto product_of_lanes(V v) {
  return across_lanes(v, [](auto a, auto b) { return a * b; });
}
template <class V>
GRAFT_INLINE auto max_of_lanes(V v) {
  return across_lanes(v, [](auto a, auto b) { return op_max(a, b); });
}
template <class V>
GRAFT_INLINE auto min_of_lanes(V v) {
  return across_lanes(v, [](auto a, auto b) { return op_min(a, b); });
}
