// The math functions of host kernels. This text follows host_exact.hpp.
//
// The common f32 functions are vector code, accurate to 4 ulp with or without fused multiply-add.
// Their polynomials are weighted minimax fits. A scalar takes the same steps as a vector lane, so
// it gets the same bits. The other functions call the C library.

/// Returns `a * b + c`, with a single rounding if the processor has fused multiply-add.
template <class V>
GRAFT_INLINE V mul_add(V a, V b, V c) {
#if defined(__AVX512F__)
  if constexpr (same<V, vec<f32, 16>>)
    return __builtin_ia32_vfmaddps512_mask(a, b, c, u16(-1), 4 /* current rounding */);
#endif
#if defined(__FMA__) && defined(__clang__)
  if constexpr (same<V, vec<f32, 8>>) return __builtin_elementwise_fma(a, b, c);
#elif defined(__FMA__)
  if constexpr (same<V, vec<f32, 8>>) return __builtin_ia32_vfmaddps256(a, b, c);
#endif
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return generate<f32, lanes_of<V>>(
      [&](int i) GRAFT_FORCED { return __builtin_fmaf(lane(a, i), lane(b, i), lane(c, i)); });
#else
  return a * b + c;
#endif
}

/// Evaluates c0 + c1 x + c2 x^2 + ... by Horner's rule.
template <class V, class... Rest>
GRAFT_INLINE V polynomial(V x, f32 c0, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0)
    return filled<V>(c0);
  else
    return mul_add(polynomial(x, rest...), x, filled<V>(c0));
}

/// Returns `magnitude`, which must not be negative, with the sign of `x`.
template <class V>
GRAFT_INLINE V with_sign(V magnitude, V x) {
  return as_bits<V>(bits_of(magnitude) | (bits_of(x) & 0x80000000));
}

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
/// Computes `fmod` exactly. Below 2^23 the quotient is right or one too large, and in both cases
/// the remainder is representable.
template <class V>
  requires same<element_of<V>, f32>
GRAFT_INLINE V op_rem(V a, V b) {
  const V x = op_abs(a), y = op_abs(b), quotient = op_floor(x / y);
  if (__builtin_expect(!all_lanes((quotient < 0x1p23f) & (y < __builtin_inff())), 0))
    return each_lane([](f32 p, f32 q) { return __builtin_fmodf(p, q); }, a, b);
  const V rest = mul_add(-quotient, y, x);
  return with_sign(rest < 0 ? rest + y : rest, a);
}
#endif

inline constexpr f32 ln2_high = 0.693359375f;  // Few digits, so that its multiples are exact.
inline constexpr f32 ln2_low = -2.12194440e-4f;

inline constexpr f32 underflow = -103.98f;  // Below this, exp gives 0.

/// Reduces x to n ln 2 + r, and returns `scale` * e^r. The low mantissa bits of `shifted` receive n
/// + `bias`.
template <class V>
GRAFT_INLINE V exp_of_rest(V x, f32 bias, f32 scale, V& shifted) {
  const f32 shift = 0x1.8p23f + bias;
  shifted = mul_add(x, filled<V>(1.44269504f), filled<V>(shift));
  const V n = shifted - shift;
  const V r = mul_add(n, filled<V>(-ln2_low), mul_add(n, filled<V>(-ln2_high), x));
  return polynomial(r, scale, scale, scale * 0.49999994f, scale * 0.16666521f, scale * 0.041668266f,
                    scale * 0.008368676f, scale * 0.0013820742f);
}

/// Computes exp for x from `underflow` to 40, where a single scale factor covers the range.
template <class V>
GRAFT_INLINE V exp_below_40(V x) {
  V shifted;
  const V p = exp_of_rest(x, 127 + 64, 0x1p-64f, shifted);
  return p * as_bits<V>(bits_of(shifted) << 23);
}

