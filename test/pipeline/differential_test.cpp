// The compiled devices against the interpreter on random programs, and against the C library's long
// double on math functions. GRAFT_SEEDS=FIRST:COUNT[:BATCH] runs other programs.
#include <cstdlib>
#include <sstream>

#include "harness/skip.hpp"
#include "pipeline/random_program.hpp"

using namespace graft;

namespace {

bool has_nvrtc() {
  try {
    test::RandomProgram(0, 1, false).compile_for(Device::cuda_sim);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("NVRTC") == std::string_view::npos) throw;
    test::skip("NVRTC");
    return false;
  }
  return true;
}

/// What is wrong with the programs of these seeds, or nothing. `variant` chooses the options.
std::string try_programs(Device device, unsigned first, unsigned count, unsigned variant) try {
  const bool symbolic = variant % 3 == 0;
  test::RandomProgram program(first, count, symbolic);
  const Executable oracle = program.compile_for(Device::interp);
  const Executable compiled = program.compile_for(
      device, {.fusion = {.enabled = variant % 16 != 1, .launch_cost = variant % 2 * 65536.0}});
  std::mt19937 random(first);
  for (int run = 0; run < (symbolic ? 4 : 2); ++run) {
    const std::vector<Tensor> inputs = program.inputs(random, program.sizes(random), run % 2 == 1);
    const std::vector<Tensor> got = compiled.run(inputs), expected = oracle.run(inputs);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto [seed, ulps] = program.origins[i];
      const std::string why = test::difference(got.at(i), expected[i], ulps);
      if (why.empty()) continue;
      return detail::concat("seed ", seed, ": output ", i, ' ', why, " with sizes ",
                            inputs[0].describe(), '\n',
                            to_string(test::RandomProgram(seed, 1, symbolic).program));
    }
  }
  return {};
} catch (const Error& error) {
  return error.what();
}

void compare_random_programs(Device device, unsigned first, unsigned count) {
  unsigned batch = 10;
  if (const char* seeds = std::getenv("GRAFT_SEEDS")) {
    std::istringstream text(seeds);
    char colon = 0;
    REQUIRE((text >> first >> colon >> count));
    if (text >> colon) text >> batch;
  }
  REQUIRE(batch > 0);
  for (unsigned seed = first; seed < first + count; seed += batch) {
    const unsigned size = std::min(batch, first + count - seed);
    const std::string problem = try_programs(device, seed, size, seed / batch);
    CHECK_MESSAGE(problem.empty(), "GRAFT_SEEDS=", seed, ":", size, ":", batch, " ", problem);
  }
}

/// The greatest error of each function, over floats spread evenly through all bit patterns.
template <class Float>
void sweep_math_functions(Device device, ElementType type, std::int64_t count) {
  using enum ScalarOp;
  using Exact = long double (*)(long double);
  const std::vector<std::pair<ScalarOp, Exact>> functions{
      {exp, expl},     {expm1, expm1l},
      {log, logl},     {log1p, log1pl},
      {tanh, tanhl},   {erf, erfl},
      {sin, sinl},     {cos, cosl},
      {tan, tanl},     {asin, asinl},
      {acos, acosl},   {atan, atanl},
      {sinh, sinhl},   {cosh, coshl},
      {asinh, asinhl}, {acosh, acoshl},
      {atanh, atanhl}, {sigmoid, [](long double v) { return 1 / (1 + expl(-v)); }}};
  test::TensorProgram program;
  const ops::Expr x = program.input({count}, type);
  ops::Exprs outputs;
  for (const auto& function : functions) outputs.push_back(ops::elementwise(function.first, x));
  program.finish(outputs);

  // Half go to where the functions are not flat, which for f64 is a sliver of the patterns.
  std::vector<Tensor> data{Tensor(type, {count})};
  const std::uint64_t step = (std::uint64_t{1} << (8 * sizeof(Float) - 1)) / count * 2;
  std::mt19937_64 random(1);
  for (std::int64_t i = 0; i < count; ++i) {
    data[0].set_bits(i, i * step + (i % 64 == 0 ? 0 : random() % step));
    const double near_one = std::ldexp(static_cast<std::int64_t>(random()), -53 - i / 2 % 24);
    if (i % 2 == 1) data[0].elements<Float>()[i] = static_cast<Float>(near_one);
  }
  const std::vector<Tensor> got = program.compile_for(device).run(data);
  using Limits = std::numeric_limits<Float>;
  for (std::size_t f = 0; f < functions.size(); ++f) {
    long double worst = 0, where = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const long double want = functions[f].second(data[0].elements<Float>()[i]);
      const Float value = got[f].elements<Float>()[i];
      if (value == static_cast<Float>(want) || (std::isnan(value) && std::isnan(want))) continue;
      const int exponent = std::max(std::ilogb(want), Limits::min_exponent - 1);
      const long double ulps =
          std::abs(value - want) / std::ldexp(1.0L, exponent - Limits::digits + 1);
      if (ulps <= worst) continue;
      worst = std::isnan(ulps) ? 1e9 : ulps;
      where = data[0].elements<Float>()[i];
    }
    CHECK_MESSAGE(worst <= 4, name_of(functions[f].first), " of the ", name_of(type), " ", where);
  }
}

}  // namespace

TEST_CASE("random programs on the host") { compare_random_programs(Device::host, 0, 80); }

TEST_CASE("random programs on the simulated GPU") {
  if (has_nvrtc()) compare_random_programs(Device::cuda_sim, 80, 80);
}

TEST_CASE("math functions are within 4 ulp over their whole range, on the host") {
  sweep_math_functions<float>(Device::host, ElementType::f32, 1 << 18);
  sweep_math_functions<double>(Device::host, ElementType::f64, 1 << 15);
}

TEST_CASE("math functions are within 4 ulp over their whole range, on the simulated GPU") {
  if (!has_nvrtc()) return;
  sweep_math_functions<float>(Device::cuda_sim, ElementType::f32, 1 << 16);
  sweep_math_functions<double>(Device::cuda_sim, ElementType::f64, 1 << 14);
}
