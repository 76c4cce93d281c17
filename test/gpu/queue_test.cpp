// Runs that return once they are queued, and the choice of a GPU.
#include <graft/ir.hpp>
#include <graft/runtime/model.hpp>

#include "gpu/space_check.hpp"
#include "runtime/cuda/stream.hpp"
#include "sim/rig.hpp"
#include "system/file.hpp"

using namespace graft;

namespace {

/// The driver under test, with a count of the calls that wait for the GPU or may do so.
struct WatchedDriver {
  static inline cuda::DriverApi api;
  static inline int waits = 0;
  static inline std::vector<int> ordinals;

  static Device fresh() {
    api = test::driver_under_test();
    const auto count = [](auto& entry) {
      entry = [inner = entry](auto... arguments) {
        ++waits;
        return inner(arguments...);
      };
    };
    count(api.cuStreamSynchronize);
    count(api.cuEventSynchronize);
    count(api.cuMemAlloc);
    count(api.cuMemFree);
    count(api.cuMemHostAlloc);
    count(api.cuMemFreeHost);
    count(api.cuMemcpyHtoDAsync);
    count(api.cuMemcpyDtoHAsync);
    api.cuDeviceGet = [inner = api.cuDeviceGet](int* device, int ordinal) {
      ordinals.push_back(ordinal);
      return inner(device, ordinal);
    };
    static constexpr runtime::Driver driver{"watched", "cuda", [](const RunOptions& options) {
                                              return cuda::open_stream(api, options.gpu);
                                            }};
    return Device(driver);
  }
};

/// Gives rows of `table table`, and the table itself.
Executable compile_lookup(Context& context, const CompileOptions& options) {
  const runtime::TemporaryFolder folder;
  const std::string path = folder.path() + "/lookup.mlir";
  runtime::write_file_atomically(path, R"(
    func.func @main(%table: tensor<2x2xf32>, %at: tensor<2xi64>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
      %square = nn.matmul %table, %table : tensor<2x2xf32>
      %rows = prim.gather %square, %at {first_axis = 0, sources = [-1, 1]} : tensor<2x2xf32>
      func.return %rows, %table
    })");
  return compile(load_model(context, path), options);
}

template <class Runner>
std::vector<DeviceTensor> lookup_inputs(Runner& runner, std::int64_t second_row) {
  Tensor table(ElementType::f32, {2, 2}), at(ElementType::i64, {2});
  std::ranges::copy(std::array<float, 4>{1, 2, 3, 4}, table.elements<float>().begin());
  std::ranges::copy(std::array<std::int64_t, 2>{1, second_row},
                    at.elements<std::int64_t>().begin());
  return {runner.upload(table), runner.upload(at)};
}

bool holds(const Tensor& got, const std::array<float, 4>& expected) {
  return std::ranges::equal(got.elements<float>(), expected);
}

}  // namespace

TEST_CASE("a repeated run that is queued makes no call that waits") {
  if (!test::can_compile_cuda()) return;
  for (void* const stream : {static_cast<void*>(nullptr), cuda::default_stream()}) {
    Context context;
    Session session = compile_lookup(context, {.target = WatchedDriver::fresh()}).session();
    const std::vector inputs = lookup_inputs(session, 0);
    std::vector<DeviceTensor> first, second;
    session.enqueue(inputs, first, stream);
    session.enqueue(inputs, second, stream);
    WatchedDriver::waits = 0;
    // These are launched, recorded and replayed; and other addresses then drop the graph.
    for (int run = 0; run < 4; ++run) session.enqueue(inputs, first, stream);
    session.enqueue(std::vector{first[0], inputs[1]}, second, stream);
    CHECK(WatchedDriver::waits == 0);
    CHECK(holds(session.download(second[0]), {175, 254, 379, 550}));
    CHECK(holds(session.download(second[1]), {15, 22, 7, 10}));
  }
}

TEST_CASE("a queued run follows the one before it on another stream") {
  if (!test::can_compile_cuda()) return;
  Context context;
  const Executable model = compile_lookup(context, {.target = test::gpu_under_test()});
  const std::vector inputs = lookup_inputs(model, 0);
  std::vector<DeviceTensor> first, second;
  model.enqueue(inputs, first, nullptr);
  model.run_on_device(std::vector{first[0], inputs[1]}, second);
  CHECK(holds(model.download(second[0]), {175, 254, 379, 550}));
}

TEST_CASE("a bad index in a queued run is reported by the next wait, once") {
  if (!test::can_compile_cuda()) return;
  Context context;
  Session session = compile_lookup(context, {.target = test::gpu_under_test()}).session();
  const std::vector good = lookup_inputs(session, 0), bad = lookup_inputs(session, 7);
  std::vector<DeviceTensor> outputs;
  const std::string error = test::error_of([&] {
    session.enqueue(bad, outputs);
    session.enqueue(good, outputs);
    session.wait();
  });
  CHECK_SAYS(error, "index 7");
  session.enqueue(good, outputs);
  CHECK(holds(session.download(outputs[0]), {15, 22, 7, 10}));
}

TEST_CASE("a bad index fails the caller's own wait for its stream") {
  if (!test::can_compile_cuda()) return;
  Context context;
  Session session = compile_lookup(context, {.target = WatchedDriver::fresh()}).session();
  const std::vector bad = lookup_inputs(session, 7);
  std::vector<DeviceTensor> outputs;
  const cuda::DriverApi& api = WatchedDriver::api;
  cuda::Handle primary = nullptr;
  api.cuDevicePrimaryCtxRetain(&primary, 0);
  // A real GPU may be so quick that the call itself reports it.
  std::string error =
      test::error_of([&] { session.enqueue(bad, outputs, cuda::default_stream()); });
  api.cuCtxPushCurrent(primary);
  CHECK(cuda::is_kernel_fault(api.cuStreamSynchronize(cuda::default_stream())));
  api.cuCtxPopCurrent(&primary);
  error += test::error_of([&] { session.wait(); });
  CHECK_SAYS(error, "index 7");
}

TEST_CASE("a model and its sessions use the GPU that was asked for") {
  if (!test::can_compile_cuda() || test::gpu_under_test() != Device::cuda_sim) return;
  Context context;
  WatchedDriver::ordinals.clear();
  const Executable model = compile_lookup(context, {.target = WatchedDriver::fresh(), .gpu = 3});
  CHECK(model.session().report().gpu == 3);
  CHECK(WatchedDriver::ordinals == std::vector{3, 3});
  CHECK_SAYS(
      test::error_of([&] { compile_lookup(context, {.target = Device::cuda_sim, .gpu = 99}); }),
      "GPU 99");
}
