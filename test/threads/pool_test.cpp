// The host's worker threads, and how many there are.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>
#include <vector>

#include "system/cores.hpp"
#include "system/file.hpp"
#include "system/threads.hpp"

using namespace graft::runtime;

TEST_CASE("each item is done once, by a thread with a number of its own") {
  std::atomic<int> mistakes = 0;
  const auto call = [&](int threads) {
    for (int round = 0; round < 300; ++round) {
      std::vector<int> done(round % 40), by_thread(threads);
      parallel_for(threads, std::ssize(done), [&](int thread, std::int64_t i) {
        ++done[i];
        ++by_thread.at(thread);
        if (round % 16 == 0) std::this_thread::sleep_for(std::chrono::microseconds(300));
      });
      mistakes += std::ranges::count(done, 1) == std::ssize(done) ? 0 : 1;
    }
  };
  {
    const std::jthread same(call, 3), other(call, 35);
    call(3);
  }
  CHECK(mistakes == 0);
}

TEST_CASE("a worker that is held up leaves the rest of its share to the caller") {
  constexpr int count = 10;
  std::atomic<int> done = 0, by_worker = 0;
  parallel_for(2, count, [&](int thread, std::int64_t) {
    by_worker += thread;
    while (thread == 0 ? by_worker == 0 : done < count - 1) std::this_thread::yield();
    ++done;
  });
  CHECK(by_worker == 1);
}

TEST_CASE("the CPU quota is the least of a control group's and its parents'") {
  const TemporaryFolder root;
  const auto write = [&](const std::string& name, const char* text) {
    const std::filesystem::path path = root.path() + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  };
  CHECK(!cpu_quota(root.path()));
  write("/proc/self/cgroup", "0::/pods/a:b\n");
  write("/sys/fs/cgroup/pods/a:b/cpu.max", "max 100000\n");
  CHECK(!cpu_quota(root.path()));
  write("/sys/fs/cgroup/cpu.max", "800000 100000\n");
  write("/sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  CHECK(cpu_quota(root.path()) == 3);

  write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(!cpu_quota(root.path()));
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  CHECK(cpu_quota(root.path()) == 1);
}
