// What the simulator offers beyond a driver: checks and counts for each tensor, and reasons.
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

/// The tensor that one pointer parameter of a kernel stands for. Accesses through that pointer are
/// held to the tensor's own bounds, even where it lies among others in one allocation.
struct TensorArgument {
  enum class Use {
    read,
    write,    ///< What was there counts as unwritten, and the kernel must write every byte.
    update,   ///< Any part may be read or written.
    scratch,  ///< What was there counts as unwritten, and any part may be written.
  };
  std::size_t parameter;
  std::string name;
  std::uint64_t bytes;
  Use use;
};

struct LaunchNotes {
  std::string kernel;  ///< Its name in messages.
  std::vector<TensorArgument> tensors;
};

/// For one phase of a call on the kernel that has those `entries`.
LaunchNotes notes_for(std::span<const runtime::EntryPoint> entries, const runtime::KernelCall& call,
                      std::size_t phase);

struct Counters {
  struct Traffic {
    std::uint64_t bytes = 0;    ///< The tensor's size.
    std::uint64_t sectors = 0;  ///< Of 32 bytes, summed over warp-level accesses.
  };
  /// The instructions of one launch, counted for each thread.
  struct Work {
    std::uint64_t total = 0, busiest_thread = 0;
  };
  std::vector<Work> work;
  std::uint64_t launches = 0;
  std::uint64_t graph_launches = 0;
  std::uint64_t instructions = 0;         ///< One for each warp that runs one.
  std::uint64_t matrix_instructions = 0;  ///< Of those, the `mma`s.
  std::uint64_t sectors = 0;              ///< Of all global memory.
  std::uint64_t bank_conflicts = 0;       ///< Passes over shared memory beyond the least possible.
  std::map<std::string, Traffic> tensors;
};

class Inspector {
 public:
  virtual ~Inspector() = default;

  /// Applies to this thread's next cuLaunchKernel.
  virtual void annotate_launch(LaunchNotes notes) = 0;
  /// The counts since the last call, for the work that has been waited for.
  virtual Counters take_counters() = 0;
  /// Contexts, streams, allocations, modules, graphs and cuBLAS handles not yet released.
  virtual std::size_t live_objects() const = 0;
  /// How many calls have failed, even if nobody looked. compute-sanitizer counts each as an error.
  virtual std::size_t failed_calls() const = 0;
};

struct SimulatorOptions {
  std::uint64_t memory_bytes = std::uint64_t{80} << 30;
};

/// A simulated H100 of its own, defined in graft::sim. Its cuGetErrorString describes the last
/// failure in full.
DriverApi open_simulator(const SimulatorOptions& options = {});

}  // namespace graft::cuda
