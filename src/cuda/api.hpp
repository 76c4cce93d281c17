// The parts of the CUDA driver API and of cuBLAS that Graft calls, as a table of functions.
//
// The table is filled from NVIDIA's libraries, opened at run time, or by the simulator. The ABI is
// declared here so that Graft builds without the toolkit; a test checks it against the real
// headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace graft::cuda {

using Address = unsigned long long;  ///< CUdeviceptr.
using Handle = void*;                ///< A context, stream, module, function or graph.

/// The values of CUresult that Graft distinguishes, or that the simulator returns.
enum class Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  stub_library = 34,
  no_device = 100,
  invalid_device = 101,
  invalid_context = 201,
  invalid_ptx = 218,
  invalid_handle = 400,
  illegal_state = 401,
  not_found = 500,
  illegal_address = 700,
  misaligned_address = 716,
  launch_failed = 719,
  stream_capture_unsupported = 900,
  stream_capture_invalidated = 901,
  stream_capture_wrong_thread = 908,
};

/// Returns whether `status` is one of the codes 700 to 719, after which the driver refuses all
/// work.
constexpr bool is_kernel_fault(Status status) {
  return static_cast<int>(status) >= 700 && static_cast<int>(status) <= 719;
}

/// CUdevice_attribute.
enum class Attribute : int {
  multiprocessor_count = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
};

/// CUstreamCaptureMode: which graph captures forbid a thread to allocate, free and wait.
enum class CaptureMode : int {
  global = 0,      ///< The thread's own, and those that other threads began in this mode.
  per_thread = 1,  ///< Only the thread's own.
  relaxed = 2,     ///< None.
};

inline constexpr unsigned stream_non_blocking = 1;

inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned host_memory_is_mapped = 2;
/// CU_STREAM_LEGACY.
inline Handle default_stream() { return reinterpret_cast<Handle>(1); }

inline constexpr int least_driver_version = 12000;

// X(name in the header, exported symbol, parameters...). Where the two differ, the symbol with the
// plain name has an older ABI.
#define GRAFT_CUDA_DRIVER_FUNCTIONS(X)                                                             \
  X(cuInit, cuInit, unsigned)                                                                      \
  X(cuDriverGetVersion, cuDriverGetVersion, int*)                                                  \
  X(cuGetErrorString, cuGetErrorString, Status, const char**)                                      \
  X(cuDeviceGet, cuDeviceGet, int*, int)                                                           \
  X(cuDeviceGetName, cuDeviceGetName, char*, int, int)                                             \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, int*, Attribute, int)                              \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, Handle*, int)                              \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, int)                                  \
  X(cuCtxPushCurrent, cuCtxPushCurrent_v2, Handle)                                                 \
  X(cuCtxPopCurrent, cuCtxPopCurrent_v2, Handle*)                                                  \
  X(cuStreamCreate, cuStreamCreate, Handle*, unsigned)                                             \
  X(cuStreamDestroy, cuStreamDestroy_v2, Handle)                                                   \
  X(cuStreamSynchronize, cuStreamSynchronize, Handle)                                              \
  X(cuStreamWaitEvent, cuStreamWaitEvent, Handle, Handle, unsigned)                                \
  X(cuEventCreate, cuEventCreate, Handle*, unsigned)                                               \
  X(cuEventDestroy, cuEventDestroy_v2, Handle)                                                     \
  X(cuEventRecord, cuEventRecord, Handle, Handle)                                                  \
  X(cuEventSynchronize, cuEventSynchronize, Handle)                                                \
  X(cuMemHostAlloc, cuMemHostAlloc, void**, std::size_t, unsigned)                                 \
  X(cuMemHostGetDevicePointer, cuMemHostGetDevicePointer_v2, Address*, void*, unsigned)            \
  X(cuMemFreeHost, cuMemFreeHost, void*)                                                           \
  X(cuMemAlloc, cuMemAlloc_v2, Address*, std::size_t)                                              \
  X(cuMemFree, cuMemFree_v2, Address)                                                              \
  X(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Handle)            \
  X(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Handle)                  \
  X(cuMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, Address, Address, std::size_t, Handle)                \
  X(cuMemsetD8Async, cuMemsetD8Async, Address, unsigned char, std::size_t, Handle)                 \
  X(cuModuleLoadData, cuModuleLoadData, Handle*, const void*)                                      \
  X(cuModuleUnload, cuModuleUnload, Handle)                                                        \
  X(cuModuleGetFunction, cuModuleGetFunction, Handle*, Handle, const char*)                        \
  X(cuLaunchKernel, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned,      \
    unsigned, unsigned, Handle, void**, void**)                                                    \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, CaptureMode*)            \
  X(cuStreamBeginCapture, cuStreamBeginCapture_v2, Handle, CaptureMode)                            \
  X(cuStreamEndCapture, cuStreamEndCapture, Handle, Handle*)                                       \
  X(cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long) \
  X(cuGraphLaunch, cuGraphLaunch, Handle, Handle)                                                  \
  X(cuGraphDestroy, cuGraphDestroy, Handle)                                                        \
  X(cuGraphExecDestroy, cuGraphExecDestroy, Handle)

