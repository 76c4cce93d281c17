// The host's matmuls and convolutions.
//
// Graft does not use a BLAS library, because these routines can compute any tile of rows, as a
// fused epilogue needs, and take weights that were packed ahead of time.
#pragma once

#include "runtime/host/gemm/product.hpp"
#include "runtime/host/scratch.hpp"

namespace graft::runtime::gemm {

/// Reserves scratch memory for `product`. If the right operand is unpacked and is read often
/// enough, packs it into memory borrowed from `scratch`.
Product prepare(Product product, Scratch& scratch);
/// Runs the whole product on all threads.
void run(const Product& product, const Scratch& scratch);
/// Runs only `rows`, on the calling thread, whose number is `thread`.
void run_rows(const Product& product, const Scratch& scratch, int thread, Span rows);

}  // namespace graft::runtime::gemm
