// The exception with which the simulator reports every error.
#pragma once

#include <string>

#include "cuda/api.hpp"

namespace graft::sim {

using cuda::Address;
using cuda::Status;

/// An invalid call, module or access. It is thrown up to the driver's entry points, which return
/// its status.
struct Fault {
  Status status;
  std::string message;
  int lane = -1;  ///< The lane at fault, if an instruction threw this.
};

}  // namespace graft::sim
