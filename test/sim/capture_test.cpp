// The rules that hold while a graph is recorded: that the simulator enforces them, and that a
// Device keeps them beside another library's recording.
#include <thread>

#include "sim/rig.hpp"

using namespace graft;
using cuda::CaptureMode;
using cuda::Status;

namespace {

/// Another user of the simulated GPU, who calls the driver directly.
struct Neighbour {
  Neighbour() {
    api.cuDevicePrimaryCtxRetain(&context, 0);
    api.cuCtxPushCurrent(context);
    api.cuStreamCreate(&stream, cuda::stream_non_blocking);
    api.cuMemAlloc(&word, 4);
  }

  /// Records a graph while `meanwhile` runs, and gives the status with which the recording ends.
  Status record(CaptureMode mode, const std::function<void()>& meanwhile) const {
    REQUIRE(api.cuStreamBeginCapture(stream, mode) == Status::success);
    meanwhile();
    cuda::Handle graph = nullptr;
    const Status status = api.cuStreamEndCapture(stream, &graph);
    CHECK((graph != nullptr) == (status == Status::success));
    if (graph != nullptr) api.cuGraphDestroy(graph);
    return status;
  }

  void on_another_thread(const std::function<void()>& action) const {
    std::thread([&] {
      api.cuCtxPushCurrent(context);
      action();
    }).join();
  }

  cuda::DriverApi api = cuda::open_simulator();
  cuda::Handle context = nullptr;
  cuda::Handle stream = nullptr;
  cuda::Address word = 0;
};

}  // namespace

TEST_CASE("a forbidden call spoils the recording, even if its own failure is ignored") {
  const Neighbour n;
  const auto free_and_go_on = [&] {
    CHECK(n.api.cuMemFree(n.word) == Status::stream_capture_unsupported);
    CHECK(n.api.cuMemsetD8Async(n.word, 0, 4, n.stream) == Status::stream_capture_invalidated);
  };
  CHECK(n.record(CaptureMode::per_thread, free_and_go_on) == Status::stream_capture_invalidated);
  CHECK(n.api.inspector->failed_calls() == 3);

  const auto wait = [&] { n.on_another_thread([&] { n.api.cuStreamSynchronize(n.stream); }); };
  CHECK(n.record(CaptureMode::relaxed, wait) == Status::stream_capture_invalidated);
  CHECK(n.record(CaptureMode::per_thread, [] {}) == Status::success);

  n.api.cuStreamBeginCapture(n.stream, CaptureMode::per_thread);
  n.on_another_thread([&] {
    cuda::Handle graph = nullptr;
    CHECK(n.api.cuStreamEndCapture(n.stream, &graph) == Status::stream_capture_wrong_thread);
  });
}

TEST_CASE("another thread's allocation spoils a recording only if both are in the global mode") {
  const Neighbour n;
  for (const CaptureMode recorder : {CaptureMode::global, CaptureMode::per_thread}) {
    for (const CaptureMode other : {CaptureMode::global, CaptureMode::per_thread}) {
      const auto allocate = [&] {
        CaptureMode mode = other;
        n.api.cuThreadExchangeStreamCaptureMode(&mode);
        cuda::Address address = 0;
        n.api.cuMemAlloc(&address, 4);
        n.api.cuThreadExchangeStreamCaptureMode(&mode);
      };
      const bool spoilt =
          n.record(recorder, [&] { n.on_another_thread(allocate); }) != Status::success;
      CHECK(spoilt == (recorder == CaptureMode::global && other == CaptureMode::global));
    }
  }
}

TEST_CASE("a device works beside another thread's recording, and spoils nothing") {
  const Neighbour n;
  const auto device = cuda::Device::open(n.api);
  const auto use = [&] {
    CHECK(test::error_of([&] { device->allocate(4); }).empty());
    CHECK(test::error_of([&] { device->synchronize(); }).empty());
  };
  CHECK(n.record(CaptureMode::global, [&] { n.on_another_thread(use); }) == Status::success);

  const auto allocate = [&] {
    cuda::Address address = 0;
    n.api.cuMemAlloc(&address, 4);
  };
  CHECK(test::error_of([&] { device->capture([&] { n.on_another_thread(allocate); }); }).empty());
  CHECK(n.api.inspector->failed_calls() == 0);
}

TEST_CASE("a buffer may be dropped during any recording") {
  const Neighbour n;
  const auto device = cuda::Device::open(n.api);
  const std::size_t before = n.api.inspector->live_objects();
  std::array buffers{device->allocate(4), device->allocate(4), device->allocate(4)};
  CHECK(n.record(CaptureMode::global, [&] { buffers[0] = {}; }) == Status::success);
  device->capture([&] {
    buffers[1] = {};
    n.on_another_thread([&] { buffers[2] = {}; });
  });
  CHECK(n.api.inspector->live_objects() == before);
  CHECK(n.api.inspector->failed_calls() == 0);

  CaptureMode mode = CaptureMode::relaxed;
  n.api.cuThreadExchangeStreamCaptureMode(&mode);
  CHECK(mode == CaptureMode::global);  // The caller's is back.
}
