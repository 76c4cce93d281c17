#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace overhead {

/// A row of a table: two cases, and the time of the second over that of the first.
struct Comparison {
  std::string title, first, second;
};

template <class Work>
double seconds_per(std::size_t units, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / units;
}

/// Most cases destroy their input, so each sets it up anew and times only its own work, per op.
inline void register_case(const std::string& name,
                          const std::function<void(benchmark::State&)>& body) {
  benchmark::RegisterBenchmark(name.c_str(), body)->UseManualTime()->Iterations(1);
}

std::vector<Comparison> register_scaling(std::uint32_t ops);

}  // namespace overhead
