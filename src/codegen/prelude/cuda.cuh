// The types and functions that Graft's CUDA kernels use. This text includes no header.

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
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

#define GRAFT_INLINE __device__ __forceinline__

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_float = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_signed = T(-1) < T(0);

// Memory. Up to 16 aligned bytes move in one instruction.

template <class T, int N> struct alignas(sizeof(T) * N) Vector { T at[N]; };

template <int Bytes> struct Words;
template <> struct Words<2> { using type = u16; };
template <> struct Words<4> { using type = u32; };
template <> struct Words<8> { using type = uint2; };
template <> struct Words<16> { using type = uint4; };

template <class To, class From> GRAFT_INLINE To as_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <int N, class T> GRAFT_INLINE Vector<T, N> load(const T* from, bool wanted = true) {
  using W = typename Words<sizeof(T) * N>::type;
  W words{};
  if (wanted) words = *reinterpret_cast<const W*>(from);
  return as_bits<Vector<T, N>>(words);
}

template <class T, int N> GRAFT_INLINE void store(T* to, Vector<T, N> value) {
  using W = typename Words<sizeof(T) * N>::type;
  *reinterpret_cast<W*>(to) = as_bits<W>(value);
}

// Any byte but 0 is true, whereas C++ takes a bool to be 0 or 1.
GRAFT_INLINE bool load_bool(const bool* from) { return *reinterpret_cast<const u8*>(from) != 0; }

template <int N> GRAFT_INLINE Vector<bool, N> load_bools(const bool* from, bool wanted = true) {
  const Vector<u8, N> bytes = load<N>(reinterpret_cast<const u8*>(from), wanted);
  Vector<bool, N> bools;
#pragma unroll
  for (int i = 0; i < N; ++i) bools.at[i] = bytes.at[i] != 0;
  return bools;
}

// Mirrors `runtime::CheckFailure`. Only the first failure is recorded. It is in host memory, where
// atomics are slow.
struct CheckFailure { int code, traps; i64 index, extent; };

// Bounds-checks an index that was read from a tensor. A negative index counts from the end. One
// that is out of range is reported, and replaced by 0.
template <class T>
GRAFT_INLINE i64 checked(T given, i64 extent, bool wanted, CheckFailure* error, int code) {
  const i64 at = given < 0 ? given + extent : i64(given);
  if (u64(at) < u64(extent)) return at;
  if (wanted && *static_cast<volatile int*>(&error->code) == 0 &&
      atomicCAS(&error->code, 0, code) == 0) {
    error->index = given;
    error->extent = extent;
    if (error->traps) {
      __threadfence_system();
      __trap();
    }
  }
  return 0;
}

// Arithmetic whose edge cases C++ leaves undefined or defines differently. Integers wrap.

template <class T> GRAFT_INLINE T op_add(T a, T b) {
  if constexpr (is_float<T>) return a + b;
  else return T(u64(a) + u64(b));
}
template <class T> GRAFT_INLINE T op_mul(T a, T b) {
  if constexpr (is_float<T>) return a * b;
  else return T(u64(a) * u64(b));
}
template <class T> GRAFT_INLINE T op_sub(T a, T b) { return T(u64(a) - u64(b)); }
template <class T> GRAFT_INLINE T op_neg(T a) { return T(0 - u64(a)); }
template <class T> GRAFT_INLINE T op_abs(T a) {
  if constexpr (is_float<T>) return fabs(a);
  else return a < 0 ? op_neg(a) : a;
}
template <class T> GRAFT_INLINE T op_div(T a, T b) {
  return b == 0 ? T(0) : is_signed<T> && b == T(-1) ? op_neg(a) : T(a / b);
}
template <class T> GRAFT_INLINE T op_rem(T a, T b) {
  if constexpr (is_float<T>) return fmod(a, b);
  else return b == 0 || (is_signed<T> && b == T(-1)) ? T(0) : T(a % b);
}
template <class T> GRAFT_INLINE T floor_div(T a, T b) {
  return op_div(a, b) - (op_rem(a, b) != 0 && (a < 0) != (b < 0));
}
template <class T> GRAFT_INLINE T floor_rem(T a, T b) {
  return b == 0 ? 0 : a - floor_div(a, b) * b;
}
template <class T> GRAFT_INLINE T op_shl(T a, T n) {
  return u64(n) < 8 * sizeof(T) ? T(u64(a) << n) : T(0);
}
template <class T> GRAFT_INLINE T op_shr(T a, T n) {
  return u64(n) < 8 * sizeof(T) ? T(a >> n) : a < 0 ? T(-1) : T(0);
}
template <class T> GRAFT_INLINE T op_pow(T a, T b) {
  if constexpr (is_float<T>) {
    return pow(a, b);
  } else {
    if (b < 0 && a != 1 && a != T(-1)) return 0;
    u64 result = 1;
    for (u64 base = a, n = b; n != 0; n >>= 1, base *= base) result *= n & 1 ? base : 1;
    return T(result);
  }
}
template <class T> GRAFT_INLINE T sigmoid(T x) {
  const T e = exp(-fabs(x));
  return (x < 0 ? e : T(1)) / (1 + e);
}