template <class V>
GRAFT_INLINE V exp_f32(V given) {
  using U = like<u32, V>;
  V shifted;
  // If every result is a normal number or 0, n can simply be added to the exponent. This fast path
  // gives the same bits as the general one.
  const auto vanishes = given < underflow;
  if (__builtin_expect(all_lanes((op_abs(given) < 86.5f) | vanishes), 1)) {
    const V p = exp_of_rest(given, 0, 1, shifted);
    return as_bits<V>(vanishes ? U{} : bits_of(p) + (bits_of(shifted) << 23));
  }
  const V p =
      exp_of_rest(lesser(filled<V>(89), greater(filled<V>(underflow), given)), 254, 1, shifted);
  // 2^n is applied as two factors, so that it reaches subnormals and infinity. Masked logits become
  // 0 without an underflow, which is slow on some processors.
  const U first = bits_of(shifted) >> 1 << 23;
  const U second = (bits_of(shifted) << 23) - first;
  return p * as_bits<V>(first) * as_bits<V>(vanishes ? U{} : second);
}

template <class V>
GRAFT_INLINE V log_f32(V x) {
  using I = like<i32, V>;
  constexpr f32 infinity = __builtin_inff();
  const auto tiny = x < 0x1p-126f;
  // x = 2^e (1 + f), with f in [-1/3, 1/3].
  const I bits = as_bits<I>(tiny ? x * 0x1p23f : x);
  const I exponent = (bits - 0x3f2aaaab) >> 23;
  const V f = as_bits<V>(bits - (exponent << 23)) - 1;
  const V e = convert<f32>(tiny ? exponent - 23 : exponent);
  const V p = polynomial(f, -0.5f, 0.33333215f, -0.24999802f, 0.20010445f, -0.16680315f, 0.1400534f,
                         -0.12186501f, 0.13986708f, -0.12882417f);
  const V y = mul_add(e, filled<V>(ln2_high), mul_add(p, f * f, e * ln2_low) + f);
  const V outside = x == 0 ? filled<V>(-infinity) : filled<V>(__builtin_nanf(""));
  return x > 0 ? (x < infinity ? y : x) : outside;
}

template <class V>
GRAFT_INLINE V tanh_f32(V x) {
  const V t = op_abs(x);
  const V square = t * t;
  const V small = mul_add(
      t * square,
      polynomial(square, -0.3333328f, 0.1333141f, -0.053737137f, 0.020630803f, -0.00569578f), t);
  return with_sign(t < 0.625f ? small : 1 - 2 / (exp_below_40(lesser(filled<V>(40), t + t)) + 1),
                   x);
}

template <class V>
GRAFT_INLINE V erf_f32(V x) {
  const V t = lesser(filled<V>(4), op_abs(x));
  const V small = mul_add(t,
                          polynomial(t * t, 0.12837912f, -0.37612325f, 0.11280175f, -0.026711227f,
                                     0.004917484f, -0.00056312163f),
                          t);
  // The fourth root of erfc is close to a polynomial, and subtracting from 1 hides its rounding
  // error.
  const V root = polynomial(t - 1, 0.62976956f, -0.4154904f, 0.004394782f, 0.0504478f,
                            -0.0028694829f, -0.00653393f, 0.0019881406f, -0.00018447285f);
  const V square = root * root;
  return with_sign(t < 1 ? small : mul_add(-square, square, filled<V>(1)), x);
}

// glibc has had vector forms of all these functions since 2.35.
#if defined(__AVX2__) && __has_include(<gnu/libc-version.h>)
#include <features.h>
#if __GLIBC_PREREQ(2, 35)
#define GRAFT_LIBMVEC
#endif
#endif

/// Applies `f`, which takes full registers, to vectors with any number of lanes.
template <class F, class V, class... More>
GRAFT_INLINE V by_registers(F f, V x, More... more) {
  using T = element_of<V>;
  constexpr int whole = register_bytes / sizeof(T);
  if constexpr (lanes_of<V> == whole) {
    return f(x, more...);
  } else if constexpr (lanes_of<V> > whole) {
    return join(by_registers(f, half_of<0>(x), half_of<0>(more)...),
                by_registers(f, half_of<1>(x), half_of<1>(more)...));
  } else {
    const auto repeated = [](V v) GRAFT_FORCED {
      return generate<T, whole>([&](int i) GRAFT_FORCED { return lane(v, i % lanes_of<V>); });
    };
    const auto all = f(repeated(x), repeated(more)...);
    return generate<T, lanes_of<V>>([&](int i) GRAFT_FORCED { return all[i]; });
  }
}

