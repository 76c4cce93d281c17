// Instructions against references that share nothing with the simulator: values worked out from the
// PTX manual, the host's own arithmetic, and the C library.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "sim/rig.hpp"

using namespace graft;

namespace {

/// Runs `code` in one thread, and returns its result: %h, %r or %d, of 16, 32 or 64 bits.
std::uint64_t evaluate_ptx(const std::string& code) {
  test::Rig rig({R"(.version 9.0
    .entry k(.param .u64 out) {
      .reg .pred %p; .reg .b16 %h; .reg .b32 %r, %t; .reg .b64 %d, %a;
      mov.b16 %h, 0; mov.b32 %r, 0; mov.b64 %d, 0;
      )" + code + R"(;
      cvt.u64.u16 %a, %h; or.b64 %d, %d, %a; cvt.u64.u32 %a, %r; or.b64 %d, %d, %a;
      ld.param.u64 %a, [out]; st.global.u64 [%a], %d;
    })",
                 "", ""});
  const std::uint64_t out = rig.unwritten(8);
  rig.run("k", {1, 1, 1}, {1, 1, 1}, {out});
  return rig.get<std::uint64_t>(out, 1)[0];
}

/// Edge values, then random bits, then random values near 1.
template <class T>
std::vector<T> sample_values(unsigned seed) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{0,
                        1,
                        2,
                        static_cast<T>(-1),
                        Limits::max(),
                        Limits::lowest(),
                        Limits::min(),
                        Limits::denorm_min(),
                        Limits::infinity(),
                        Limits::quiet_NaN()};
  std::mt19937_64 random(seed);
  std::ranges::shuffle(values, random);
  while (values.size() < 1024) {
    const std::uint64_t bits = random();
    std::memcpy(&values.emplace_back(), &bits, sizeof(T));
    const double small =
        std::ldexp(static_cast<std::int32_t>(random()), -24 - static_cast<int>(random() % 10));
    values.push_back(static_cast<T>(std::is_unsigned_v<T> ? std::abs(small) : small));
  }
  return values;
}

template <class T>
struct Formula {
  const char* text;
  T (*reference)(T a, T b);
};

/// Runs each formula as a kernel over pairs of samples.
template <class T, class Reference, class Agrees>
void check_formulas(const cuda::Nvrtc& nvrtc, const std::string& type,
                    const std::vector<Formula<Reference>>& formulas, Agrees agrees) {
  std::string source = "using T = " + type + "; using U = unsigned long long;\n";
  for (std::size_t i = 0; i < formulas.size(); ++i) {
    source += "extern \"C\" __global__ void k" + std::to_string(i) +
              "(T* x, T* y, T* z) { T a = x[threadIdx.x], b = y[threadIdx.x]; z[threadIdx.x] = " +
              formulas[i].text + "; }\n";
  }
  test::Rig rig(nvrtc.compile(source, "compute_90"));
  const std::vector<T> a = sample_values<T>(1);
  const std::vector<T> b = sample_values<T>(2);
  for (std::size_t i = 0; i < formulas.size(); ++i) {
    const std::uint64_t out = rig.unwritten(a.size() * sizeof(T));
    rig.run("k" + std::to_string(i), {1, 1, 1}, {a.size(), 1, 1}, {rig.put(a), rig.put(b), out});
    const std::vector<T> results = rig.get<T>(out, a.size());
    std::size_t j = 0;
    while (j < a.size() && agrees(results[j], formulas[i].reference(a[j], b[j]))) ++j;
    CHECK_MESSAGE(j == a.size(), type, " ", std::string(formulas[i].text), " of ", +a[j], " and ",
                  +b[j], " gives ", +results[j]);
  }
}

#define FORMULA(...) {#__VA_ARGS__, [](T a, [[maybe_unused]] T b) -> T { return __VA_ARGS__; }}

template <class T>
void check_integers(const cuda::Nvrtc& nvrtc, const std::string& type) {
  using U = unsigned long long;
  check_formulas<T, T>(
      nvrtc, type,
      {FORMULA(U(a) + b), FORMULA(U(a) - b), FORMULA(U(a) * b + 3), FORMULA(0 - U(a)),
       FORMULA(b == 0 || b == T(-1) ? 0 : a / b), FORMULA(b == 0 || b == T(-1) ? 0 : a % b),
       FORMULA(a / 7), FORMULA(a % 10), FORMULA(a < b ? a : b), FORMULA(a > b ? a : b),
       FORMULA((a & b) | (~a ^ (b >> 3))), FORMULA(U(a) << (b & 7)), FORMULA(a >> (b & 7)),
       FORMULA((a >> 2) & 15), FORMULA(a <= b && a != 1), FORMULA((signed char)a + (short)b),
       FORMULA(float(a) < double(b)), FORMULA(T(float(a >> 2))), FORMULA(T(double(a >> 2)))},
      [](T got, T expected) { return got == expected; });
}

