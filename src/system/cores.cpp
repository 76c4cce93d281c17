// Counts the usable cores, from the affinity mask and the cgroup CPU quota.
#include "system/cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <fstream>

#include "system/file.hpp"

namespace graft::runtime {
namespace {

/// Returns one cgroup's CPU quota in cores, rounded up. Version 2 keeps the quota and the period in
/// one file. If there is no limit it writes "max", and version 1 writes -1.
std::optional<int> quota_of_group(const std::filesystem::path& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream both(folder / "cpu.max"); both) {
    both >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, INT_MAX));
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH. Version 2 names no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos)
      continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    // Ancestor groups limit it too, and a container may see its own group as the root.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_of_group(mount / group))
        least = std::min(least.value_or(INT_MAX), *quota);
      if (group.empty()) break;
    }
  }
  return least;
}

int available_cores() {
  cpu_set_t set;
  const int cores = sched_getaffinity(0, sizeof set, &set) == 0
                        ? CPU_COUNT(&set)
                        : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return std::max(1, std::min(cores, cpu_quota().value_or(cores)));
}

int default_thread_count() {
  // The variable may be a list, whose first number is for the outermost level.
  const std::string text = environment("OMP_NUM_THREADS");
  int wanted = 0;
  std::from_chars(text.data(), text.data() + text.size(), wanted);
  return std::min(available_cores(), wanted > 0 ? wanted : INT_MAX);
}

}  // namespace graft::runtime
