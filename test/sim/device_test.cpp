// The runtime's layer over the driver, on the simulator.
#include <graft/support/half.hpp>
#include <thread>

#include "sim/rig.hpp"
#include "system/file.hpp"
#include "system/process.hpp"

using namespace graft;
using test::error_of;

namespace {

/// Adds 1 to the word that its argument points to.
const cuda::CompiledProgram increment{R"(
.version 9.0
.target sm_90
.address_size 64
.visible .entry increment(.param .u64 p) {
  .reg .b32 %r<2>;
  .reg .b64 %rd<1>;
  ld.param.u64 %rd0, [p];
  ld.u32 %r0, [%rd0];
  add.s32 %r1, %r0, 1;
  st.u32 [%rd0], %r1;
  ret;
})",
                                      "", ""};

/// The error from opening a driver that starts with `status` and has this version.
std::string error_from_driver(int status, int version) {
  const runtime::TemporaryFolder folder;
  const std::string path = folder.path() + "/driver";
  runtime::write_file_atomically(
      path + ".cpp",
      "extern \"C\" { int cuGetErrorString(int, const char**) { return 1; }\n"
      "int cuInit(unsigned) { return " +
          std::to_string(status) +
          "; }\n"
          "int cuDriverGetVersion(int* v) { *v = " +
          std::to_string(version) + "; return 0; } }");
  REQUIRE(runtime::run_process({"c++", "-shared", "-fPIC", path + ".cpp", "-o", path}).succeeded());
  return error_of([&] { cuda::open_driver(path); });
}

/// Multiplies small integers, which every type holds exactly, in each layout of the operands.
template <class T>
void check_products(ElementType type, T (*from_int)(int)) {
  test::Rig rig(increment);
  constexpr std::int64_t batch = 2, pitch = 24, item = pitch * pitch;
  const auto value = [](std::int64_t at) { return static_cast<int>(at * at % 11 % 5) - 2; };
  std::vector<T> data(batch * item);
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = from_int(value(i));
  const std::uint64_t input = rig.put(data);

  for (const auto [m, n, k] : {std::array{3, 19, 5}, {1, 4, 7}, {17, 1, 1}}) {
    for (int layout = 0; layout < 8; ++layout) {
      const auto matrices = [&](std::uint64_t address, int bit, std::int64_t step) {
        return (layout & bit) != 0 ? cuda::Matrices{address, 1, pitch, step}
                                   : cuda::Matrices{address, pitch, 1, step};
      };
      const cuda::Gemm g{type,
                         batch,
                         m,
                         n,
                         k,
                         matrices(input, 1, item),
                         matrices(input, 2, 0),
                         matrices(rig.put(data), 4, item)};
      rig.device->gemm(g);
      const auto at = [](const cuda::Matrices& x, int b, int row, int column) {
        return b * x.batch_stride + row * x.row_stride + column * x.column_stride;
      };
      std::vector<T> expected = data;
      for (int index = 0; index < batch * m * n; ++index) {
        const int b = index / (m * n), i = index / n % m, j = index % n;
        int sum = 0;
        for (int p = 0; p < k; ++p) sum += value(at(g.a, b, i, p)) * value(at(g.b, b, p, j));
        expected[at(g.c, b, i, j)] = from_int(sum);
      }
      CHECK(rig.get<T>(g.c.address, data.size()) == expected);
    }
  }
}

}  // namespace

TEST_CASE("a driver that cannot be used says why") {
  CHECK_SAYS(error_of([] { cuda::open_driver("/no/libcuda.so.1"); }), "no CUDA driver");
  CHECK_SAYS(error_from_driver(100, 13000), "found no GPU");
  CHECK_SAYS(error_from_driver(0, 11080), "too old: it supports CUDA 11.8");
  CHECK_SAYS(error_from_driver(3, 13000), "forked");
  CHECK_SAYS(error_from_driver(803, 13000), "(803)");
  CHECK_SAYS(error_of([] { cuda::Device::open(cuda::open_simulator(), 8); }), "opening GPU 8");
}

