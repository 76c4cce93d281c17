// Describes the host as a `Target`: its instruction sets, vector width and cache size.
#include <unistd.h>

#include <graft/runtime/executable.hpp>

#include "system/file.hpp"
#include "system/processor.hpp"

namespace graft {
namespace {

/// Returns those features of an x86-64 psABI level that kernels use.
std::vector<std::string> features_of(std::string_view level) {
  const std::pair<std::string_view, std::vector<std::string>> levels[]{
      {"x86-64", {}},
      {"x86-64-v2", {"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"}},
      {"x86-64-v3", {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"}},
      {"x86-64-v4", {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}}};
  std::vector<std::string> features;
  std::string known = "native";
  for (const auto& [name, added] : levels) {
    if (runtime::processor_architecture() != "x86_64") break;
    features.insert(features.end(), added.begin(), added.end());
    if (name == level) return features;
    known += ", " + std::string(name);
  }
  throw Error("unknown processor '" + std::string(level) + "'; there are " + known);
}

}  // namespace

Target host_target(std::string_view cpu) {
  Target target;
  target.features = cpu == "native" ? runtime::processor_features() : features_of(cpu);
  target.vector_bytes = target.widest_vector_bytes();
  if (cpu != "native") return target;
  // Any vector width runs on any processor, so this variable can test another machine's schedules.
  const std::string bytes_wanted = runtime::environment("GRAFT_VECTOR_BYTES");
  if (bytes_wanted == "16" || bytes_wanted == "32" || bytes_wanted == "64")
    target.vector_bytes = std::stoi(bytes_wanted);
#ifdef _SC_LEVEL3_CACHE_SIZE
  // A large server reports the total cache of all its dies, but a thread can use only one die's.
  if (const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0)
    target.cache_bytes = std::min(bytes, 32L << 20);
#endif
  return target;
}

}  // namespace graft