template <class F>
void check_exact_floats(const cuda::Nvrtc& nvrtc, const std::string& type) {
  using T = F;
  using std::ceil, std::copysign, std::fabs, std::floor, std::fma, std::fmod, std::rint, std::sqrt;
  check_formulas<T, T>(
      nvrtc, type,
      {FORMULA(a + b), FORMULA(a - b), FORMULA(a * b + a), FORMULA(a / b), FORMULA(1 / a),
       FORMULA(fma(a, b, a)), FORMULA(sqrt(a)), FORMULA(floor(a)), FORMULA(ceil(a)),
       FORMULA(rint(a)), FORMULA(-fabs(a)), FORMULA(copysign(a, b)), FORMULA(fmod(a, b)),
       FORMULA(float(a)), FORMULA((a < b) + 2 * (a >= b) + 4 * (a != b) + 8 * !(a > b))},
      [](T got, T expected) {
        return std::isnan(expected)
                   ? std::isnan(got)
                   : got == expected && std::signbit(got) == std::signbit(expected);
      });
}

template <class F>
void check_math(const cuda::Nvrtc& nvrtc, const std::string& type) {
  using T = long double;
  using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh, std::cos, std::cosh,
      std::erf, std::exp, std::expm1, std::log, std::log1p, std::pow, std::sin, std::sinh, std::tan,
      std::tanh;
  check_formulas<F, T>(
      nvrtc, type,
      {FORMULA(exp(a)), FORMULA(expm1(a)), FORMULA(log(a)), FORMULA(log1p(a)), FORMULA(tanh(a)),
       FORMULA(erf(a)), FORMULA(sin(a)), FORMULA(cos(a)), FORMULA(tan(a)), FORMULA(asin(a)),
       FORMULA(acos(a)), FORMULA(atan(a)), FORMULA(sinh(a)), FORMULA(cosh(a)), FORMULA(asinh(a)),
       FORMULA(acosh(a)), FORMULA(atanh(a)), FORMULA(pow(a, b))},
      [](F got, T exact) {
        const auto rounded = static_cast<F>(exact);
        if (!std::isfinite(rounded))
          return got == rounded || (std::isnan(got) && std::isnan(exact));
        const F ulp = std::abs(rounded) - std::nextafter(std::abs(rounded), F{-1});
        return std::abs(got - exact) <= 4 * static_cast<T>(ulp);
      });
}

}  // namespace

TEST_CASE("instructions whose edges differ from C++") {
  const std::vector<std::pair<std::string, std::uint64_t>> cases{
      {"shl.b32 %r, 1, 33", 0},
      {"shr.s32 %r, -8, 99", 0xffffffff},
      {"shr.u16 %h, 0x8000, 15", 1},
      {"shr.s16 %h, 0x8000, 14", 0xfffe},
      {"div.s32 %r, 0x80000000, -1", 0x80000000},
      {"mul.hi.s64 %d, -2, 0x4000000000000000", ~0ULL},
      {"mad.wide.s32 %d, -2, 3, 10", 4},
      {"mul.wide.u16 %r, 0xffff, 0xffff", 0xfffe0001},
      {"add.cc.u32 %t, -1, 1; addc.u32 %r, 5, 0", 6},
      {"sub.cc.u32 %t, 0, 1; subc.u32 %r, 5, 0", 4},
      {"mad.lo.cc.u32 %t, -1, 1, 1; madc.hi.u32 %r, -1, -1, 0", 0xffffffff},
      {"bfe.s32 %r, 0xabcd, 8, 8", 0xffffffab},
      {"bfe.u64 %d, -1, 60, 8", 15},
      {"bfi.b32 %r, 0xff, 0x1001, 4, 4", 0x10f1},
      {"prmt.b32 %r, 0x44332211, 0x88776655, 0xf740", 0xff885511},
      {"dp4a.u32.u32 %r, 0xff030201, 0x02060504, 1", 543},
      {"dp4a.s32.u32 %r, 0xff030201, 0x02060504, 1", 31},
      {"dp2a.lo.u32.u32 %r, 0xffff0003, 0x7f7f0205, 0", 131085},
      {"dp2a.hi.s32.s32 %r, 0xffff0003, 0x02fb7f7f, 0", 0xffffffef},
      {"shf.l.wrap.b32 %r, 0x80000000, 1, 33", 3},
      {"shf.r.clamp.b32 %r, 1, 2, 40", 2},
      {"clz.b64 %r, 1", 63},
      {"popc.b32 %r, 0xf0f", 8},
      {"brev.b32 %r, 6", 0x60000000},
      {"mov.b64 %d, {1, 2}", 0x200000001},
      {"mov.b64 {_, %r}, 0x700000001", 7},
      {"setp.hi.u32 %p, -1, 1; selp.b32 %r, 3, 4, %p", 3},
      {"setp.num.f32 %p, 0f7FC00000, 0f00000000; @!%p mov.b32 %r, 9", 9},
      {"setp.eq.ftz.f32 %p, 0f00000001, 0f00000000; selp.b32 %r, 3, 4, %p", 3},
      {"cvt.rzi.s32.f32 %r, 0f4F32D05E", 0x7fffffff},  // 3e9
      {"cvt.rzi.u32.f32 %r, 0fBF800000", 0},
      {"cvt.rzi.s32.f32 %r, 0f7FC00000", 0},
      {"cvt.rzi.s64.f32 %d, 0f7FC00000", 1ULL << 63},
      {"cvt.rni.s32.f32 %r, 0f40200000", 2},  // 2.5
      {"cvt.rz.f32.u32 %r, -1", 0x4f7fffff},
      {"cvt.rp.f32.f64 %r, 0d3FF0000000000001", 0x3f800001},
      {"cvt.sat.f32.f32 %r, 0f40000000", 0x3f800000},
      {"cvt.s32.s8 %r, 0x180", 0xffffff80},
      {"cvt.rn.f16.f64 %h, 0d3FF0020000000001", 0x3c01},  // Just past a tie.
      {"cvt.rn.f16.f32 %h, 0f477FF000", 0x7c00},          // 65520
      {"cvt.rn.bf16.f32 %h, 0f3F818000", 0x3f82},
      {"mov.b16 %h, 0x8001; cvt.f32.f16 %r, %h; mov.b16 %h, 0", 0xb3800000},
      {"add.rz.f32 %r, 0f3F800000, 0f33C00000", 0x3f800000},
      {"fma.rm.f32 %r, 0f3F800000, 0f3F800000, 0f80000001", 0x3f7fffff},
      {"mul.ftz.f32 %r, 0f80000001, 0f7E800000", 0x80000000},
      {"min.f32 %r, 0f7FC00000, 0f3F800000", 0x3f800000},
      {"min.f32 %r, 0f00000000, 0f80000000", 0x80000000},
      {"max.NaN.f32 %r, 0f7FC00000, 0f3F800000", 0x7fffffff},
      {"copysign.f32 %r, 0fBF800000, 0f40000000", 0xc0000000},
  };
  for (const auto& each : cases) CHECK_MESSAGE(evaluate_ptx(each.first) == each.second, each.first);
}

