// The host's matmuls and convolutions, of f32 and f64.
//
// They are not a library's, because these can be asked for any block of rows, which a chain needs,
// and keep constant weights laid out.
#pragma once

#include <map>
#include <optional>

#include "runtime/backend.hpp"
#include "runtime/host/gemm/windows.hpp"

namespace graft::runtime::gemm {

/// A matmul, or a convolution as one for each of its groups. Its rows are counted over the batch.
struct Product {
  MatmulCall call;
  std::optional<Windows> windows{};
  bool winograd = false, direct = false;
  const void* panels = nullptr;  ///< The right side, if it is laid out.

  std::int64_t rows() const;
};

class Products {
 public:
  Products(int threads, int vector_bytes);

  /// These lay out the right side where that pays: a constant once, anything else for as long as
  /// until `forget_prepared`.
  Product prepare(const MatmulCall& call);
  Product prepare(const ConvCall& call);
  void forget_prepared() { temporaries_in_use_ = 0; }

  /// On all threads.
  void run(const Product& product) const;
  /// On this one, whose number is `thread`.
  void run_rows(const Product& product, int thread, Span rows) const;

 private:
  struct Memory {
    std::shared_ptr<std::byte> data;
    std::size_t bytes = 0;
  };

  template <class T>
  void prepare_convolution(Product& product);
  template <class T>
  const void* panels_for(const Product& product);
  void lay_out_winograd(const Product& product, float* panels) const;
  template <class T>
  void lay_out(const Product& product, T* panels) const;
  template <class T>
  void run_part(const Product& product, int thread, Span rows, Span columns) const;
  void run_part(const Product& product, int thread, Span rows, Span columns) const;
  std::byte* keep(std::size_t bytes);
  std::byte* borrow(std::size_t bytes);
  void reserve_scratch(std::size_t bytes_each);
  template <class T>
  T* scratch_of(int thread) const {
    return reinterpret_cast<T*>(scratch_.data.get() + scratch_.bytes / threads_ * thread);
  }

  int threads_, vector_bytes_;
  Memory scratch_;  // a stretch for each thread

  std::map<std::array<std::int64_t, 8>, const void*> constants_;
  std::vector<std::shared_ptr<std::byte>> kept_;
  std::span<std::byte> slab_;  // what is free of the last that is shared
  std::vector<Memory> temporaries_;
  std::size_t temporaries_in_use_ = 0;
};

}  // namespace graft::runtime::gemm
