// Runs a kernel over its grid.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "cuda/inspector.hpp"
#include "sim/global_memory.hpp"
#include "sim/kernel.hpp"

namespace graft::sim {

struct Launch {
  const Kernel* kernel;
  std::array<unsigned, 3> grid, block;
  unsigned dynamic_shared_bytes;
  std::vector<std::byte> parameters;
  cuda::LaunchNotes notes;

  const std::string& name() const { return notes.kernel.empty() ? kernel->name : notes.kernel; }
};

/// Throws `Fault` if an H100 would refuse the launch.
void check_limits(const Launch& launch);

/// Runs a launch, confining the accesses to each annotated tensor to its bounds and checking that
/// outputs are fully written. A `Fault` names the kernel, the thread and the instruction.
void run_launch(const Launch& launch, GlobalMemory& memory, cuda::Counters& counters);

/// Runs every block of the grid, for `run_launch`. `parameters` are the bytes that the kernel sees.
/// This makes no checks of whole tensors.
void run_grid(const Launch& launch, std::span<std::byte> parameters, GlobalMemory& memory,
              cuda::Counters& counters);

}  // namespace graft::sim
