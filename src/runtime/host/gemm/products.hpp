// The host's matmuls and convolutions.
//
// They are not a library's, because these can be asked for any tile of rows, which an epilogue
// needs, and take weights that were packed once.
#pragma once

#include "runtime/host/gemm/product.hpp"
#include "runtime/host/scratch.hpp"

namespace graft::runtime::gemm {

/// Makes room to run it. A right side that is not packed, and is read often enough, is packed here,
/// in borrowed memory.
Product prepare(Product product, Scratch& scratch);
/// On all threads.
void run(const Product& product, const Scratch& scratch);
/// On this one, whose number is `thread`.
void run_rows(const Product& product, const Scratch& scratch, int thread, Span rows);

}  // namespace graft::runtime::gemm