// Min and max propagate NaN, and order -0 below +0, as the hardware's own instructions do.
template <class T> GRAFT_INLINE T op_min(T a, T b) { return b < a ? b : a; }
template <class T> GRAFT_INLINE T op_max(T a, T b) { return b > a ? b : a; }
#define GRAFT_EXTREME(name, T, instruction, letter, propagates)                             \
  GRAFT_INLINE T name(T a, T b) {                                                           \
    T result;                                                                               \
    asm(instruction " %0, %1, %2;" : "=" letter(result) : letter(a), letter(b));            \
    return propagates || (a == a && b == b) ? result : a + b;                               \
  }
#if __CUDA_ARCH__ >= 800
GRAFT_EXTREME(op_min, f32, "min.NaN.f32", "f", true)
GRAFT_EXTREME(op_max, f32, "max.NaN.f32", "f", true)
#else
GRAFT_EXTREME(op_min, f32, "min.f32", "f", false)
GRAFT_EXTREME(op_max, f32, "max.f32", "f", false)
#endif
GRAFT_EXTREME(op_min, f64, "min.f64", "d", false)
GRAFT_EXTREME(op_max, f64, "max.f64", "d", false)

// Conversions. Each rounds once; a float to an integer truncates and saturates, and NaN gives 0.

// Converts to f32 with round-to-odd, so that rounding again to a narrower type is still correct.
template <class T> GRAFT_INLINE f32 narrow_to_odd(T x) {
  if constexpr (same<T, f32> || sizeof(T) < 4) {
    return f32(x);
  } else {
    f32 toward_zero;
    if constexpr (same<T, f64>) toward_zero = __double2float_rz(x);
    else toward_zero = is_signed<T> ? __ll2float_rz(x) : __ull2float_rz(x);
    return __uint_as_float(__float_as_uint(toward_zero) | (T(toward_zero) != x));
  }
}

template <class To, class From> GRAFT_INLINE To truncated(From x) {
  constexpr bool single = same<From, f32>;
  if (x != x) return 0;
  if constexpr (same<To, i64>) return single ? __float2ll_rz(x) : __double2ll_rz(x);
  else if constexpr (same<To, u64>) return single ? __float2ull_rz(x) : __double2ull_rz(x);
  else if constexpr (same<To, u32>) return single ? __float2uint_rz(x) : __double2uint_rz(x);
  else {
    constexpr i32 highest = i32((1ULL << (8 * sizeof(To) - is_signed<To>)) - 1);
    const i32 whole = single ? __float2int_rz(x) : __double2int_rz(x);
    return To(op_max(op_min(whole, highest), is_signed<To> ? -highest - 1 : 0));
  }
}

template <class To> GRAFT_INLINE To narrow_fragment(Vector<f32, 8> x) {
  Vector<u32, 4> pairs;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const f32 low = x.at[2 * i], high = x.at[2 * i + 1];
    if constexpr (same<To, Vector<f16, 8>>)
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pairs.at[i]) : "f"(high), "f"(low));
    else
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pairs.at[i]) : "f"(high), "f"(low));
  }
  return as_bits<To>(pairs);
}

template <class To, class From> GRAFT_INLINE To cast(From x) {
  if constexpr (same<To, From>) {
    return x;
  } else if constexpr (same<To, Vector<f16, 8>> || same<To, Vector<bf16, 8>>) {
    return narrow_fragment<To>(x);
  } else if constexpr (same<From, f16>) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return cast<To>(wide);
  } else if constexpr (same<From, bf16>) {
    return cast<To>(__uint_as_float(u32(x.bits) << 16));
  } else if constexpr (same<To, f16>) {
    f16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(narrow_to_odd(x)));
    return narrow;
  } else if constexpr (same<To, bf16>) {
    bf16 narrow;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(narrow_to_odd(x)));
