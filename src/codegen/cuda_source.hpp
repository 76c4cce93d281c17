// Spells a loop function that is scheduled for a GPU as CUDA C++.
#pragma once

#include <graft/loop/gpu/launch.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace graft::codegen {

struct CudaKernel {
  std::string name;
  std::string source;
  loop::detail::Launch launch;  ///< It refers to the function.
};

/// The definitions that every emitted kernel needs before it.
std::string_view cuda_prelude();

/// One kernel for each launch of `func`, in order.
std::vector<CudaKernel> cuda_kernels(const loop::Func& func);

/// The source of all of them.
std::string cuda_source(const loop::Func& func);

}  // namespace graft::codegen
