// The descriptors of cuBLASLt, and the product that they describe.
#pragma once

#include "sim/blas.hpp"
#include "sim/handles.hpp"

namespace graft::sim {

/// The live cuBLASLt descriptors. The methods throw `Fault` for invalid arguments.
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
  /// Returns the product that the descriptors describe, with alpha 1 and beta 0. The matrices must
  /// have the alignment that the preference behind `choice` promised.
  GemmCall call(Handle operation, Matrix a, Matrix b, Matrix d, const cuda::LtChoice& choice) const;
  std::size_t live_objects() const {
    return operations.all().size() + layouts.all().size() + preferences.all().size();
  }

  Handles<Operation> operations;
  Handles<Layout> layouts;
  /// Each preference has a word for each `LtPreference`, in which 0 means the default.
  Handles<cuda::LtChoice> preferences;
};

}  // namespace graft::sim
