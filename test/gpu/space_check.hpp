// Runs loop functions on a GPU, and compares them with what their Spaces mean.
#pragma once

#include <cstdint>
#include <graft/loop/func.hpp>
#include <graft/runtime/executable.hpp>
#include <graft/runtime/stream.hpp>
#include <string>
#include <vector>

#include "cuda/api.hpp"

namespace graft::test {

/// `cuda` if GRAFT_TEST_DEVICE says so, else `cuda_sim`.
Device gpu_under_test();
cuda::DriverApi driver_under_test();

loop::Func parse_kernel(const std::string& text);

/// False, and the test is skipped, where NVRTC is missing.
bool can_compile_cuda();

/// Loop functions, scheduled, compiled and loaded on the GPU under test.
class LoadedKernels {
 public:
  explicit LoadedKernels(std::vector<loop::Func> unscheduled);

  /// Gives the number of launches.
  int launch(std::size_t kernel, std::span<const runtime::KernelBuffer> buffers,
             std::span<const std::int64_t> sizes, runtime::CheckFailure* failure = nullptr) const;

  std::vector<loop::Func> funcs;
  std::vector<std::string> sources;
  std::shared_ptr<runtime::Stream> stream;
  runtime::Code code;
  std::unique_ptr<runtime::LoadedCode> loaded;
};

struct SpaceCase {
  /// The inside of a `kernel { }` with one space. `@0` and so on stand for `shape`.
  std::string text;
  std::vector<std::int64_t> shape;
  /// The shape is given at launch, so cases with the same text share their kernels.
  bool symbolic = false;
  /// Inputs are limits, zeros, NaN and random bits. Otherwise they are small multiples of a
  /// quarter, whose sums are exact, so that one term lost or doubled shows.
  bool extreme = false;
  std::uint64_t ulps = 0;  ///< How far a float result may be off.
};

struct SpaceResult {
  int launches;
  Report report;  ///< Buffers are named in0, out0 and so on.
  std::string source;
};

/// Compiles the cases as one program, runs each on seeded inputs, and checks every output.
std::vector<SpaceResult> check_spaces(const std::vector<SpaceCase>& cases);

}  // namespace graft::test
