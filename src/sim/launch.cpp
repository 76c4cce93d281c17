// Checks a launch against the device's limits, and its tensors before and after it runs.
#include "sim/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfenv>
#include <cstring>

namespace graft::sim {
namespace {

using Use = cuda::TensorArgument::Use;

/// Resets the host's floating-point environment, which another library may have changed, for the
/// duration of a launch. Calls `end_launch` even if the launch faults.
class LaunchScope {
 public:
  explicit LaunchScope(GlobalMemory& memory) : memory_(memory) {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  LaunchScope(const LaunchScope&) = delete;
  LaunchScope& operator=(const LaunchScope&) = delete;
  ~LaunchScope() {
    memory_.end_launch();
    std::fesetenv(&saved_);
  }

 private:
  GlobalMemory& memory_;
  std::fenv_t saved_{};
};

/// Opens a view of just this tensor, and points the tensor's kernel parameter at it.
Window& isolate(const cuda::TensorArgument& tensor, const Kernel& kernel,
                std::vector<std::byte>& parameters, GlobalMemory& memory) {
  if (tensor.parameter >= kernel.parameters.size() ||
      kernel.parameters[tensor.parameter].bytes != sizeof(Address)) {
    throw Fault{Status::invalid_value, "no pointer parameter holds " + tensor.name};
  }
  std::byte* parameter = &parameters[kernel.parameters[tensor.parameter].offset];
  Address address = 0;
  std::memcpy(&address, parameter, sizeof address);
  Window& view = memory.open_view(address, tensor.bytes, "'" + tensor.name + "'");
  std::memcpy(parameter, &view.address, sizeof address);
  view.read_only = tensor.use == Use::read;
  if (tensor.use == Use::write || tensor.use == Use::scratch)
    set_marks(view.marks, view.bytes, Mark::unwritten);
  return view;
}

}  // namespace

void check_limits(const Launch& launch) {
  const auto at_most = [&](std::string_view what, std::uint64_t value, std::uint64_t most,
                           std::uint64_t least = 1) {
    if (value >= least && value <= most) return;
    throw Fault{Status::invalid_value,
                fmt::format("kernel {} breaks the device's limits: {} is {}, not {} to {}",
                            launch.name(), what, value, least, most)};
  };
  at_most("grid x", launch.grid[0], 0x7fffffff);
  at_most("grid y", launch.grid[1], 65535);
  at_most("grid z", launch.grid[2], 65535);
  at_most("block x", launch.block[0], 1024);
  at_most("block y", launch.block[1], 1024);
  at_most("block z", launch.block[2], 64);
  at_most("the number of threads in a block", launch.block[0] * launch.block[1] * launch.block[2],
          launch.kernel->most_threads, launch.kernel->least_threads);
  std::uint64_t shared = launch.dynamic_shared_bytes;
  for (const Kernel::SharedVariable& variable : launch.kernel->shared) shared += variable.bytes;
  if (shared > 0) at_most("the size of shared memory", shared, 48 << 10);
}

void run_launch(const Launch& launch, GlobalMemory& memory, cuda::Counters& counters) try {
  const LaunchScope scope(memory);
  std::vector<std::byte> parameters = launch.parameters;
  std::vector<Window*> views;
  views.reserve(launch.notes.tensors.size());
  for (const cuda::TensorArgument& tensor : launch.notes.tensors) {
    views.push_back(&isolate(tensor, *launch.kernel, parameters, memory));
  }
  run_grid(launch, parameters, memory, counters);
  ++counters.launches;

  for (std::size_t i = 0; i < views.size(); ++i) {
    const cuda::TensorArgument& tensor = launch.notes.tensors[i];
    cuda::Counters::Traffic& traffic = counters.tensors[tensor.name];
    traffic.bytes = std::max(traffic.bytes, tensor.bytes);
    traffic.sectors += views[i]->sectors;
    if (tensor.use != Use::write) continue;
    if (const std::uint64_t at = views[i]->first_unwritten(0, tensor.bytes); at < tensor.bytes) {
      throw Fault{Status::launch_failed,
                  fmt::format("output left unwritten: offset {} of {}", at, views[i]->name)};
    }
  }
} catch (Fault& fault) {
  fault.message = "kernel " + launch.name() + ": " + fault.message;
  throw;
}

}  // namespace graft::sim
