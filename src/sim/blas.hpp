// A strict stand-in for cuBLAS's batched matrix products.
#pragma once

#include <cstdint>

#include "cuda/api.hpp"
#include "sim/global_memory.hpp"

namespace graft::sim {

/// c = alpha * op(a) * op(b) + beta * c, column-major, as cuBLAS documents it.
struct GemmCall {
  struct Matrix {
    Address address;
    cuda::BlasOperation operation;
    cuda::BlasType type;
    std::int64_t leading, batch_stride;
  };
  std::int64_t m, n, k, batch;
  Matrix a, b, c;
  cuda::BlasCompute compute;
  double alpha, beta;
  bool tables = false;  ///< Each address is that of a table of addresses, one for each product.
  Address bias = 0;     ///< If it is not 0, a column of the type of `c`, which is added to each.
};

/// Throws `Fault` if cuBLAS would refuse the call, or its result would be undefined.
void check_gemm(const GemmCall& call);

/// Throws `Fault` for memory that is out of bounds or unwritten.
void run_gemm(const GemmCall& call, GlobalMemory& memory);

}  // namespace graft::sim
