// Matrix multiplication and convolution by oneDNN, which is opened at run time.
#pragma once

#include <optional>

#include "runtime/backend.hpp"
#include "runtime/host/onednn_conv.hpp"

namespace graft::runtime {

class OneDnn {
 public:
  /// Empty if it is not installed, or GRAFT_NO_ONEDNN is set.
  static std::optional<OneDnn> open();

  /// Of f32 only.
  void matmul(const MatmulCall& call, int threads) const;

  /// Null if this version has none that Graft can use.
  OneDnnConvolutions* convolutions() const { return convolutions_.get(); }

 private:
  std::unique_ptr<OneDnnConvolutions> convolutions_;
  /// Row-major, unlike BLAS. Gives 0 for success.
  int (*sgemm_)(char transpose_a, char transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
                float alpha, const float* a, std::int64_t lda, const float* b, std::int64_t ldb,
                float beta, float* c, std::int64_t ldc) = nullptr;
};

}  // namespace graft::runtime
