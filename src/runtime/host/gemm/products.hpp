// The host's matmuls and convolutions, of f32 and f64.
//
// They are not a library's, because these can be asked for any tile of rows, which an epilogue
// needs, and take weights that were packed once.
#pragma once

#include "runtime/host/gemm/product.hpp"

namespace graft::runtime::gemm {

class Products {
 public:
  explicit Products(int threads) : threads_(threads) {}

  /// Makes room to run it. A right side that is not packed, and is read often enough, is packed
  /// here, and stays so until `forget_prepared`.
  Product prepare(Product product);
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
  void run_part(const Product& product, int thread, Span rows, Span columns) const;
  void run_part(const Product& product, int thread, Span rows, Span columns) const;
  std::byte* borrow(std::size_t bytes);
  void reserve_scratch(std::size_t bytes_each);
  template <class T>
  T* scratch_of(int thread) const {
    return reinterpret_cast<T*>(scratch_.data.get() + scratch_.bytes / threads_ * thread);
  }

  int threads_;
  Memory scratch_;  // a stretch for each thread
  std::vector<Memory> temporaries_;
  std::size_t temporaries_in_use_ = 0;
};

}  // namespace graft::runtime::gemm
