// Multiplies matrices with cuBLAS, which is column-major.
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

/// Returns the leading dimension of `x` if it is column-major. The stride of an axis of size 1 is
/// ignored.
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

/// Holds cuBLASLt's descriptors for one matmul with a bias.
class BiasedGemm {
 public:
  /// `g` is column-major, so its bias has an element for each row.
  BiasedGemm(const BlasApi& api, const Gemm& g) : api_(api), gemm_(g) {
    const BlasOperand a = blas_operand(g.a, g.m, g.k), b = blas_operand(g.b, g.k, g.n);
    operation_ = create(api.cublasLtMatmulDescCreate, api.cublasLtMatmulDescDestroy,
                        BlasCompute::f32, BlasType::f32);
    set(LtAttribute::transpose_a, a.operation);
    set(LtAttribute::transpose_b, b.operation);
    set(LtAttribute::epilogue, lt_bias_epilogue);
    set(LtAttribute::bias, g.bias);
    a_ = layout(a, g.m, g.k);
    b_ = layout(b, g.k, g.n);
    c_ = layout(blas_operand(g.c, g.m, g.n), g.m, g.n);

    preference_ = create(api.cublasLtMatmulPreferenceCreate, api.cublasLtMatmulPreferenceDestroy);
    prefer(LtPreference::workspace_bytes, std::uint64_t{blas_workspace_bytes});
    prefer(LtPreference::reduction_schemes, lt_reduce_in_compute_type);
    for (const LtPreference each : {LtPreference::alignment_a, LtPreference::alignment_b,
                                    LtPreference::alignment_c, LtPreference::alignment_d})
      prefer(each, std::uint32_t{16});
  }

  BlasStatus run(Handle blas, Address workspace, Handle stream) const {
    LtChoice choice{};
    int found = 0;
    const BlasStatus status =
        api_.cublasLtMatmulAlgoGetHeuristic(blas, operation_.get(), a_.get(), b_.get(), c_.get(),
                                            c_.get(), preference_.get(), 1, &choice, &found);
    if (status != BlasStatus::success) return status;
    if (found == 0) return BlasStatus::not_supported;
    constexpr float one = 1, zero = 0;
    const auto at = [](Address address) { return reinterpret_cast<void*>(address); };
    return api_.cublasLtMatmul(blas, operation_.get(), &one, at(gemm_.a.address), a_.get(),
                               at(gemm_.b.address), b_.get(), &zero, at(gemm_.c.address), c_.get(),
                               at(gemm_.c.address), c_.get(), &choice, at(workspace),
                               blas_workspace_bytes, stream);
  }

 private:
  static constexpr std::string_view doing = "describing a matmul";
  using Descriptor = std::shared_ptr<void>;

  static Descriptor create(const auto& make, const auto& destroy, auto... arguments) {
    Handle handle = nullptr;
    check_blas(make(&handle, arguments...), doing);
    return {handle, std::cref(destroy)};
  }
  void set(LtAttribute which, auto value) const {
    check_blas(api_.cublasLtMatmulDescSetAttribute(operation_.get(), which, &value, sizeof value),
               doing);
  }
  void prefer(LtPreference which, auto value) const {
    check_blas(
        api_.cublasLtMatmulPreferenceSetAttribute(preference_.get(), which, &value, sizeof value),
        doing);
  }
  Descriptor layout(BlasOperand x, std::int64_t rows, std::int64_t columns) const {
    if (x.operation == BlasOperation::transpose) std::swap(rows, columns);
    return create(api_.cublasLtMatrixLayoutCreate, api_.cublasLtMatrixLayoutDestroy,
                  blas_type(gemm_.type), rows, columns, x.leading);
  }

  const BlasApi& api_;
  const Gemm& gemm_;
  Descriptor operation_, a_, b_, c_, preference_;
};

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
  // cuBLAS writes only a column-major `c`, so compute a row-major one as c^T = b^T a^T.
  if (g.bias != 0 || blas_operand(g.c, g.m, g.n).operation == BlasOperation::transpose) {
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

  // cuBLAS's alpha and beta have the accumulator's type.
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
  if (blas_stream_ != ready_stream()) move_blas_to_stream();
  const BlasCompute compute = wide ? BlasCompute::f64 : BlasCompute::f32;
  const BlasStatus status =
      g.bias != 0 ? BiasedGemm(blas_api_, g).run(blas_, blas_workspace_, stream_)
      : g.batching == Gemm::Batching::tables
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
