// What the CUDA stream does besides scheduled Spaces.
#include <numeric>

#include "gpu/space_check.hpp"
#include "runtime/cuda/stream.hpp"
#include "sim/rig.hpp"

using namespace graft;

namespace {

struct StreamRig : test::LoadedKernels {
  explicit StreamRig(const std::string& text = "kernel k {}")
      : LoadedKernels({test::parse_kernel(text)}) {}

  template <class T>
  runtime::KernelBuffer put(const std::vector<T>& values) {
    const std::size_t bytes = values.size() * sizeof(T);
    stream->upload(memory.emplace_back(stream->allocate(bytes)).get(), values.data(), bytes);
    return {memory.back().get(), bytes, "tensor"};
  }
  template <class T>
  std::vector<T> get(const runtime::KernelBuffer& buffer) {
    std::vector<T> values(buffer.bytes / sizeof(T));
    stream->download(values.data(), buffer.data, buffer.bytes);
    return values;
  }

  std::vector<std::shared_ptr<void>> memory;
};

}  // namespace

TEST_CASE("serial tasks each have their own locals") {
  if (!test::can_compile_cuda()) return;
  StreamRig rig(R"(kernel reversed_scan {
    size rows size n input x: i32[rows * n] output y: i32[rows * n] local sums: i32[n]
    parallel row < rows {
      var total = 0:i32
      for j < n { total = add(total, x[row * n + j]) sums[j] = total }
      for j < n { y[row * n + j] = sums[n - 1 - j] }
    } })");
  constexpr int rows = 70, n = 5;
  std::vector<int> x(rows * n), expected(x.size());
  std::iota(x.begin(), x.end(), 0);
  for (int row = 0; row < rows; ++row) {
    std::partial_sum(x.begin() + row * n, x.begin() + (row + 1) * n,
                     expected.rend() - (row + 1) * n);
  }
  const std::array buffers{rig.put(x), rig.put(x)};
  rig.launch(0, buffers, std::array<std::int64_t, 2>{rows, n});
  CHECK(rig.get<int>(buffers[1]) == expected);
}

TEST_CASE("an index out of range sets the flag and reads nothing astray") {
  if (!test::can_compile_cuda()) return;
  StreamRig rig(R"(kernel gather {
    input table: i32[12] input ids: i64[3] output y: i32[12]
    space (i < 3, j < 4) { y[i * 4 + j] = table[checked<7>(ids[i], 3, true) * 4 + j] } })");
  const auto flag_after = [&](const std::vector<std::int64_t>& ids, int first) {
    const std::vector<int> table{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    const std::array buffers{rig.put(table), rig.put(ids), rig.put(table)};
    const runtime::KernelBuffer flag = rig.put(std::vector<runtime::CheckFailure>(1));
    rig.launch(0, buffers, {}, static_cast<runtime::CheckFailure*>(flag.data));
    CHECK(rig.get<int>(buffers[2])[1] == first + 1);
    return rig.get<int>(flag)[0];
  };
  CHECK(flag_after({-1, 0, 2}, 8) == 0);
  CHECK(flag_after({1, 3, 2}, 4) == 7);
  CHECK(flag_after({1, 0, -(std::int64_t{1} << 32)}, 4) == 7);
}

TEST_CASE("heads are multiplied in one call where they are aligned, and again from a recording") {
  if (!test::can_compile_cuda()) return;
  for (const std::int64_t depth : {4, 3}) {
    // q and k are [batch, position, head, depth]; the scores are [batch, head, position, position].
    constexpr std::int64_t batches = 2, heads = 3, positions = 6, square = positions * positions;
    const std::int64_t row = heads * depth;
    StreamRig rig;
    std::vector<float> x(batches * positions * row);
    const auto input = rig.put(x), scores = rig.put(std::vector<float>(batches * heads * square));
    const std::array extents{batches, heads}, strides{positions * row, depth},
        packed{heads * square, square};
    const runtime::MatmulCall call{ElementType::f32,
                                   extents,
                                   positions,
                                   positions,
                                   depth,
                                   {input.data, row, 1, strides},
                                   {input.data, 1, row, strides},
                                   {scores.data, positions, 1, packed}};
    int submissions = 0;
    std::shared_ptr<void> recording;
    for (int run = 0; run < 4; ++run) {
      std::iota(x.begin(), x.end(), run - 50);
      rig.stream->upload(input.data, x.data(), input.bytes);
      rig.stream->submit(recording, run > 0, [&] {
        ++submissions;
        CHECK(rig.stream->run(*rig.loaded, call) == (depth == 4 ? 1 : batches));
      });
      std::vector<float> expected;
      for (std::int64_t at = 0; at < batches * heads * square; ++at) {
        const float* head =
            &x[at / (heads * square) * positions * row + at / square % heads * depth];
        const float* query = head + at / positions % positions * row;
        expected.push_back(
            std::inner_product(query, query + depth, head + at % positions * row, 0.0F));
      }
      CHECK(rig.get<float>(scores) == expected);
    }
    CHECK(submissions == 2);
  }
}

TEST_CASE("work on the caller's stream waits for what the caller has queued") {
  if (!test::can_compile_cuda()) return;
  const cuda::DriverApi api = test::driver_under_test();
  const auto device = cuda::Device::open(api);
  cuda::Handle context = nullptr, stream = nullptr;
  REQUIRE(api.cuDevicePrimaryCtxRetain(&context, 0) == cuda::Status::success);
  api.cuCtxPushCurrent(context);
  REQUIRE(api.cuStreamCreate(&stream, cuda::stream_non_blocking) == cuda::Status::success);

  const cuda::Buffer input = device->allocate(sizeof(float)),
                     output = device->allocate(sizeof(float));
  const cuda::Matrices x{input.address(), 1, 1, 0}, y{output.address(), 1, 1, 0};
  const auto square = [&] { device->gemm({ElementType::f32, 1, 1, 1, 1, x, x, y}); };
  const auto result_for = [&](float value, const auto& queue) {
    api.cuMemcpyHtoDAsync(input.address(), &value, sizeof value, stream);
    queue();
    device->download(&value, output.address(), sizeof value);
    return value;
  };
  device->clear(input.address(), sizeof(float));
  square();  // cuBLAS starts on the device's own stream.
  device->use_stream(stream);
  CHECK(result_for(2, square) == 4);
  const cuda::Graph recording = device->capture(square);
  CHECK(result_for(3, [&] { device->replay(recording); }) == 9);
  CHECK(result_for(4, square) == 16);

  device->use_stream(nullptr);
  api.cuStreamDestroy(stream);
  const auto square_and_wait = [&] {
    square();
    device->synchronize();
  };
  CHECK(test::error_of(square_and_wait).empty());
  api.cuCtxPopCurrent(&context);
  api.cuDevicePrimaryCtxRelease(0);
}
