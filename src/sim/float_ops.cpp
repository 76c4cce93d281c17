// Floating-point arithmetic. An `.approx` instruction gives the C library's result, which is within
// the hardware's stated error but need not have its bits.
#include "sim/floats.hpp"
#include "sim/lanewise.hpp"

namespace graft::sim {
namespace {

template <class T>
struct Real {
  static T add(T a, T b, T /*c*/) { return a + b; }
  static T sub(T a, T b, T /*c*/) { return a - b; }
  static T mul(T a, T b, T /*c*/) { return a * b; }
  static T div(T a, T b, T /*c*/) { return a / b; }
  static T fma(T a, T b, T c) { return std::fma(a, b, c); }
  static T rcp(T a, T /*b*/, T /*c*/) { return 1 / a; }
  static T sqrt(T a, T /*b*/, T /*c*/) { return std::sqrt(a); }
  static T rsqrt(T a, T /*b*/, T /*c*/) { return 1 / std::sqrt(static_cast<double>(a)); }
  static T neg(T a, T /*b*/, T /*c*/) { return -a; }
  static T abs(T a, T /*b*/, T /*c*/) { return std::abs(a); }
  static T copysign(T sign, T magnitude) { return std::copysign(magnitude, sign); }

  // A NaN loses unless `.NaN` is given, and -0 is less than +0.
  static T min(T a, T b, T /*c*/) {
    return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
  }
  static T max(T a, T b, T /*c*/) {
    return std::isnan(b) || a > b || (a == b && !std::signbit(a)) ? a : b;
  }
  static T min_nan(T a, T b, T c) { return std::isunordered(a, b) ? a + b : min(a, b, c); }
  static T max_nan(T a, T b, T c) { return std::isunordered(a, b) ? a + b : max(a, b, c); }
};

struct Approximate {
  static float ex2(float a, float /*b*/, float /*c*/) { return std::exp2(a); }
  static float lg2(float a, float /*b*/, float /*c*/) { return std::log2(a); }
  static float sin(float a, float /*b*/, float /*c*/) { return std::sin(a); }
  static float cos(float a, float /*b*/, float /*c*/) { return std::cos(a); }
  static float tanh(float a, float /*b*/, float /*c*/) { return std::tanh(a); }
  static float div(float a, float b, float /*c*/) {
    return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
  }
  // The approximate `rcp` and `rsqrt` of f64 read and produce only the upper 32 bits of a double.
  static double upper(double a) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(a) >> 32 << 32);
  }
  static double rcp(double a, double /*b*/, double /*c*/) { return upper(1 / upper(a)); }
  static double rsqrt(double a, double /*b*/, double /*c*/) {
    return upper(1 / std::sqrt(upper(a)));
  }
};

template <class T>
using Arithmetic = void (*)(T* __restrict results, const T* a, const T* b, const T* c);

template <class T, T (*function)(T, T, T)>
[[gnu::noinline]] void over_lanes(T* __restrict results, const T* a, const T* b, const T* c) {
  for (int lane = 0; lane < warp_size; ++lane) results[lane] = function(a[lane], b[lane], c[lane]);
}

template <class T>
[[gnu::noinline]] void run_arithmetic(Arithmetic<T> arithmetic, const Instruction& instruction,
                                      Warp& warp, Mask active) {
  std::array<const T*, 3> sources{};
  std::array<Lanes<T>, 3> flushed;
  for (int i = 0; i < 3; ++i) {
    if (i >= instruction.count) {
      sources[i] = sources[0];
      continue;
    }
    sources[i] = warp.lanes<T>(instruction.operands[i + 1]);
    if (instruction.flushes) {
      std::memcpy(flushed[i].data(), sources[i], sizeof flushed[i]);
      for (T& x : flushed[i]) x = flush_subnormal(x);
      sources[i] = flushed[i].data();
    }
  }
  Lanes<T> results;
  {
    const RoundingScope scope(instruction.rounding);
    arithmetic(results.data(), sources[0], sources[1], sources[2]);
  }
  if constexpr (sizeof(T) == 4) {  // Single precision produces only the canonical NaN.
    for (T& x : results) x = std::isnan(x) ? std::bit_cast<float>(0x7fffffff) : x;
  }
  if (instruction.flushes) {
    for (T& x : results) x = flush_subnormal(x);
  }
  if (instruction.saturates) {
    for (T& x : results) x = saturate(x);
  }
  warp.write(instruction.operands[0], results, active);
}

