// Matmuls on the CUDA stream: wide results, tables of addresses, and recordings that fail.
#include "runtime/cuda/matmul.hpp"

#include <graft/support/half.hpp>
#include <numeric>
#include <thread>

#include "gpu/space_check.hpp"
#include "runtime/cuda/stream.hpp"
#include "sim/rig.hpp"

using namespace graft;

namespace {

/// Squares numbers four at a time, each four by a product that needs two tables of its own.
class Squares {
 public:
  Squares(const cuda::DriverApi& api, int products)
      : stream_(cuda::open_stream(api)), values_(products * 4 * pitch) {}

  /// Runs on new numbers and checks the result. Gives how often the products were issued.
  int run(bool repeats, const std::function<void()>& meanwhile = [] {}) {
    std::iota(values_.begin(), values_.end(), static_cast<float>(runs_++));
    stream_->upload(x_.get(), values_.data(), bytes());
    stream_->clear(y_.get(), bytes());
    int issues = 0;
    stream_->submit(recording_, repeats, [&] {
      ++issues;
      meanwhile();
      issue();
    });
    std::vector<float> expected(values_.size());
    for (std::size_t i = 0; i < expected.size(); i += pitch) expected[i] = values_[i] * values_[i];
    stream_->download(values_.data(), y_.get(), bytes());
    CHECK(values_ == expected);
    return issues;
  }

  void issue() {
    const std::array<std::int64_t, 2> extents{2, 2}, strides{pitch, 2 * pitch};
    for (std::size_t first = 0; first < values_.size(); first += 4 * pitch) {
      const runtime::MatrixBatch x{static_cast<float*>(x_.get()) + first, 1, 1, strides};
      const runtime::MatrixBatch y{static_cast<float*>(y_.get()) + first, 1, 1, strides};
      stream_->run({}, runtime::MatmulCall{ElementType::f32, extents, 1, 1, 1, x, x, y});
    }
  }

 private:
  static constexpr std::int64_t pitch = 4;  // 16 bytes, as a table needs
  std::size_t bytes() const { return values_.size() * sizeof(float); }

  std::shared_ptr<runtime::Stream> stream_;
  std::shared_ptr<void> recording_;
  std::vector<float> values_;
  std::shared_ptr<void> x_ = stream_->allocate(bytes()), y_ = stream_->allocate(bytes());
  int runs_ = 0;
};

}  // namespace

TEST_CASE("16-bit operands can give an f32 result, which is not rounded") {
  const auto device = cuda::Device::open(test::driver_under_test());
  cuda::Matmuls matmuls(*device);
  for (const ElementType type : {ElementType::f16, ElementType::bf16}) {
    // A depth of 8 keeps every matrix aligned, so tables are used; 3 does not.
    for (const std::int64_t k : {8, 3}) {
      constexpr std::int64_t items = 6, m = 2;
      const auto value = [](std::int64_t at) { return static_cast<float>(255 - at); };
      std::vector<std::uint16_t> halves(items * m * k);
      for (std::size_t i = 0; i < halves.size(); ++i) {
        halves[i] = type == ElementType::f16 ? to_f16(value(i)) : to_bf16(value(i));
      }
      std::vector<float> expected(items * m * m), got(expected.size());
      for (std::int64_t at = 0; at < items * m * m; ++at) {
        const std::int64_t row = at / m, column = at / (m * m) * m + at % m;
        for (int p = 0; p < k; ++p) expected[at] += value(row * k + p) * value(column * k + p);
      }
      REQUIRE(expected[0] > 65504);  // The largest f16.

      const cuda::Buffer x = device->allocate(halves.size() * 2);
      const cuda::Buffer y = device->allocate(got.size() * sizeof(float));
      device->upload(x.address(), halves.data(), halves.size() * 2);
      const std::array<std::int64_t, 2> extents{2, 3}, from{3 * m * k, m * k}, to{3 * m * m, m * m};
      const runtime::MatmulCall call{type,
                                     extents,
                                     m,
                                     m,
                                     k,
                                     {x.owner.get(), k, 1, from},
                                     {x.owner.get(), 1, k, from},
                                     {y.owner.get(), m, 1, to}};
      runtime::MatmulCall wide = call;
      wide.result_type = ElementType::f32;
      CHECK(matmuls.run(wide) == (k == 8 ? 1 : 2));
      device->download(got.data(), y.address(), got.size() * sizeof(float));
      CHECK(got == expected);
    }
  }
}

TEST_CASE("a run keeps its tables of addresses while it is recorded, however many they are") {
  if (!test::can_compile_cuda()) return;
  for (const int products : {513, 700}) {  // Just over the number that is kept, and far over it.
    const cuda::DriverApi api = test::driver_under_test();
    {
      Squares squares(api, products);
      CHECK(squares.run(false) == 1);
      CHECK(squares.run(true) == 1);
      CHECK(squares.run(true) == 0);
      squares.issue();  // As a profile does. This releases the tables, and the recording with them.
      CHECK(squares.run(true) == 1);
      CHECK(squares.run(true) == 1);
      CHECK(squares.run(true) == 0);
    }
    if (!api.inspector) continue;
    CHECK(api.inspector->failed_calls() == 0);
    CHECK(api.inspector->live_objects() == 0);
  }
}

TEST_CASE("a run whose recording another thread spoils is launched plainly") {
  if (!test::can_compile_cuda()) return;
  const cuda::DriverApi api = test::driver_under_test();
  std::optional<Squares> other(std::in_place, api, 1);
  other->run(false);
  Squares squares(api, 3);
  squares.run(false);
  // Closing cuBLAS waits for the whole GPU.
  const int issues = squares.run(true, [&] { std::thread([&] { other.reset(); }).join(); });
  if (api.inspector) CHECK(issues == 2);
  squares.run(true);

  squares.run(false);
  squares.run(true);
  CHECK(squares.run(true) == 0);
}

TEST_CASE("a run is launched plainly if the driver refuses a step of the recording") {
  if (!test::can_compile_cuda()) return;
  for (const bool at_start : {true, false}) {
    cuda::DriverApi api = test::driver_under_test();
    int refusals = 0;
    const auto refuse = [&](auto...) {
      ++refusals;
      return cuda::Status::out_of_memory;
    };
    if (at_start) api.cuStreamBeginCapture = refuse;
    if (!at_start) api.cuGraphInstantiateWithFlags = refuse;
    Squares squares(api, 3);
    squares.run(false);
    squares.run(true);
    CHECK(squares.run(true) == 1);
    CHECK(refusals == 1);
  }
}
