// Graft's own declarations of NVIDIA's interfaces, against NVIDIA's headers and libraries.
#include "sim/rig.hpp"

#ifdef GRAFT_CUDA_ROOT
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include <type_traits>

#include "cuda/toolkit.hpp"

using namespace graft;

namespace {

/// What a calling convention sees of a type: an integer's size, or a pointer to one of these.
template <class T>
constexpr int abi_shape() {
  if constexpr (std::is_pointer_v<T>) {
    return 100 + abi_shape<std::remove_pointer_t<T>>();
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return sizeof(T);
  } else {
    return 0;
  }
}

template <class Result, class... Parameters>
std::vector<int> abi_signature(Result (* /*function*/)(Parameters...)) {
  return {abi_shape<Result>(), abi_shape<Parameters>()...};
}

}  // namespace

#define SPELLING(name) #name
#define CHECK_SIGNATURE(name, ...)                                             \
  CHECK_MESSAGE(abi_signature(static_cast<decltype(&name)>(nullptr)) ==        \
                    abi_signature(static_cast<int (*)(__VA_ARGS__)>(nullptr)), \
                #name);
// The header's macros turn `name` into the symbol that a C program would link.
#define CHECK_ENTRY(name, symbol, ...)                \
  CHECK(std::string_view(SPELLING(name)) == #symbol); \
  CHECK(library.find(#symbol) != nullptr);            \
  CHECK_SIGNATURE(name, __VA_ARGS__)
#define CHECK_VALUE(ours, theirs) CHECK(static_cast<int>(ours) == static_cast<int>(theirs))

constexpr const char* stub_driver = GRAFT_CUDA_ROOT "/lib64/stubs/libcuda.so";

TEST_CASE("the driver's functions and constants are those of cuda.h") {
  using namespace cuda;
  const auto stub = runtime::Library::open(stub_driver, runtime::Library::Lifetime::process);
  if (!stub) return test::skip("the toolkit's stub driver");
  const runtime::Library& library = *stub;
  GRAFT_CUDA_DRIVER_FUNCTIONS(CHECK_ENTRY)
  CHECK_VALUE(Status::invalid_value, CUDA_ERROR_INVALID_VALUE);
  CHECK_VALUE(Status::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  CHECK_VALUE(Status::not_initialized, CUDA_ERROR_NOT_INITIALIZED);
  CHECK_VALUE(Status::stub_library, CUDA_ERROR_STUB_LIBRARY);
  CHECK_VALUE(Status::no_device, CUDA_ERROR_NO_DEVICE);
  CHECK_VALUE(Status::invalid_device, CUDA_ERROR_INVALID_DEVICE);
  CHECK_VALUE(Status::invalid_context, CUDA_ERROR_INVALID_CONTEXT);
  CHECK_VALUE(Status::invalid_ptx, CUDA_ERROR_INVALID_PTX);
  CHECK_VALUE(Status::invalid_handle, CUDA_ERROR_INVALID_HANDLE);
  CHECK_VALUE(Status::illegal_state, CUDA_ERROR_ILLEGAL_STATE);
  CHECK_VALUE(Status::not_found, CUDA_ERROR_NOT_FOUND);
  CHECK_VALUE(Status::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK_VALUE(Status::misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS);
  CHECK_VALUE(Status::launch_failed, CUDA_ERROR_LAUNCH_FAILED);
  CHECK_VALUE(Status::stream_capture_unsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  CHECK_VALUE(Status::stream_capture_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  CHECK_VALUE(Status::stream_capture_wrong_thread, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  CHECK_VALUE(Attribute::multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  CHECK_VALUE(Attribute::compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  CHECK_VALUE(Attribute::compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  CHECK_VALUE(stream_non_blocking, CU_STREAM_NON_BLOCKING);
  CHECK_VALUE(event_without_timing, CU_EVENT_DISABLE_TIMING);
  CHECK_VALUE(host_memory_is_mapped, CU_MEMHOSTALLOC_DEVICEMAP);
  CHECK(default_stream() == CU_STREAM_LEGACY);
  CHECK_VALUE(CaptureMode::global, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK_VALUE(CaptureMode::per_thread, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  CHECK_VALUE(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);

  CHECK_SAYS(test::error_of([] { open_driver(stub_driver); }), "the toolkit's stub");
}

TEST_CASE("NVRTC's functions are those of nvrtc.h") {
  using cuda::Handle;
  GRAFT_NVRTC_FUNCTIONS(CHECK_SIGNATURE)
}

TEST_CASE("cuBLAS's functions and constants are those of cublas_api.h") {
  using namespace cuda;
  const runtime::Library library = open_toolkit_library("cublas", "this test");
  GRAFT_CUBLAS_FUNCTIONS(CHECK_ENTRY)
  GRAFT_CUBLASLT_FUNCTIONS(CHECK_ENTRY)
  CHECK_VALUE(LtAttribute::transpose_a, CUBLASLT_MATMUL_DESC_TRANSA);
  CHECK_VALUE(LtAttribute::transpose_b, CUBLASLT_MATMUL_DESC_TRANSB);
  CHECK_VALUE(LtAttribute::epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE);
  CHECK_VALUE(LtAttribute::bias, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
  CHECK_VALUE(LtPreference::workspace_bytes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
  CHECK_VALUE(LtPreference::reduction_schemes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
  CHECK_VALUE(LtPreference::alignment_a, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
  CHECK_VALUE(LtPreference::alignment_b, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES);
  CHECK_VALUE(LtPreference::alignment_c, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES);
  CHECK_VALUE(LtPreference::alignment_d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
  CHECK_VALUE(lt_bias_epilogue, CUBLASLT_EPILOGUE_BIAS);
  CHECK_VALUE(lt_reduce_in_compute_type, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  CHECK(sizeof(LtChoice) == sizeof(cublasLtMatmulHeuristicResult_t));
  CHECK(offsetof(cublasLtMatmulHeuristicResult_t, algo) == 0);
  CHECK_VALUE(BlasStatus::not_initialized, CUBLAS_STATUS_NOT_INITIALIZED);
  CHECK_VALUE(BlasStatus::alloc_failed, CUBLAS_STATUS_ALLOC_FAILED);
  CHECK_VALUE(BlasStatus::invalid_value, CUBLAS_STATUS_INVALID_VALUE);
  CHECK_VALUE(BlasStatus::execution_failed, CUBLAS_STATUS_EXECUTION_FAILED);
  CHECK_VALUE(BlasStatus::not_supported, CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK_VALUE(BlasOperation::none, CUBLAS_OP_N);
  CHECK_VALUE(BlasOperation::transpose, CUBLAS_OP_T);
  CHECK_VALUE(BlasType::f16, CUDA_R_16F);
  CHECK_VALUE(BlasType::bf16, CUDA_R_16BF);
  CHECK_VALUE(BlasType::f32, CUDA_R_32F);
  CHECK_VALUE(BlasType::f64, CUDA_R_64F);
  CHECK_VALUE(BlasCompute::f32, CUBLAS_COMPUTE_32F);
  CHECK_VALUE(BlasCompute::f64, CUBLAS_COMPUTE_64F);
  CHECK_VALUE(blas_default_algorithm, CUBLAS_GEMM_DEFAULT);
  CHECK_VALUE(blas_full_precision_reduction, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}
#else
TEST_CASE("the declarations are those of the toolkit's headers") {
  graft::test::skip("the CUDA toolkit's headers");
}
#endif