TEST_CASE("running out of memory and a fault leak nothing") {
  const cuda::DriverApi api = cuda::open_simulator({.memory_bytes = 1000});
  {
    const auto device = cuda::Device::open(api);
    cuda::Buffer most = device->allocate(900);
    CHECK_SAYS(error_of([&] { device->allocate(200); }), "allocating 200 bytes: out of memory");
    most = {};
    const cuda::Buffer word = device->allocate(200);
    const cuda::Matrices one{word.address(), 1, 1, 0};
    CHECK_SAYS(error_of([&] { device->gemm({ElementType::f32, 1, 1, 1, 1, one, one, one}); }),
               "starting cuBLAS: out of memory");

    const cuda::Kernel kernel = device->find(device->load(increment), "increment", "increment");
    device->launch(kernel, {1, 1, 1}, {1, 1, 1}, std::array<std::uint64_t, 1>{0});
    CHECK_SAYS(error_of([&] { device->synchronize(); }), "CUDA error 700");
    CHECK_SAYS(error_of([&] { device->allocate(1); }), "CUDA error 700");
    CHECK(api.inspector->live_objects() > 0);
  }
  CHECK(api.inspector->live_objects() == 0);
}

TEST_CASE("a kernel keeps its module, and runs from any thread") {
  test::Rig rig(increment);
  const cuda::Kernel kernel = rig.device->find(rig.module, "increment", "add one");
  rig.module = {};
  const std::array arguments{rig.put(std::vector{41})};
  std::thread([&] { rig.device->launch(kernel, {1, 1, 1}, {1, 1, 1}, arguments); }).join();
  rig.device->launch(kernel, {0, 1, 1}, {1, 1, 1}, arguments);
  CHECK(rig.get<int>(arguments[0], 1)[0] == 42);
  CHECK_SAYS(error_of([&] { rig.device->launch(kernel, {1, 1, 1}, {1, 1, 1}, {}); }),
             "kernel add one does not take 0 arguments");
}

TEST_CASE("finding a kernel makes no call that fails") {
  const auto nvrtc = test::find_nvrtc();
  if (!nvrtc) return;
  test::Rig rig(nvrtc->compile(R"(
    extern "C" __global__ void none() {}
    extern "C" __global__ void mixed(float* x, int i, long long n) { x[i] = n; })",
                               "sm_90"));
  CHECK(rig.device->find(rig.module, "none", "none").parameters == 0);
  CHECK(rig.device->find(rig.module, "mixed", "mixed").parameters == 3);
  CHECK(rig.device->inspector()->failed_calls() == 0);
}

TEST_CASE("a graph runs when it is replayed, not when it is recorded") {
  test::Rig rig(increment);
  cuda::Device& device = *rig.device;
  const cuda::Kernel kernel = device.find(rig.module, "increment", "increment");
  const std::array arguments{rig.put(std::vector{0})};
  CHECK_SAYS(error_of([&] { device.capture([&] { device.allocate(4); }); }), "CUDA error 900");
  const cuda::Graph graph =
      device.capture([&] { device.launch(kernel, {1, 1, 1}, {1, 1, 1}, arguments); });
  CHECK(rig.get<int>(arguments[0], 1)[0] == 0);
  device.replay(graph);
  device.replay(graph);
  CHECK(rig.get<int>(arguments[0], 1)[0] == 2);
}

