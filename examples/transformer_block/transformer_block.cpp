// Builds one transformer encoder block and compiles it. Prints its kernels and their times, and
// checks its result against the interpreter.
#include <algorithm>
#include <cstdio>
#include <graft/runtime/executable.hpp>
#include <graft/tensor/ops.hpp>
#include <map>
#include <random>

using namespace graft;

namespace {

constexpr std::int64_t batch = 4, length = 128, heads = 8, width = 256;

Tensor random_tensor(Ints shape, float spread, std::mt19937& random) {
  Tensor tensor(ElementType::f32, std::move(shape));
  std::uniform_real_distribution<float> uniform(-spread, spread);
  for (float& element : tensor.elements<float>()) element = uniform(random);
  return tensor;
}

Program make_block(Context& context) {
  Program program(context);
  Builder top(program.body());
  const Type tokens = context.type(TensorType{ElementType::f32, {batch, length, width}});
  const Block body = func::create(top, "main", {tokens}, {tokens})->body.front();
  ops::Builder b{Builder(body)};

  std::mt19937 random(1);
  const auto weights = [&](Ints shape) {
    return b.constant(random_tensor(std::move(shape), 0.1F, random));
  };
  const auto linear = [&](ops::Expr x, std::int64_t outputs) {
    const ops::Expr product = matmul(x, weights({x.dim(-1).value(), outputs}));
    return product + weights({outputs});
  };
  const auto layer_norm = [&](ops::Expr x) {
    const ops::Expr scaled = standardize(x, {-1}, 1e-5).values * (weights({width}) + 1);
    return scaled + weights({width});
  };
  const auto by_head = [&](ops::Expr x, const Ints& order) {
    return transpose(unflatten(x, -1, {heads, width / heads}), order);
  };

  const ops::Expr x = b(body.argument(0));
  const ops::Expr queries = by_head(linear(x, width), {0, 2, 1, 3});
  const ops::Expr keys = by_head(linear(x, width), {0, 2, 3, 1});
  const ops::Expr values = by_head(linear(x, width), {0, 2, 1, 3});
  const ops::Expr attention = softmax(matmul(queries, keys) * std::sqrt(1.0 * heads / width), {-1});
  const ops::Expr mixed = flatten(transpose(matmul(attention, values), {0, 2, 1, 3}), 2, 4);
  const ops::Expr attended = layer_norm(x + linear(mixed, width));
  const ops::Expr hidden = linear(attended, 4 * width);
  const ops::Expr gelu = hidden * 0.5 * (erf(hidden * std::sqrt(0.5)) + 1);
  b.ir().create(func::Return{{layer_norm(attended + linear(gelu, width))}});
  return program;
}

void show_ops(const Program& program) {
  std::map<std::string, int> counts;
  int total = 0;
  program.walk([&](Operation op) {
    if (op.num_results() == 0) return;
    ++counts[std::string(op.name())];
    ++total;
  });
  std::printf("== Before: %d ops\n", total);
  for (const auto& [name, count] : counts) std::printf("  %3d  %s\n", count, name.c_str());
}

void show_cuda(Program program, const std::string& kernel) {
  const std::string source =
      emit(program, Artifact::source, {.target = {.kind = Target::Kind::cuda}});
  const std::size_t first = source.rfind("extern \"C\"", source.find(kernel));
  const std::string text = source.substr(first, source.find("\n}\n", first) - first);
  std::printf("\n== The last of them as CUDA, for sm_90\n%s\n}\n", text.c_str());
}

double median_ms(const Executable& model, std::span<const Tensor> inputs) {
  std::vector<Tensor> outputs;
  std::vector<double> times(21);
  for (double& time : times) {
    model.run(inputs, outputs);
    time = model.report().run_ms;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

bool run_demo() {
  Context context;
  std::mt19937 random(2);
  const std::vector<Tensor> inputs{random_tensor({batch, length, width}, 1, random)};
  show_ops(make_block(context));

  const Executable fused = compile(make_block(context));
  const std::vector<ProfileEntry> steps = fused.profile(inputs);
  const Report report = fused.report();
  const std::string device(name_of(report.target));
  std::printf("\n== After: %ld kernels and %ld library calls, on %s\n", report.kernels,
              report.library_calls, device.c_str());
  for (const ProfileEntry& step : steps)
    std::printf("  %7.3f ms  %s\n", step.ms, step.name.c_str());
  show_cuda(make_block(context), steps.back().name);

  const Executable unfused =
      compile(make_block(context), {.pipeline = {.fusion = {.enabled = false}}});
  std::printf("\n== Time on %s\n  fused    %7.3f ms\n", device.c_str(), median_ms(fused, inputs));
  const double unfused_ms = median_ms(unfused, inputs);
  std::printf("  unfused  %7.3f ms, in %ld kernels\n", unfused_ms, unfused.report().kernels);

  const Tensor got = fused.run(inputs)[0];
  const Tensor expected = compile(make_block(context), {.target = Device::interp}).run(inputs)[0];
  float largest = 0;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    const float error = std::abs(got.elements<float>()[i] - expected.elements<float>()[i]);
    if (std::isnan(error) || error > largest) largest = error;
  }
  const bool agrees = largest <= 1e-4F;
  std::printf("\n== Against the interpreter: largest difference %.1e, %s\n", largest,
              agrees ? "passed" : "FAILED");
  return agrees;
}

}  // namespace

int main() {
  try {
    return run_demo() ? 0 : 1;
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