template <class T, Arithmetic<T> arithmetic>
void arithmetic_handler(const Instruction& instruction, Warp& warp, Mask active) {
  run_arithmetic(arithmetic, instruction, warp, active);
}

template <class T, T (*function)(T, T, T)>
constexpr Handler real = arithmetic_handler<T, over_lanes<T, function>>;

// Math functions are mostly fused multiply-adds, and a library call for each lane is slow.
#ifdef __x86_64__
template <class T>
[[gnu::noinline, gnu::target("fma")]] void hardware_fma(T* __restrict results, const T* a,
                                                        const T* b, const T* c) {
  for (int lane = 0; lane < warp_size; ++lane) results[lane] = std::fma(a[lane], b[lane], c[lane]);
}
#endif

template <class T>
Handler fma_handler() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) return arithmetic_handler<T, hardware_fma<T>>;
#endif
  return real<T, Real<T>::fma>;
}

struct FloatForm {
  Handler run = nullptr;
  std::uint8_t sources = 0;
};

template <class T>
FloatForm approximate_form(const Decoding& d) {
  using A = Approximate;
  const std::string_view op = d.opcode();
  if constexpr (sizeof(T) == 4) {
    if (op == "ex2") return {real<T, A::ex2>, 1};
    if (op == "lg2") return {real<T, A::lg2>, 1};
    if (op == "sin") return {real<T, A::sin>, 1};
    if (op == "cos") return {real<T, A::cos>, 1};
    if (op == "tanh") return {real<T, A::tanh>, 1};
    if (op == "div") return {real<T, A::div>, 2};
    if (op == "rcp") return {real<T, Real<T>::rcp>, 1};
    if (op == "sqrt") return {real<T, Real<T>::sqrt>, 1};
  } else if (d.instruction.flushes) {
    if (op == "rcp") return {real<T, A::rcp>, 1};
    if (op == "rsqrt") return {real<T, A::rsqrt>, 1};
  }
  if (op == "rsqrt") return {real<T, Real<T>::rsqrt>, 1};
  return {};
}

template <class T>
FloatForm float_form(Decoding& d) {
  using R = Real<T>;
  const std::string_view op = d.opcode();
  if (op == "copysign") return {lanewise<R::copysign>, 2};
  d.instruction.flushes = d.take("ftz");
  if (d.take("approx")) return approximate_form<T>(d);
  if (op == "neg") return {real<T, R::neg>, 1};
  if (op == "abs") return {real<T, R::abs>, 1};
  if (op == "min") return {d.take("NaN") ? real<T, R::min_nan> : real<T, R::min>, 2};
  if (op == "max") return {d.take("NaN") ? real<T, R::max_nan> : real<T, R::max>, 2};
  d.instruction.saturates = d.take("sat");
  if (!d.take_rounding() && op == "div") d.take("full");
  if (op == "add") return {real<T, R::add>, 2};
  if (op == "sub") return {real<T, R::sub>, 2};
  if (op == "mul") return {real<T, R::mul>, 2};
  if (op == "div") return {real<T, R::div>, 2};
  if (op == "fma" || op == "mad") return {fma_handler<T>(), 3};
  if (op == "rcp") return {real<T, R::rcp>, 1};
  if (op == "sqrt") return {real<T, R::sqrt>, 1};
  return {};
}

}  // namespace

bool decode_float(Decoding& d, Type type) {
  if (type.width < 32) return false;
  const FloatForm form = type.width == 32 ? float_form<float>(d) : float_form<double>(d);
  if (form.run == nullptr) return false;
  d.operands(type, form.sources);
  d.instruction.count = form.sources;
  d.instruction.run = form.run;
  return true;
}

}  // namespace graft::sim
