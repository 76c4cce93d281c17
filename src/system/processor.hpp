// Reports which instructions this processor can run.
#pragma once

#include <string>
#include <vector>

namespace graft::runtime {

/// Returns the architecture's name, such as `x86_64`.
std::string processor_architecture();

/// Returns the processor's instruction set extensions that kernels may be compiled for, named as in
/// the compilers' `-m` flags.
std::vector<std::string> processor_features();

}  // namespace graft::runtime
