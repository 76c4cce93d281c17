// Decides how many threads this process should use.
#pragma once

#include <filesystem>
#include <optional>

namespace graft::runtime {

/// Returns the number of cores in this thread's affinity mask, capped by the container's quota. It
/// is at least 1.
int available_cores();

/// Returns `available_cores()`, or OMP_NUM_THREADS if that is smaller.
int default_thread_count();

/// Returns the CPU quota of this process's cgroups in cores, rounded up, if any sets a limit. It
/// looks for /proc and /sys under `root`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace graft::runtime
