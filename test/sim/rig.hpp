// Runs a test's CUDA source on a simulator of its own.
#pragma once

#include <doctest/doctest.h>

#include <graft/runtime/error.hpp>
#include <optional>
#include <string>
#include <vector>

#include "codegen/nvrtc.hpp"
#include "cuda/inspector.hpp"
#include "harness/skip.hpp"
#include "runtime/cuda/device.hpp"

namespace graft::test {

/// Nothing, and the test is skipped, where the toolkit is missing.
inline std::optional<cuda::Nvrtc> find_nvrtc() {
  try {
    return cuda::Nvrtc();
  } catch (const Error&) {
    skip("NVRTC");
    return std::nullopt;
  }
}

/// The message of the `Error` that `action` throws; empty if it throws none.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

#define CHECK_SAYS(message, part) CHECK_MESSAGE((message).find(part) != std::string::npos, message)

struct Rig {
  explicit Rig(const cuda::CompiledProgram& program) : module(device->load(program)) {}

  std::uint64_t unwritten(std::size_t bytes) {
    return buffers.emplace_back(device->allocate(bytes)).address();
  }
  template <class T>
  std::uint64_t put(const std::vector<T>& values) {
    const std::uint64_t address = unwritten(values.size() * sizeof(T));
    device->upload(address, values.data(), values.size() * sizeof(T));
    return address;
  }
  template <class T>
  std::vector<T> get(std::uint64_t address, std::size_t count) {
    std::vector<T> values(count);
    device->download(values.data(), address, count * sizeof(T));
    return values;
  }
  void run(const std::string& name, cuda::Extent grid, cuda::Extent block,
           const std::vector<std::uint64_t>& arguments) {
    device->launch(device->find(module, name, name), grid, block, arguments);
    device->synchronize();
  }

  std::shared_ptr<cuda::Device> device = cuda::Device::open(cuda::open_simulator());
  cuda::Module module;
  std::vector<cuda::Buffer> buffers;
};

}  // namespace graft::test