#else
    const u32 bits = __float_as_uint(narrow_to_odd(x));
    narrow.bits = x != x ? 0x7fff : u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
    return narrow;
  } else if constexpr (is_float<From> && !is_float<To> && !same<To, bool>) {
    return truncated<To>(x);
  } else {
    return To(x);
  }
}

// Warp reductions. Each combines the lanes of a warp whose numbers differ only in the bits of
// `Lanes`, and gives all of them the same result.

#define GRAFT_ACROSS_THREADS(name, combine)                                                 \
  template <int Lanes, class T> GRAFT_INLINE T name(T x) {                                  \
    _Pragma("unroll") for (int bit = 16; bit > 0; bit /= 2) {                               \
      if (Lanes & bit) x = combine(x, T(__shfl_xor_sync(~0u, +x, bit)));                    \
    }                                                                                       \
    return x;                                                                               \
  }
GRAFT_ACROSS_THREADS(sum_of_threads, op_add)
GRAFT_ACROSS_THREADS(product_of_threads, op_mul)
GRAFT_ACROSS_THREADS(max_of_threads, op_max)
GRAFT_ACROSS_THREADS(min_of_threads, op_min)

template <class T> GRAFT_INLINE T shuffle(T x, i32 thread) { return T(__shfl_sync(~0u, +x, thread)); }

GRAFT_INLINE void barrier() { __syncthreads(); }
GRAFT_INLINE void assume_32_bit_indices() {}

GRAFT_INLINE f32 exp2_approx(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Asynchronous copies to shared memory. Before sm_80 they are synchronous.

GRAFT_INLINE u32 shared_address(const void* at) { return u32(__cvta_generic_to_shared(at)); }

template <class T> GRAFT_INLINE void copy_async(T* to, i32 at, const T* from, i64 index, bool wanted) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :: "r"(shared_address(to) + at * u32(sizeof(T))),
                  "l"(__cvta_generic_to_global(from + (wanted ? index : 0))), "r"(wanted ? 16 : 0)
               : "memory");
#else
  store(to + at, load<16 / sizeof(T)>(from + index, wanted));
#endif
}
GRAFT_INLINE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}
GRAFT_INLINE void wait_copies(int pending) {
#if __CUDA_ARCH__ >= 800
  if (pending == 0) asm volatile("cp.async.wait_group 0;" ::: "memory");
  else asm volatile("cp.async.wait_group 1;" ::: "memory");
#endif
}

// Tensor cores. A fragment is a thread's share of a 16 x 16 matrix.

#define GRAFT_LDMATRIX(name, modifier)                                                      \
  template <class T> GRAFT_INLINE Vector<T, 8> name(const T* from, i32 at) {                \
    Vector<u32, 4> r;                                                                       \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0,%1,%2,%3}, [%4];" \
                 : "=r"(r.at[0]), "=r"(r.at[1]), "=r"(r.at[2]), "=r"(r.at[3])               \
                 : "r"(shared_address(from) + at * 2) : "memory");                          \
    return as_bits<Vector<T, 8>>(r);                                                        \
  }
GRAFT_LDMATRIX(ldmatrix, "")
GRAFT_LDMATRIX(ldmatrix_trans, ".trans")

// One instruction computes 8 of the 16 columns.
#define GRAFT_MMA(T)                                                                        \
  template <class Sums> GRAFT_INLINE Sums mma(Vector<T, 8> left, Vector<T, 8> right, Sums c) { \
    const auto a = as_bits<Vector<u32, 4>>(left), b = as_bits<Vector<u32, 4>>(right);       \
    _Pragma("unroll") for (int i = 0; i < 2; ++i) {                                         \
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." #T "." #T ".f32 "               \
          "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                           \
          : "+f"(c.at[4 * i]), "+f"(c.at[4 * i + 1]), "+f"(c.at[4 * i + 2]), "+f"(c.at[4 * i + 3]) \
          : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]),                         \
            "r"(b.at[2 * i]), "r"(b.at[2 * i + 1]));                                        \
    }                                                                                       \
    return c;                                                                               \
  }
GRAFT_MMA(f16)
GRAFT_MMA(bf16)
