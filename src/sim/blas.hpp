// A strict stand-in for cuBLAS's batched matrix products.
#pragma once

#include <cstdint>

#include "cuda/api.hpp"
#include "sim/global_memory.hpp"

namespace graft::sim {

/// A batch of products c = alpha * op(a) * op(b) + beta * c, column-major, as cuBLAS documents it.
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
  /// Whether each matrix's address points to a table with one address for each product.
  bool tables = false;
  /// If not 0, the address of a vector of `c`'s type, which is added to every column.
  Address bias = 0;
};

/// Throws `Fault` if cuBLAS would refuse the call, or its result would be undefined.
void check_gemm(const GemmCall& call);

/// Computes the products. Throws `Fault` for memory that is out of bounds or unwritten.
void run_gemm(const GemmCall& call, GlobalMemory& memory);

}  // namespace graft::sim
