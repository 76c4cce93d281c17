// How many threads this process should keep busy.
#pragma once

#include <filesystem>
#include <optional>

namespace graft::runtime {

/// The least of the cores in this thread's affinity mask and the container's quota; at least 1.
int available_cores();

/// `available_cores`, or OMP_NUM_THREADS if that is less.
int default_thread_count();

/// The cores' worth of time that the control groups of this process allow, rounded up, if any sets
/// a limit. /proc and /sys are looked for under `root`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace graft::runtime