/// cublasStatus_t.
enum class BlasStatus : int {
  success = 0,
  not_initialized = 1,
  alloc_failed = 3,
  invalid_value = 7,
  execution_failed = 13,
  not_supported = 15,
};
enum class BlasOperation : int { none = 0, transpose = 1 };
enum class BlasType : int { f32 = 0, f64 = 1, f16 = 2, bf16 = 14 };
enum class BlasCompute : int { f32 = 68, f64 = 70 };
inline constexpr int blas_default_algorithm = -1;
inline constexpr int blas_full_precision_reduction = 16;

#define GRAFT_CUBLAS_FUNCTIONS(X)                                                                  \
  X(cublasCreate, cublasCreate_v2, Handle*)                                                        \
  X(cublasDestroy, cublasDestroy_v2, Handle)                                                       \
  X(cublasSetStream, cublasSetStream_v2, Handle, Handle)                                           \
  X(cublasSetWorkspace, cublasSetWorkspace_v2, Handle, void*, std::size_t)                         \
  X(cublasSetMathMode, cublasSetMathMode, Handle, int)                                             \
  X(cublasGemmBatchedEx_64, cublasGemmBatchedEx_64, Handle, BlasOperation, BlasOperation,          \
    std::int64_t, std::int64_t, std::int64_t, const void*, const void* const*, BlasType,           \
    std::int64_t, const void* const*, BlasType, std::int64_t, const void*, void* const*, BlasType, \
    std::int64_t, std::int64_t, BlasCompute, int)                                                  \
  X(cublasGemmStridedBatchedEx_64, cublasGemmStridedBatchedEx_64, Handle, BlasOperation,           \
    BlasOperation, std::int64_t, std::int64_t, std::int64_t, const void*, const void*, BlasType,   \
    std::int64_t, long long, const void*, BlasType, std::int64_t, long long, const void*, void*,   \
    BlasType, std::int64_t, long long, std::int64_t, BlasCompute, int)

// cuBLASLt is used for matmuls with a bias. It accepts a cuBLAS handle as its own.
enum class LtAttribute : int { transpose_a = 3, transpose_b = 4, epilogue = 7, bias = 8 };
enum class LtPreference : int {
  workspace_bytes = 1,
  reduction_schemes = 3,
  alignment_a = 5,
  alignment_b = 6,
  alignment_c = 7,
  alignment_d = 8,
};
inline constexpr std::uint32_t lt_bias_epilogue = 4, lt_reduce_in_compute_type = 2;
/// cublasLtMatmulHeuristicResult_t, which starts with the algorithm.
struct LtChoice {
  std::array<std::uint64_t, 12> words;
};

#define GRAFT_CUBLASLT_FUNCTIONS(X)                                                                \
  X(cublasLtMatmulDescCreate, cublasLtMatmulDescCreate, Handle*, BlasCompute, BlasType)            \
  X(cublasLtMatmulDescDestroy, cublasLtMatmulDescDestroy, Handle)                                  \
  X(cublasLtMatmulDescSetAttribute, cublasLtMatmulDescSetAttribute, Handle, LtAttribute,           \
    const void*, std::size_t)                                                                      \
  X(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutCreate, Handle*, BlasType, std::uint64_t,      \
    std::uint64_t, std::int64_t)                                                                   \
  X(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayoutDestroy, Handle)                              \
  X(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceCreate, Handle*)                       \
  X(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreferenceDestroy, Handle)                      \
  X(cublasLtMatmulPreferenceSetAttribute, cublasLtMatmulPreferenceSetAttribute, Handle,            \
    LtPreference, const void*, std::size_t)                                                        \
  X(cublasLtMatmulAlgoGetHeuristic, cublasLtMatmulAlgoGetHeuristic, Handle, Handle, Handle,        \
    Handle, Handle, Handle, Handle, int, LtChoice*, int*)                                          \
  X(cublasLtMatmul, cublasLtMatmul, Handle, Handle, const void*, const void*, Handle, const void*, \
    Handle, const void*, const void*, Handle, void*, Handle, const LtChoice*, void*, std::size_t,  \
    Handle)

struct BlasApi {
#define GRAFT_ENTRY(name, symbol, ...) std::function<BlasStatus(__VA_ARGS__)> name;
  GRAFT_CUBLAS_FUNCTIONS(GRAFT_ENTRY)
  GRAFT_CUBLASLT_FUNCTIONS(GRAFT_ENTRY)
#undef GRAFT_ENTRY
};

class Inspector;

struct DriverApi {
#define GRAFT_ENTRY(name, symbol, ...) std::function<Status(__VA_ARGS__)> name;
  GRAFT_CUDA_DRIVER_FUNCTIONS(GRAFT_ENTRY)
#undef GRAFT_ENTRY

  /// cuBLAS is large, so it is opened at the first matmul. Throws `Error`.
  std::function<BlasApi()> open_blas;
  /// Returns whether this process was forked after the driver started. A call may then hang.
  bool (*is_inherited)() = [] { return false; };
  /// Set only by the simulator, which loads PTX but not CUBINs.
  std::shared_ptr<Inspector> inspector;
};

/// Throws `Error` if `api.is_inherited()`.
void refuse_if_inherited(const DriverApi& api);

/// Opens and initialises NVIDIA's driver. Throws `Error` if it is missing, a stub, too old or
/// inherited through a fork, or if there is no GPU.
DriverApi open_driver(const std::string& library = "libcuda.so.1");

/// Opens NVIDIA's cuBLAS. Throws `Error` if it is missing.
BlasApi open_cublas();

}  // namespace graft::cuda
