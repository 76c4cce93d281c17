// The simulator's extensions to the driver API: checks and counters for each tensor, and detailed
// error messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cuda/api.hpp"

namespace graft::runtime {
struct EntryPoint;
struct KernelCall;
}  // namespace graft::runtime

namespace graft::cuda {

/// The tensor that a kernel's pointer parameter refers to. Accesses through that pointer are
/// checked against the tensor's own bounds, even if it shares an allocation with others.
struct TensorArgument {
  enum class Use {
    read,
    write,    ///< The old contents count as uninitialised, and the kernel must write every byte.
    update,   ///< Any part may be read or written.
    scratch,  ///< The old contents count as uninitialised, and any part may be written.
  };
  std::size_t parameter;
  std::string name;
  std::uint64_t bytes;
  Use use;
};

struct LaunchNotes {
  std::string kernel;  ///< The kernel's name in messages.
  std::vector<TensorArgument> tensors;
};

/// Describes the tensors of one phase of `call`. `entries` are the entry points of its kernel.
LaunchNotes notes_for(std::span<const runtime::EntryPoint> entries, const runtime::KernelCall& call,
                      std::size_t phase);

struct Counters {
  struct Traffic {
    std::uint64_t bytes = 0;    ///< The tensor's size.
    std::uint64_t sectors = 0;  ///< 32-byte sectors, summed over warp-level accesses.
  };
  /// The instructions of one launch, counted for each thread.
  struct Work {
    std::uint64_t total = 0, busiest_thread = 0;
  };
  std::vector<Work> work;
  std::uint64_t launches = 0;
  std::uint64_t graph_launches = 0;
  std::uint64_t instructions = 0;         ///< Counted once for each warp that executes one.
  std::uint64_t matrix_instructions = 0;  ///< The `mma`s among `instructions`.
  std::uint64_t sectors = 0;              ///< Summed over all global memory.
  std::uint64_t bank_conflicts = 0;       ///< Shared-memory passes beyond the minimum.
  std::map<std::string, Traffic> tensors;
};

class Inspector {
 public:
  virtual ~Inspector() = default;

  /// Attaches `notes` to this thread's next `cuLaunchKernel`.
  virtual void annotate_launch(LaunchNotes notes) = 0;
  /// Returns and resets the counters. They cover only work that has been waited for.
  virtual Counters take_counters() = 0;
  /// Counts the contexts, streams, allocations, modules, graphs and cuBLAS handles that have not
  /// been released.
  virtual std::size_t live_objects() const = 0;
  /// Counts the calls that failed, even if their status was ignored. compute-sanitizer reports each
  /// as an error.
  virtual std::size_t failed_calls() const = 0;
};

struct SimulatorOptions {
  std::uint64_t memory_bytes = std::uint64_t{80} << 30;
};

/// Opens a new simulated H100. It is defined in `graft::sim`. Its `cuGetErrorString` describes the
/// last failure in full.
DriverApi open_simulator(const SimulatorOptions& options = {});

}  // namespace graft::cuda
