// Matrix products through cuBLAS, which is column-major.
#include <algorithm>
#include <graft/runtime/error.hpp>
#include <optional>

#include "runtime/cuda/device.hpp"

namespace graft::cuda {
namespace {

/// With a workspace of its own, cuBLAS allocates nothing while a graph is recorded.
constexpr std::size_t blas_workspace_bytes = std::size_t{32} << 20;

void check_blas(BlasStatus status, std::string_view doing) {
  if (status == BlasStatus::success) return;
  const char* cause = "internal error";
  switch (status) {
    case BlasStatus::not_initialized: cause = "it could not use the GPU"; break;
    case BlasStatus::alloc_failed: cause = "out of memory"; break;
    case BlasStatus::invalid_value: cause = "invalid argument"; break;
    case BlasStatus::execution_failed: cause = "its kernel, or an earlier one, failed"; break;
    case BlasStatus::not_supported: cause = "not supported on this GPU"; break;
    default: break;
  }
  throw Error("cuBLAS error " + std::to_string(static_cast<int>(status)) + " while " +
              std::string(doing) + ": " + cause);
}

BlasType blas_type(ElementType type) {
  switch (type) {
    case ElementType::f16: return BlasType::f16;
    case ElementType::bf16: return BlasType::bf16;
    case ElementType::f32: return BlasType::f32;
    case ElementType::f64: return BlasType::f64;
    default: throw Error("cuBLAS does not multiply " + std::string(name_of(type)) + " matrices");
  }
}

Matrices transposed(Matrices x) {
  std::swap(x.row_stride, x.column_stride);
  return x;
}

/// The leading dimension of `x` if it is column-major. The stride of an axis of size 1 is free.
std::optional<std::int64_t> leading_dimension(const Matrices& x, std::int64_t rows,
                                              std::int64_t columns) {
  if (rows > 1 && x.row_stride != 1) return std::nullopt;
  if (columns == 1) return rows;
  return x.column_stride >= rows ? std::optional(x.column_stride) : std::nullopt;
}

struct BlasOperand {
  BlasOperation operation;
  std::int64_t leading;
};

BlasOperand blas_operand(const Matrices& x, std::int64_t rows, std::int64_t columns) {
  if (const auto leading = leading_dimension(x, rows, columns)) {
    return {BlasOperation::none, *leading};
  }
  if (const auto leading = leading_dimension(transposed(x), columns, rows)) {
    return {BlasOperation::transpose, *leading};
  }
  throw Error("cuBLAS cannot take a " + std::to_string(rows) + " x " + std::to_string(columns) +
              " matrix with strides " + std::to_string(x.row_stride) + " and " +
              std::to_string(x.column_stride));
}

}  // namespace

void Device::open_blas() {
  constexpr std::string_view doing = "starting cuBLAS";
  blas_api_ = api_.open_blas();
  if (blas_workspace_ == 0) check(api_.cuMemAlloc(&blas_workspace_, blas_workspace_bytes), doing);
  Handle handle = nullptr;
  check_blas(blas_api_.cublasCreate(&handle), doing);
  try {
    check_blas(blas_api_.cublasSetMathMode(handle, blas_full_precision_reduction), doing);
  } catch (const Error&) {
    blas_api_.cublasDestroy(handle);
    throw;
  }
  blas_ = handle;
}

void Device::move_blas_to_stream() {
  constexpr std::string_view doing = "giving cuBLAS its stream";
  // Setting the stream resets the workspace, so it comes first.
  check_blas(blas_api_.cublasSetStream(blas_, stream_), doing);
  check_blas(blas_api_.cublasSetWorkspace(blas_, reinterpret_cast<void*>(blas_workspace_),
                                          blas_workspace_bytes),
             doing);
  blas_stream_ = stream_;
}

void Device::gemm(const Gemm& given) {
  if (given.batch == 0 || given.m == 0 || given.n == 0) return;
  Gemm g = given;
  if (blas_operand(g.c, g.m, g.n).operation == BlasOperation::transpose) {  // c' = b' a'
    g.m = given.n;
    g.n = given.m;
    g.a = transposed(given.b);
    g.b = transposed(given.a);
    g.c = transposed(given.c);
  }
  const BlasOperand a = blas_operand(g.a, g.m, g.k);
  const BlasOperand b = blas_operand(g.b, g.k, g.n);
  const BlasOperand c = blas_operand(g.c, g.m, g.n);
  const BlasType type = blas_type(g.type);
  const BlasType result = blas_type(g.result_type.value_or(g.type));

  // The factors have the type that the sums are kept in.
  const bool wide = type == BlasType::f64;
  static constexpr std::array<float, 2> floats{0, 1};
  static constexpr std::array<double, 2> doubles{0, 1};
  const auto factor = [&](bool one) -> const void* {
    if (wide) return &doubles[one];
    return &floats[one];
  };
  const auto pointer = [](const Matrices& x) { return reinterpret_cast<void*>(x.address); };
  const auto table = [](const Matrices& x) { return reinterpret_cast<void**>(x.address); };

  const Current current(*this);
  if (blas_ == nullptr) open_blas();
  if (blas_stream_ != stream_) move_blas_to_stream();
  const BlasCompute compute = wide ? BlasCompute::f64 : BlasCompute::f32;
  const BlasStatus status =
      g.batching == Gemm::Batching::tables
          ? blas_api_.cublasGemmBatchedEx_64(blas_, a.operation, b.operation, g.m, g.n, g.k,
                                             factor(true), table(g.a), type, a.leading, table(g.b),
                                             type, b.leading, factor(false), table(g.c), result,
                                             c.leading, g.batch, compute, blas_default_algorithm)
          : blas_api_.cublasGemmStridedBatchedEx_64(
                blas_, a.operation, b.operation, g.m, g.n, g.k, factor(true), pointer(g.a), type,
                a.leading, g.a.batch_stride, pointer(g.b), type, b.leading, g.b.batch_stride,
                factor(false), pointer(g.c), result, c.leading, g.c.batch_stride, g.batch, compute,
                blas_default_algorithm);
  // An earlier kernel's fault shows up here too, and the driver says more about it.
  if (status == BlasStatus::execution_failed && !capturing_) synchronize();
  check_blas(status, "multiplying matrices");
}

}  // namespace graft::cuda
