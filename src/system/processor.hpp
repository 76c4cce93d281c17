// What this processor can run.
#pragma once

#include <string>
#include <vector>

namespace graft::runtime {

/// Such as `x86_64`.
std::string processor_architecture();

/// Those of its instruction sets, beyond the baseline, that kernels may be compiled for. The names
/// are those of the compilers' `-m` flags.
std::vector<std::string> processor_features();

}  // namespace graft::runtime
