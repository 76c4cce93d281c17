// Runs one kernel of a PTX text in the simulator. test_simulator.py calls this through ctypes.
#include <cstdio>
#include <cstring>
#include <span>
#include <stdexcept>
#include <vector>

#include "cuda/inspector.hpp"

namespace {
using namespace graft::cuda;

/// An array, which is copied to the device and back; or with no `data`, the number `size`.
struct Argument {
  void* data;
  std::uint64_t size;
};

struct Geometry {
  unsigned grid_x, grid_y, threads, shared_bytes;
};

Counters run(const char* ptx, const char* name, Geometry geometry, std::span<Argument> arguments) {
  const DriverApi api = open_simulator();
  const auto check = [&](Status status) {
    const char* text = nullptr;
    api.cuGetErrorString(status, &text);
    if (status != Status::success) throw std::runtime_error(text);
  };
  Handle context = nullptr, stream = nullptr, module = nullptr, function = nullptr;
  check(api.cuDevicePrimaryCtxRetain(&context, 0));
  check(api.cuCtxPushCurrent(context));
  check(api.cuStreamCreate(&stream, stream_non_blocking));
  check(api.cuModuleLoadData(&module, ptx));
  check(api.cuModuleGetFunction(&function, module, name));

  std::vector<Address> values(arguments.size());
  std::vector<void*> pointers;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto [data, size] = arguments[i];
    values[i] = size;
    pointers.push_back(&values[i]);
    if (data == nullptr) continue;
    check(api.cuMemAlloc(&values[i], size));
    check(api.cuMemcpyHtoDAsync(values[i], data, size, stream));
  }
  check(api.cuLaunchKernel(function, geometry.grid_x, geometry.grid_y, 1, geometry.threads, 1, 1,
                           geometry.shared_bytes, stream, pointers.data(), nullptr));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto [data, size] = arguments[i];
    if (data != nullptr) check(api.cuMemcpyDtoHAsync(data, values[i], size, stream));
  }
  check(api.cuStreamSynchronize(stream));
  return api.inspector->take_counters();
}

}  // namespace

/// Gives the number of `mma` instructions that ran, or prints the fault and gives -1.
extern "C" [[gnu::visibility("default")]] long run_ptx(const char* ptx, const char* name,
                                                       const Geometry* geometry,
                                                       Argument* arguments, int count) {
  try {
    return static_cast<long>(
        run(ptx, name, *geometry, {arguments, arguments + count}).matrix_instructions);
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return -1;
  }
}
