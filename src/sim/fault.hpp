#pragma once

#include <string>

#include "cuda/api.hpp"

namespace graft::sim {

using cuda::Address;
using cuda::Status;

/// Anything that the simulator refuses. It is thrown up to the driver's entry points, which turn
/// it into their status.
struct Fault {
  Status status;
  std::string message;
  int lane = -1;  ///< The lane that caused it, while it leaves an instruction.
};

}  // namespace graft::sim
