#include "runtime/host/onednn.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdlib>

#include "runtime/host/threads.hpp"
#include "runtime/system/library.hpp"

namespace graft::runtime {
namespace {

struct BlasMatrix {
  char transpose;
  std::int64_t leading;
};

BlasMatrix as_blas(const MatrixBatch& matrix, std::int64_t rows, std::int64_t columns) {
  if (matrix.column_stride == 1 && matrix.row_stride >= columns) return {'N', matrix.row_stride};
  return {'T', std::max(matrix.column_stride, rows)};
}

float* matrix_at(const MatrixBatch& matrix, std::span<const std::int64_t> batch,
                 std::int64_t position) {
  auto* data = static_cast<float*>(matrix.data);
  for (std::size_t i = batch.size(); i-- > 0; position /= batch[i])
    data += position % batch[i] * matrix.batch_strides[i];
  return data;
}

}  // namespace

std::optional<OneDnn> OneDnn::open() {
  if (std::getenv("GRAFT_NO_ONEDNN") != nullptr) return std::nullopt;
  for (const char* name : {"libdnnl.so.2", "libdnnl.so.3"}) {
    OneDnn found;
    const auto library = Library::open(name, Library::Lifetime::process);
    if (!library || !library->bind(found.sgemm_, "dnnl_sgemm")) continue;
    found.convolutions_ = OneDnnConvolutions::open(*library);
    return found;
  }
  return std::nullopt;
}

void OneDnn::matmul(const MatmulCall& call, int threads) const {
  const BlasMatrix a = as_blas(call.a, call.m, call.k);
  const BlasMatrix b = as_blas(call.b, call.k, call.n);
  std::int64_t count = 1;
  for (const std::int64_t extent : call.batch) count *= extent;

  std::atomic<int> failure = 0;
  const auto multiply = [&](int, std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      const int status =
          sgemm_(a.transpose, b.transpose, call.m, call.n, call.k, 1,
                 matrix_at(call.a, call.batch, i), a.leading, matrix_at(call.b, call.batch, i),
                 b.leading, 0, matrix_at(call.c, call.batch, i), call.c.row_stride);
      if (status != 0) failure = status;
    }
  };
  // With a matrix or more to each thread, none waits for another. Otherwise oneDNN divides each.
  parallel_for(count % threads == 0 || count >= 4 * threads ? threads : 1, count, multiply);
  if (failure != 0) {
    throw Error(fmt::format("oneDNN failed with status {} on a {}x{}x{} matmul", failure.load(),
                            call.m, call.k, call.n));
  }
}

}  // namespace graft::runtime
