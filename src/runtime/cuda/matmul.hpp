// Runs matmuls with any number of batch axes, in as few cuBLAS calls as possible.
#pragma once

#include <graft/runtime/stream.hpp>
#include <map>
#include <vector>

#include "runtime/cuda/device.hpp"

namespace graft::cuda {

class Matmuls {
 public:
  explicit Matmuls(Device& device) : device_(device) {}

  /// Returns the number of cuBLAS calls. It releases nothing, and a repeated matmul allocates and
  /// uploads nothing, so the repetition can be captured in a graph.
  int run(const runtime::MatmulCall& call);

  /// Releases the pointer tables if there are too many, and returns whether it did. That
  /// invalidates any graph of earlier matmuls.
  bool trim_tables();

 private:
  /// Returns a device copy of `addresses`, which is cached.
  Address table_of(std::vector<Address> addresses);

  Device& device_;
  std::map<std::vector<Address>, Buffer> tables_;
};

}  // namespace graft::cuda
