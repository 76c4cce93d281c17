// Whole programs on tensors that stay on the GPU. It reads no file of the build, so it runs
// anywhere.
#include <graft/ir.hpp>
#include <graft/runtime/model.hpp>
#include <thread>

#include "gpu/space_check.hpp"
#include "runtime/cuda/stream.hpp"
#include "sim/rig.hpp"
#include "system/file.hpp"

using namespace graft;

namespace {

constexpr std::int64_t width = 4;

Executable compile_step(Context& context,
                        const CompileOptions& options = {.target = test::gpu_under_test()}) {
  const runtime::TemporaryFolder folder;
  const std::string path = folder.path() + "/step.mlir";
  runtime::write_file_atomically(path, R"(
    func.func @main(%x: tensor<?x4xf32, "n">, %w: tensor<4x4xf32>) -> tensor<?x4xf32, "n"> {
      %p = nn.matmul %x, %w : tensor<?x4xf32, "n">
      %y = prim.sub %p, %x : tensor<?x4xf32, "n">
      func.return %y
    })");
  return compile(load_model(context, path), options);
}

/// Small integers, so that every sum is exact.
Tensor numbers(std::int64_t rows, int seed) {
  Tensor tensor(ElementType::f32, {rows, width});
  for (float& x : tensor.elements<float>()) x = static_cast<float>(seed++ * 5 % 7 - 3);
  return tensor;
}

Tensor step(const Tensor& x, const Tensor& w) {
  Tensor y(ElementType::f32, x.shape());
  for (std::int64_t i = 0; i < y.size(); ++i) {
    float sum = -x.elements<float>()[i];
    for (int p = 0; p < width; ++p) {
      sum += x.elements<float>()[i - i % width + p] * w.elements<float>()[p * width + i % width];
    }
    y.elements<float>()[i] = sum;
  }
  return y;
}

/// Feeds each result back, and runs each step often enough for it to be replayed.
bool iterates_rightly(const Executable& model, std::int64_t rows) {
  const Tensor w = numbers(width, 1);
  Tensor expected = numbers(rows, 2);
  std::vector inputs{model.upload(expected), model.upload(w)};
  for (int trip = 0; trip < 3; ++trip) {
    std::vector<DeviceTensor> outputs;
    for (int run = 0; run < 3; ++run) model.run_on_device(inputs, outputs);
    inputs[0] = outputs[0];
    expected = step(expected, w);
  }
  const Tensor got = model.download(inputs[0]);
  return std::ranges::equal(got.elements<float>(), expected.elements<float>());
}

}  // namespace

TEST_CASE("run_on_device takes its own results back at any size") {
  if (!test::can_compile_cuda()) return;
  Context context;
  const Executable model = compile_step(context);
  for (const std::int64_t rows : {5, 300, 0, 5}) CHECK(iterates_rightly(model, rows));
  CHECK(model.report().kernels == 1);
  CHECK(model.report().library_calls == 1);
}

TEST_CASE("run_on_device serves threads that share a model and threads that do not") {
  if (!test::can_compile_cuda()) return;
  Context context;
  const std::array models{compile_step(context), compile_step(context)};
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, i] {
      for (int rows = 1; rows < 6; ++rows) CHECK(iterates_rightly(models[i % 2], rows + i));
    });
  }
}

TEST_CASE("executables that share a workspace have one stream, arena and cuBLAS handle") {
  if (!test::can_compile_cuda()) return;
  static cuda::DriverApi api;
  static int handles = 0, streams = 0, allocations = 0;
  api = test::driver_under_test();
  api.open_blas = [open = api.open_blas] {
    ++handles;
    return open();
  };
  api.cuStreamCreate = [create = api.cuStreamCreate](auto... arguments) {
    ++streams;
    return create(arguments...);
  };
  api.cuMemAlloc = [allocate = api.cuMemAlloc](auto... arguments) {
    ++allocations;
    return allocate(arguments...);
  };
  static constexpr runtime::Driver counting{
      "counting", "cuda", [](const RunOptions&) { return cuda::open_stream(api); }};

  Context context;
  std::optional first = compile_step(context, {.target = Device(counting)});
  const Executable second = compile_step(context, {.share_with = &*first});
  const std::vector inputs{second.upload(numbers(300, 2)), second.upload(numbers(width, 1))};
  std::vector<DeviceTensor> outputs;
  first->run_on_device(inputs, outputs);
  allocations = 0;
  second.run_on_device(inputs, outputs);
  CHECK(allocations == 0);
  // The arena moves under the other's recording.
  for (const std::int64_t rows : {5, 900, 5, 4000})
    CHECK((iterates_rightly(*first, rows) && iterates_rightly(second, 7)));
  first.reset();
  CHECK(iterates_rightly(second, 7));
  CHECK((handles == 1 && streams == 1));
}
