// The math functions of host kernels. Follows host_exact.hpp. The common f32 ones are vector code,
// within 4 ulp with or without fused multiply-add; their polynomials are weighted minimax fits. A
// scalar takes the same steps as a lane, so it gets the same bits. The rest call libm.

/// `a * b + c`, in one rounding where the processor can.
template <class V>
GRAFT_INLINE V mul_add(V a, V b, V c) {
#if defined(__AVX512F__)
  if constexpr (same<V, vec<f32, 16>>)
    return __builtin_ia32_vfmaddps512_mask(a, b, c, u16(-1), 4 /* current rounding */);
#endif
#if defined(__FMA__)
  if constexpr (same<V, vec<f32, 8>>) return __builtin_ia32_vfmaddps256(a, b, c);
#endif
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return generate<f32, lanes_of<V>>(
      [&](int i) { return __builtin_fmaf(lane(a, i), lane(b, i), lane(c, i)); });
#else
  return a * b + c;
#endif
}

/// c0 + c1 x + c2 x^2 + ...
template <class V, class... Rest>
GRAFT_INLINE V polynomial(V x, f32 c0, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0)
    return filled<V>(c0);
  else
    return mul_add(polynomial(x, rest...), x, filled<V>(c0));
}

/// `magnitude`, which is not negative, with the sign of `x`.
template <class V>
GRAFT_INLINE V with_sign(V magnitude, V x) {
  return as_bits<V>(bits_of(magnitude) | (bits_of(x) & 0x80000000));
}

inline constexpr f32 ln2_high = 0.693359375f;  // Few digits, so that its multiples are exact.
inline constexpr f32 ln2_low = -2.12194440e-4f;

template <class V>
GRAFT_INLINE V exp_f32(V given) {
  using U = like<u32, V>;
  constexpr f32 underflow = -103.98f;
  const V x = lesser(filled<V>(89), greater(filled<V>(underflow), given));
  // x = n ln 2 + r. The shift rounds n to an integer, and leaves n + 254 in the mantissa.
  constexpr f32 shift = 0x1.8p23f + 254;
  const V shifted = mul_add(x, filled<V>(1.44269504f), filled<V>(shift));
  const V n = shifted - shift;
  const V r = mul_add(n, filled<V>(-ln2_low), mul_add(n, filled<V>(-ln2_high), x));
  const V p =
      polynomial(r, 1, 1.0f, 0.49999994f, 0.16666521f, 0.041668266f, 0.008368676f, 0.0013820742f);
  // 2^n as two factors reaches subnormals and infinity. Masked logits get their 0 without an
  // underflow, which some processors are slow at.
  const U first = bits_of(shifted) >> 1 << 23;
  const U second = (bits_of(shifted) << 23) - first;
  return p * as_bits<V>(first) * as_bits<V>(given < underflow ? U{} : second);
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
GRAFT_INLINE V sigmoid_f32(V x) {
  const V e = exp_f32(-op_abs(x));
  return (x < 0 ? e : filled<V>(1)) / (1 + e);
}

template <class V>
GRAFT_INLINE V tanh_f32(V x) {
  const V t = op_abs(x);
  const V square = t * t;
  const V small = mul_add(
      t * square,
      polynomial(square, -0.3333328f, 0.1333141f, -0.053737137f, 0.020630803f, -0.00569578f), t);
  return with_sign(t < 0.625f ? small : 1 - 2 / (exp_f32(t + t) + 1), x);
}

template <class V>
GRAFT_INLINE V erf_f32(V x) {
  const V t = lesser(filled<V>(4), op_abs(x));
  const V small = mul_add(t,
                          polynomial(t * t, 0.12837912f, -0.37612325f, 0.11280175f, -0.026711227f,
                                     0.004917484f, -0.00056312163f),
                          t);
  // The fourth root of erfc is close to a polynomial, and taking it from 1 hides its rounding.
  const V root = polynomial(t - 1, 0.62976956f, -0.4154904f, 0.004394782f, 0.0504478f,
                            -0.0028694829f, -0.00653393f, 0.0019881406f, -0.00018447285f);
  const V square = root * root;
  return with_sign(t < 1 ? small : mul_add(-square, square, filled<V>(1)), x);
}

static inline f64 sigmoid_f64(f64 x) {
  const f64 e = __builtin_exp(-__builtin_fabs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

#define GRAFT_VECTOR_FUNCTION(name, of_f64)                 \
  template <class V>                                        \
  GRAFT_INLINE V op_##name(V x) {                           \
    if constexpr (same<element_of<V>, f32>)                 \
      return name##_f32(x);                                 \
    else                                                    \
      return each_lane([](f64 v) { return of_f64(v); }, x); \
  }
GRAFT_VECTOR_FUNCTION(exp, __builtin_exp)
GRAFT_VECTOR_FUNCTION(log, __builtin_log)
GRAFT_VECTOR_FUNCTION(sigmoid, sigmoid_f64)
GRAFT_VECTOR_FUNCTION(tanh, __builtin_tanh)
GRAFT_VECTOR_FUNCTION(erf, __builtin_erf)

#define GRAFT_LIBM_FUNCTION(name, libm)           \
  template <class V>                              \
  GRAFT_INLINE V op_##name(V x) {                 \
    return each_lane(                             \
        [](element_of<V> v) -> element_of<V> {    \
          if constexpr (same<element_of<V>, f32>) \
            return __builtin_##libm##f(v);        \
          else                                    \
            return __builtin_##libm(v);           \
        },                                        \
        x);                                       \
  }
GRAFT_LIBM_FUNCTION(floor, floor)
GRAFT_LIBM_FUNCTION(ceil, ceil)
GRAFT_LIBM_FUNCTION(round, nearbyint)
GRAFT_LIBM_FUNCTION(expm1, expm1)
GRAFT_LIBM_FUNCTION(log1p, log1p)
GRAFT_LIBM_FUNCTION(sin, sin)
GRAFT_LIBM_FUNCTION(cos, cos)
GRAFT_LIBM_FUNCTION(tan, tan)
GRAFT_LIBM_FUNCTION(asin, asin)
GRAFT_LIBM_FUNCTION(acos, acos)
GRAFT_LIBM_FUNCTION(atan, atan)
GRAFT_LIBM_FUNCTION(sinh, sinh)
GRAFT_LIBM_FUNCTION(cosh, cosh)
GRAFT_LIBM_FUNCTION(asinh, asinh)
GRAFT_LIBM_FUNCTION(acosh, acosh)
GRAFT_LIBM_FUNCTION(atanh, atanh)
