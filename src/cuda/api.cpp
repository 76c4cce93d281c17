// Fills the function tables of api.hpp from NVIDIA's shared libraries.
#include "cuda/api.hpp"

#include <pthread.h>

#include <atomic>
#include <graft/runtime/error.hpp>

#include "cuda/toolkit.hpp"

namespace graft::cuda {
namespace {

constexpr const char* fork_advice =
    "CUDA cannot be used in a process that was forked after its parent had started CUDA; fork "
    "first, or start a new program (in Python, multiprocessing's \"spawn\")";

/// Set in a child that was forked after CUDA started. It is process-wide, like the driver's state.
std::atomic<bool> forked_since_start = false;

void watch_for_forks() {
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { forked_since_start = true; });
}

template <class Signature>
void bind_entry(std::function<Signature>& entry, const runtime::Library& library,
                const char* symbol) {
  entry = reinterpret_cast<Signature*>(require_symbol(library, symbol));
}

void start_driver(const DriverApi& api, const std::string& library) {
  const Status status = api.cuInit(0);
  if (status == Status::stub_library) {
    throw Error("no CUDA driver: " + library + " is the toolkit's stub, which runs nothing");
  }
  if (status == Status::no_device) throw Error("the CUDA driver found no GPU");
  if (status == Status::not_initialized) {  // As when another library started it before a fork.
    throw Error(std::string("the CUDA driver did not start (3). ") + fork_advice);
  }
  if (status != Status::success) {
    const char* text = nullptr;
    api.cuGetErrorString(status, &text);
    throw Error("the CUDA driver did not start: " + std::string(text != nullptr ? text : "error") +
                " (" + std::to_string(static_cast<int>(status)) + ")");
  }
  int version = 0;
  api.cuDriverGetVersion(&version);
  if (version < least_driver_version) {
    throw Error("the CUDA driver is too old: it supports CUDA " + std::to_string(version / 1000) +
                "." + std::to_string(version % 1000 / 10) +
                ", and Graft needs 12.0 (driver 525) or later");
  }
}

}  // namespace

void refuse_if_inherited(const DriverApi& api) {
  if (api.is_inherited()) throw Error(fork_advice);
}

#define GRAFT_BIND(name, symbol, ...) bind_entry(api.name, library, #symbol);

DriverApi open_driver(const std::string& name) {
  std::string reason;
  const auto opened = runtime::Library::open(name, runtime::Library::Lifetime::process, &reason);
  if (!opened) throw Error("no CUDA driver: " + reason);
  const runtime::Library& library = *opened;
  DriverApi api;
  api.is_inherited = [] { return forked_since_start.load(); };
  refuse_if_inherited(api);
  // Check the version before binding the rest. An old driver lacks some functions, and its version
  // makes the clearer error.
  GRAFT_BIND(cuInit, cuInit)
  GRAFT_BIND(cuGetErrorString, cuGetErrorString)
  GRAFT_BIND(cuDriverGetVersion, cuDriverGetVersion)
  start_driver(api, name);
  watch_for_forks();
  GRAFT_CUDA_DRIVER_FUNCTIONS(GRAFT_BIND)
  api.open_blas = open_cublas;
  return api;
}

BlasApi open_cublas() {
  const runtime::Library library = open_toolkit_library("cublas", "a matmul on the GPU");
  BlasApi api;
  GRAFT_CUBLAS_FUNCTIONS(GRAFT_BIND)
  GRAFT_CUBLASLT_FUNCTIONS(GRAFT_BIND)  // cuBLAS links cuBLASLt, so its handle finds these too.
  return api;
}

#undef GRAFT_BIND

}  // namespace graft::cuda
