// Batches of matrix products with any number of batch axes, in as few cuBLAS calls as it allows.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/cuda/device.hpp"

namespace graft::cuda {

class Matmuls {
 public:
  explicit Matmuls(Device& device) : device_(device) {}

  /// Gives the number of calls. Repeating a product allocates and uploads nothing, so it can be
  /// recorded, unless `forgot_tables` says otherwise.
  int run(const runtime::MatmulCall& call);

  /// Whether, since the last time of asking, memory that earlier products used has been released.
  bool forgot_tables() { return std::exchange(forgot_tables_, false); }

 private:
  Address table_of(std::vector<Address> addresses);

  Device& device_;
  std::map<std::vector<Address>, Buffer> tables_;
  bool forgot_tables_ = false;
};

}  // namespace graft::cuda