TEST_CASE("the simulator holds its caller to the driver's rules") {
  using cuda::Status;
  const cuda::DriverApi api = cuda::open_simulator();
  cuda::Handle context = nullptr;
  cuda::Handle stream = nullptr;
  cuda::Address address = 0;
  api.cuDevicePrimaryCtxRetain(&context, 0);
  CHECK(api.cuMemAlloc(&address, 4) == Status::invalid_context);
  api.cuCtxPushCurrent(context);
  CHECK(api.cuMemAlloc(&address, 0) == Status::invalid_value);
  REQUIRE(api.cuMemAlloc(&address, 4) == Status::success);
  api.cuStreamCreate(&stream, 0);
  CHECK(api.cuMemsetD8Async(address, 1, 5, stream) == Status::invalid_value);
  api.cuMemsetD8Async(address, 1, 4, stream);
  int word = 0;
  api.cuMemcpyDtoHAsync(&word, address, 4, stream);
  CHECK(word == 0);
  api.cuStreamSynchronize(stream);
  CHECK(word == 0x01010101);

  const cuda::BlasApi blas = api.open_blas();
  cuda::Handle handle = nullptr;
  blas.cublasCreate(&handle);
  blas.cublasSetStream(handle, stream);
  const auto multiply = [&](std::int64_t m, std::int64_t leading) {
    const float one = 1;
    void* x = reinterpret_cast<void*>(address);
    constexpr auto none = cuda::BlasOperation::none;
    constexpr auto f32 = cuda::BlasType::f32;
    return blas.cublasGemmStridedBatchedEx_64(handle, none, none, m, 1, 1, &one, x, f32, leading, 0,
                                              x, f32, 1, 0, &one, x, f32, m, 0, 1,
                                              cuda::BlasCompute::f32, -1);
  };
  CHECK(multiply(2, 1) == cuda::BlasStatus::invalid_value);
  CHECK(multiply(2, 2) == cuda::BlasStatus::success);
  CHECK(api.cuStreamSynchronize(stream) == Status::illegal_address);
}

TEST_CASE("matrix products take strides, transposes and batches") {
  check_products<float>(ElementType::f32, [](int x) { return static_cast<float>(x); });
  check_products<double>(ElementType::f64, [](int x) { return static_cast<double>(x); });
  check_products<std::uint16_t>(ElementType::f16, [](int x) { return to_f16(x); });
  check_products<std::uint16_t>(ElementType::bf16, [](int x) { return to_bf16(x); });
}

TEST_CASE("cuBLAS's result has the operands' type, or is f32 for 16-bit operands") {
  using enum ElementType;
  test::Rig rig(increment);
  const cuda::Matrices x{rig.put(std::vector{0.0}), 1, 1, 0};
  const cuda::Matrices y{rig.unwritten(sizeof(double)), 1, 1, 0};
  for (const ElementType operands : {f16, bf16, f32, f64}) {
    for (const ElementType result : {f16, bf16, f32, f64}) {
      const cuda::Gemm g{operands, 1, 1, 1, 1, x, x, y, cuda::Gemm::Batching::strides, result};
      const bool is_taken = error_of([&] { rig.device->gemm(g); }).empty();
      CHECK(is_taken == (result == operands || (result == f32 && operands != f64)));
    }
  }
}

TEST_CASE("NVRTC gives PTX, machine code and a kernel's resources") {
  const auto nvrtc = test::find_nvrtc();
  if (!nvrtc) return;
  const std::string source = R"(
    extern "C" __global__ void lean(float* x) { *x = 1; }
    extern "C" __global__ void __launch_bounds__(1024, 2) spills(volatile float* x) {
      float held[80];
      _Pragma("unroll") for (int i = 0; i < 80; ++i) held[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < 80; ++i) x[i] = held[79 - i];
    })";
  const auto program = cuda::CompiledProgram::unpack(nvrtc->compile(source, "sm_80").pack());
  CHECK_SAYS(program.ptx, ".target sm_80");
  CHECK(program.cubin.starts_with("\177ELF"));
  CHECK(program.resources("lean").registers > 0);
  CHECK(program.resources("lean").spill_bytes == 0);
  CHECK(program.resources("spills").spill_bytes > 0);
  CHECK_SAYS(error_of([&] { nvrtc->compile("int x = y;", "sm_90"); }), "\"y\" is undefined");
  CHECK_SAYS(error_of([&] { nvrtc->compile("", "sm_30"); }), "sm_30");
  CHECK(nvrtc->architecture_for(90) == "sm_90");
  CHECK(nvrtc->architecture_for(990).starts_with("compute_"));
  CHECK_SAYS(error_of([&] { nvrtc->architecture_for(30); }), "3.0 is too old");
}
