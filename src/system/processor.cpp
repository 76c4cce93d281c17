// Detects the processor's architecture and its x86-64 features.
#include "system/processor.hpp"

#include <sys/utsname.h>

namespace graft::runtime {

std::string processor_architecture() {
  utsname system{};
  uname(&system);
  return system.machine;
}

std::vector<std::string> processor_features() {
  std::vector<std::string> features;
#if defined(__x86_64__)
  // The builtin takes only a literal.
#define GRAFT_FEATURE(name) {name, __builtin_cpu_supports(name) != 0}
  const std::initializer_list<std::pair<const char*, bool>> known{
      GRAFT_FEATURE("sse3"),       GRAFT_FEATURE("ssse3"),    GRAFT_FEATURE("sse4.1"),
      GRAFT_FEATURE("sse4.2"),     GRAFT_FEATURE("popcnt"),   GRAFT_FEATURE("avx"),
      GRAFT_FEATURE("avx2"),       GRAFT_FEATURE("bmi"),      GRAFT_FEATURE("bmi2"),
      GRAFT_FEATURE("f16c"),       GRAFT_FEATURE("fma"),      GRAFT_FEATURE("lzcnt"),
      GRAFT_FEATURE("movbe"),      GRAFT_FEATURE("avx512f"),  GRAFT_FEATURE("avx512bw"),
      GRAFT_FEATURE("avx512cd"),   GRAFT_FEATURE("avx512dq"), GRAFT_FEATURE("avx512vl"),
      GRAFT_FEATURE("avx512vbmi"), GRAFT_FEATURE("avxvnni"),  GRAFT_FEATURE("avx512vnni"),
      GRAFT_FEATURE("avx512bf16")};
#undef GRAFT_FEATURE
  for (const auto& [name, is_present] : known) {
    if (is_present) features.emplace_back(name);
  }
#endif
  return features;
}

}  // namespace graft::runtime