TEST_CASE("compiled arithmetic agrees with the host's") {
  const auto nvrtc = test::find_nvrtc();
  if (!nvrtc) return;
  check_integers<std::int8_t>(*nvrtc, "signed char");
  check_integers<std::uint8_t>(*nvrtc, "unsigned char");
  check_integers<std::int16_t>(*nvrtc, "short");
  check_integers<std::uint16_t>(*nvrtc, "unsigned short");
  check_integers<std::int32_t>(*nvrtc, "int");
  check_integers<std::uint32_t>(*nvrtc, "unsigned");
  check_integers<std::int64_t>(*nvrtc, "long long");
  check_integers<std::uint64_t>(*nvrtc, "unsigned long long");
  check_exact_floats<float>(*nvrtc, "float");
  check_exact_floats<double>(*nvrtc, "double");
  check_math<float>(*nvrtc, "float");
  check_math<double>(*nvrtc, "double");
}

TEST_CASE("shuffles, votes, atomics and divergent loops") {
  const auto nvrtc = test::find_nvrtc();
  if (!nvrtc) return;
  test::Rig rig(nvrtc->compile(R"(
    extern "C" __global__ void lanes(int* out, int* total) {
      int t = threadIdx.y * 8 + threadIdx.x, steps = 0;
      for (int n = t + 1; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
      out += 6 * t;
      out[0] = __shfl_xor_sync(~0u, steps, 1);
      out[1] = __shfl_up_sync(~0u, t, 2, 8);
      out[2] = __shfl_down_sync(~0u, t, 3, 16);
      out[3] = __shfl_sync(~0u, t, 5, 4);
      out[4] = __ballot_sync(~0u, t % 4 == 0) + __any_sync(~0u, t == 40);
      out[5] = t % 32 < 16 ? __shfl_sync(0xffff, t, 3) : -1;
      atomicAdd(total, t);
      atomicMax(total + 1, -t);
    })",
                               "compute_90"));

  const std::uint64_t out = rig.unwritten(64 * 6 * 4), total = rig.put(std::vector{0, -99});
  rig.run("lanes", {1, 1, 1}, {8, 8, 1}, {out, total});
  std::vector<int> expected;
  for (int t = 0; t < 64; ++t) {
    int steps = 0;
    for (int n = (t ^ 1) + 1; n != 1; ++steps) n = n % 2 != 0 ? 3 * n + 1 : n / 2;
    expected.insert(expected.end(),
                    {steps, t % 8 < 2 ? t : t - 2, t % 16 < 13 ? t + 3 : t, t / 4 * 4 + 1,
                     0x11111111 + t / 32, t % 32 < 16 ? t / 32 * 32 + 3 : -1});
  }
  CHECK(rig.get<int>(out, expected.size()) == expected);
  CHECK(rig.get<int>(total, 2) == std::vector{63 * 32, 0});
}
