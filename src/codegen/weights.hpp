// Packs the weights of a module that is being built.
#pragma once

#include <graft/lower/library_ops.hpp>

#include "module/module_data.hpp"

namespace graft::codegen {

class WeightPacker {
 public:
  WeightPacker(int vector_bytes, int threads) : vector_bytes_(vector_bytes), threads_(threads) {}

  /// `call` has `weights` as its right side. Nothing else of it matters but their layout.
  Buffer pack(const runtime::Call& call, const Buffer& weights);

  struct Coded {
    runtime::WeightCoding coding;
    Buffer bytes;
  };
  Coded pack(const detail::CodedWeightsOp& weights);

 private:
  std::shared_ptr<std::byte> allocate(std::size_t bytes);

  int vector_bytes_, threads_;
  std::shared_ptr<std::byte> slab_;
  std::size_t slab_used_ = 0;
};

}  // namespace graft::codegen