// Defines `libm_NAME` for scalars and vectors of f32 or f64. `v` has one letter for each operand.
#if defined(GRAFT_LIBMVEC)
using Floats = vec<f32, register_bytes / 4>;
using Doubles = vec<f64, register_bytes / 8>;
#if defined(__AVX512F__)
#define GRAFT_OF_FLOATS "_ZGVeN16"
#define GRAFT_OF_DOUBLES "_ZGVeN8"
#else
#define GRAFT_OF_FLOATS "_ZGVdN8"
#define GRAFT_OF_DOUBLES "_ZGVdN4"
#endif
#define GRAFT_OPERANDS_v(T) T
#define GRAFT_OPERANDS_vv(T) T, T
#define GRAFT_LIBM(name, v)                                                                  \
  [[gnu::const]] Floats libmvec_##name(GRAFT_OPERANDS_##v(Floats)) asm(GRAFT_OF_FLOATS #v    \
                                                                       "_" #name "f");       \
  [[gnu::const]] Doubles libmvec_##name(GRAFT_OPERANDS_##v(Doubles)) asm(GRAFT_OF_DOUBLES #v \
                                                                         "_" #name);         \
  template <class... V>                                                                      \
  GRAFT_INLINE auto libm_##name(V... x) {                                                    \
    return by_registers([](auto... r) { return libmvec_##name(r...); }, x...);               \
  }
#else
#define GRAFT_LIBM(name, v)                              \
  template <class... V>                                  \
  GRAFT_INLINE auto libm_##name(V... x) {                \
    return each_lane(                                    \
        [](auto... s) {                                  \
          if constexpr ((same<decltype(s), f32> && ...)) \
            return __builtin_##name##f(s...);            \
          else                                           \
            return __builtin_##name(s...);               \
        },                                               \
        x...);                                           \
  }
#endif

GRAFT_LIBM(pow, vv)
template <class V>
  requires is_float<V>
GRAFT_INLINE V op_pow(V a, V b) {
  // An integer power must be exact, since it may be truncated to an integer. The vector form for
  // f64 is not known to guarantee that.
  if constexpr (same<element_of<V>, f32>)
    return libm_pow(a, b);
  else
    return each_lane([](f64 x, f64 y) { return __builtin_pow(x, y); }, a, b);
}

#define GRAFT_OWN_FUNCTION(name)            \
  GRAFT_LIBM(name, v)                       \
  template <class V>                        \
  GRAFT_INLINE V op_##name(V x) {           \
    if constexpr (same<element_of<V>, f32>) \
      return name##_f32(x);                 \
    else                                    \
      return libm_##name(x);                \
  }
GRAFT_OWN_FUNCTION(exp)
GRAFT_OWN_FUNCTION(log)
GRAFT_OWN_FUNCTION(tanh)
GRAFT_OWN_FUNCTION(erf)

template <class V>
GRAFT_INLINE V op_sigmoid(V x) {
  V e = -op_abs(x);
  if constexpr (same<element_of<V>, f32>)
    e = exp_below_40(greater(filled<V>(underflow), e));
  else  // The vector form's error, with the division's, could pass 4 ulp.
    e = each_lane([](f64 v) { return __builtin_exp(v); }, e);
  return (x < 0 ? e : filled<V>(1)) / (1 + e);
}

#define GRAFT_LIBM_FUNCTION(name) \
  GRAFT_LIBM(name, v)             \
  template <class V>              \
  GRAFT_INLINE V op_##name(V x) { \
    return libm_##name(x);        \
  }
GRAFT_LIBM_FUNCTION(expm1)
GRAFT_LIBM_FUNCTION(log1p)
GRAFT_LIBM_FUNCTION(sin)
GRAFT_LIBM_FUNCTION(cos)
GRAFT_LIBM_FUNCTION(tan)
GRAFT_LIBM_FUNCTION(asin)
GRAFT_LIBM_FUNCTION(acos)
GRAFT_LIBM_FUNCTION(atan)
GRAFT_LIBM_FUNCTION(sinh)
GRAFT_LIBM_FUNCTION(cosh)
GRAFT_LIBM_FUNCTION(asinh)
GRAFT_LIBM_FUNCTION(acosh)
GRAFT_LIBM_FUNCTION(atanh)
