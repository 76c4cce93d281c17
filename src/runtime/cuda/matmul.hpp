// Batches of matrix products with any number of batch axes, in as few cuBLAS calls as it allows.
#pragma once

#include <graft/runtime/stream.hpp>
#include <map>
#include <vector>

#include "runtime/cuda/device.hpp"

namespace graft::cuda {

class Matmuls {
 public:
  explicit Matmuls(Device& device) : device_(device) {}

  /// Gives the number of calls. It releases
  /// nothing, and repeating a product allocates and uploads nothing, so that can be recorded.
  int run(const runtime::MatmulCall& call);

  /// Releases the tables of addresses if there are many, and tells whether it did. A recording of
  /// earlier products is then void.
  bool trim_tables();

 private:
  Address table_of(std::vector<Address> addresses);

  Device& device_;
  std::map<std::vector<Address>, Buffer> tables_;
};

}  // namespace graft::cuda
