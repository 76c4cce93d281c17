// The common description of matmuls and convolutions that the host's routines take.
#pragma once

#include <graft/runtime/stream.hpp>
#include <optional>

#include "runtime/host/gemm/windows.hpp"

namespace graft::runtime::gemm {

/// A matmul, or a convolution as one matmul for each group. Rows are counted over the whole batch.
struct Product {
  MatmulCall call;
  int vector_bytes;
  bool has_vnni = false;  ///< Whether VNNI is available at that vector width.
  std::optional<Windows> windows{};
  ConvAlgorithm algorithm = ConvAlgorithm::im2col;

  std::int64_t rows() const {
    return std::accumulate(call.batch.begin(), call.batch.end(), call.m, std::multiplies<>());
  }
  std::int64_t groups() const { return windows ? windows->groups : 1; }
  /// Returns whether `DotProducts` runs it, as it does for 8-bit integers and bf16.
  bool uses_dot_products() const { return size_of(call.type) < 4; }
  bool is_winograd() const { return algorithm == ConvAlgorithm::winograd; }
  bool is_direct() const { return algorithm == ConvAlgorithm::direct; }
};

/// Describes `any`, which must be a matmul or a convolution.
inline Product describe(const Call& any, int vector_bytes, bool has_vnni = false) {
  if (const auto* matmul = std::get_if<MatmulCall>(&any)) return {*matmul, vector_bytes, has_vnni};
  const auto& call = std::get<ConvCall>(any);
  Windows windows{.channels = call.input.shape.back(), .groups = call.groups};
  std::int64_t pixels = call.output.shape[0];
  for (std::size_t i = 0, to = 3 - call.steps.size(); to < 3; ++i, ++to) {
    windows.input[to] = call.input.shape[i + 1];
    windows.output[to] = call.output.shape[i + 1];
    pixels *= windows.output[to];
    windows.taps[to] = call.filter.shape[i + 2];
    windows.steps[to] = call.steps[i];
    windows.dilations[to] = call.dilations[i];
    windows.low[to] = call.low[i];
  }
  const std::int64_t depth = windows.tap_count() * call.filter.shape[1];
  return {{.type = call.type,
           .batch = {},
           .m = pixels,
           .n = call.filter.shape[0] / call.groups,
           .k = depth,
           .a = {call.input.data, 0, 0, {}},
           .b = {call.filter.data, 1, depth, {}},
           .c = {call.output.data, call.filter.shape[0], 1, {}},
           .packed = call.packed,
           .result_type = is_integer(call.type) ? ElementType::i32 : call.type,
           .rhs_type = call.filter_type},
          vector_bytes,
          has_vnni,
          windows,
          call.algorithm};
}

}  // namespace graft::runtime::gemm
