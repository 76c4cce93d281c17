// Packs constant weights, while a module is built, into the layout that the host's matmul routines
// read.
#pragma once

#include <graft/lower/library_ops.hpp>

#include "module/module_data.hpp"

namespace graft::codegen {

class WeightPacker {
 public:
  WeightPacker(int vector_bytes, int threads) : vector_bytes_(vector_bytes), threads_(threads) {}

  /// Packs `weights`, the right operand of `call`. Only their layout is taken from `call`.
  Buffer pack(const runtime::Call& call, const Buffer& weights);

  struct Coded {
    runtime::WeightCoding coding;
    Buffer bytes;
  };
  /// Packs the quantised weights of a `jit.weights` op.
  Coded pack(const detail::CodedWeightsOp& weights);

 private:
  std::shared_ptr<std::byte> allocate(std::size_t bytes);

  int vector_bytes_, threads_;
  std::shared_ptr<std::byte> slab_;
  std::size_t slab_used_ = 0;
};

}  // namespace graft::codegen
