// The descriptors of cuBLASLt, and the product that they describe.
#pragma once

#include "sim/blas.hpp"
#include "sim/handles.hpp"

namespace graft::sim {

/// Everything here throws `Fault`.
struct LtDescriptors {
  struct Operation {
    cuda::BlasOperation a = cuda::BlasOperation::none, b = cuda::BlasOperation::none;
    std::uint32_t epilogue = 1;
    Address bias = 0;
  };
  struct Layout {
    cuda::BlasType type;
    std::int64_t rows, columns, leading;
  };
  struct Matrix {
    const void* data;
    Handle layout;
  };

  Handle add_operation(cuda::BlasCompute compute, cuda::BlasType scale);
  void set(Handle operation, cuda::LtAttribute which, const void* value, std::size_t bytes) const;
  void prefer(Handle preference, cuda::LtPreference which, const void* value,
              std::size_t bytes) const;
  /// Without its factors. The matrices must be as aligned as `choice` was promised.
  GemmCall call(Handle operation, Matrix a, Matrix b, Matrix d, const cuda::LtChoice& choice) const;
  std::size_t live_objects() const {
    return operations.all().size() + layouts.all().size() + preferences.all().size();
  }

  Handles<Operation> operations;
  Handles<Layout> layouts;
  Handles<cuda::LtChoice> preferences;  ///< A word for each LtPreference, or 0 for its default.
};

}  // namespace graft::sim
