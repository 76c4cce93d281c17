// The simulated entry points of cuBLAS and cuBLASLt. A product is checked at once, and then queued
// on its stream.
#pragma once

#include "sim/blas.hpp"
#include "sim/device_state.hpp"

namespace graft::sim {

/// Reads alpha or beta, whose type depends on the compute type.
inline double read_factor(const void* at, cuda::BlasCompute compute) {
  return compute == cuda::BlasCompute::f64 ? *static_cast<const double*>(at)
                                           : *static_cast<const float*>(at);
}

/// Each method has the name and the parameters of the real function, and throws `Fault` to fail.
class BlasEntryPoints : public DeviceState {
 public:
  using DeviceState::DeviceState;

  void cublasCreate(Handle* handle) {
    require_no_fault();
    require_no_capture();
    *handle = blas_handles_.add();
  }
  void cublasDestroy(Handle handle) {
    // The real call waits for the whole device, which invalidates every thread's capture.
    for (const auto& [_, stream] : streams_.all()) {
      if (stream->capture) stream->capture->invalidated = true;
    }
    blas_handles_.remove(handle);
  }
  void cublasSetStream(Handle handle, Handle stream) { *blas_handles_.at(handle) = stream; }
  void cublasSetWorkspace(Handle /*handle*/, void* workspace, std::size_t bytes) {
    check_range(reinterpret_cast<Address>(workspace), bytes);
  }
  void cublasSetMathMode(Handle /*handle*/, int mode) {
    require((mode & ~cuda::blas_full_precision_reduction) == 0, Status::invalid_value,
            "the simulator multiplies in full precision only");
  }
  void cublasGemmBatchedEx_64(Handle handle, cuda::BlasOperation op_a, cuda::BlasOperation op_b,
                              std::int64_t m, std::int64_t n, std::int64_t k, const void* alpha,
                              const void* const* a, cuda::BlasType type_a, std::int64_t lda,
                              const void* const* b, cuda::BlasType type_b, std::int64_t ldb,
                              const void* beta, void* const* c, cuda::BlasType type_c,
                              std::int64_t ldc, std::int64_t batch, cuda::BlasCompute compute,
                              int /*algorithm*/) {
    const GemmCall call{
        .m = m,
        .n = n,
        .k = k,
        .batch = batch,
        .a = {reinterpret_cast<Address>(a), op_a, type_a, lda, 0},
        .b = {reinterpret_cast<Address>(b), op_b, type_b, ldb, 0},
        .c = {reinterpret_cast<Address>(c), cuda::BlasOperation::none, type_c, ldc, 0},
        .compute = compute,
        .alpha = read_factor(alpha, compute),
        .beta = read_factor(beta, compute),
        .tables = true};
    check_gemm(call);
    enqueue(*blas_handles_.at(handle), [this, call] { run_gemm(call, memory_); });
  }
  void cublasGemmStridedBatchedEx_64(
      Handle handle, cuda::BlasOperation op_a, cuda::BlasOperation op_b, std::int64_t m,
      std::int64_t n, std::int64_t k, const void* alpha, const void* a, cuda::BlasType type_a,
      std::int64_t lda, long long stride_a, const void* b, cuda::BlasType type_b, std::int64_t ldb,
      long long stride_b, const void* beta, void* c, cuda::BlasType type_c, std::int64_t ldc,
      long long stride_c, std::int64_t batch, cuda::BlasCompute compute, int /*algorithm*/) {
    const GemmCall call{
        .m = m,
        .n = n,
        .k = k,
        .batch = batch,
        .a = {reinterpret_cast<Address>(a), op_a, type_a, lda, stride_a},
        .b = {reinterpret_cast<Address>(b), op_b, type_b, ldb, stride_b},
        .c = {reinterpret_cast<Address>(c), cuda::BlasOperation::none, type_c, ldc, stride_c},
        .compute = compute,
        .alpha = read_factor(alpha, compute),
        .beta = read_factor(beta, compute)};
    check_gemm(call);
    enqueue(*blas_handles_.at(handle), [this, call] { run_gemm(call, memory_); });
  }

  void cublasLtMatmulDescCreate(Handle* made, cuda::BlasCompute compute, cuda::BlasType scale) {
    *made = lt_.add_operation(compute, scale);
  }
  void cublasLtMatmulDescDestroy(Handle operation) { lt_.operations.remove(operation); }
  void cublasLtMatmulDescSetAttribute(Handle operation, cuda::LtAttribute which, const void* value,
                                      std::size_t bytes) {
    lt_.set(operation, which, value, bytes);
  }
  void cublasLtMatrixLayoutCreate(Handle* made, cuda::BlasType type, std::uint64_t rows,
                                  std::uint64_t columns, std::int64_t leading) {
    *made = lt_.layouts.add(
        {type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading});
  }
  void cublasLtMatrixLayoutDestroy(Handle layout) { lt_.layouts.remove(layout); }
  void cublasLtMatmulPreferenceCreate(Handle* made) { *made = lt_.preferences.add(); }
  void cublasLtMatmulPreferenceDestroy(Handle preference) { lt_.preferences.remove(preference); }
  void cublasLtMatmulPreferenceSetAttribute(Handle preference, cuda::LtPreference which,
                                            const void* value, std::size_t bytes) {
    lt_.prefer(preference, which, value, bytes);
  }
  void cublasLtMatmulAlgoGetHeuristic(Handle /*handle*/, Handle /*operation*/, Handle /*a*/,
                                      Handle /*b*/, Handle /*c*/, Handle /*d*/, Handle preference,
                                      int /*wanted*/, cuda::LtChoice* choice, int* found) {
    *choice = *lt_.preferences.at(preference);
    *found = 1;
  }
  void cublasLtMatmul(Handle handle, Handle operation, const void* alpha, const void* a,
                      Handle a_layout, const void* b, Handle b_layout, const void* beta,
                      const void* c, Handle c_layout, void* d, Handle d_layout,
                      const cuda::LtChoice* choice, void* workspace, std::size_t bytes,
                      Handle stream) {
    blas_handles_.at(handle);
    require(c == d && c_layout == d_layout, Status::invalid_value, "the simulator needs C to be D");
    check_range(reinterpret_cast<Address>(workspace), bytes);
    GemmCall call = lt_.call(operation, {a, a_layout}, {b, b_layout}, {d, d_layout}, *choice);
    call.alpha = read_factor(alpha, call.compute);
    call.beta = read_factor(beta, call.compute);
    check_gemm(call);
    enqueue(stream, [this, call] { run_gemm(call, memory_); });
  }
};

}  // namespace graft::sim
