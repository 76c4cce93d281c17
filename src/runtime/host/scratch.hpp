// The working memory of the host's routines. It is kept between runs, so that a repeated run
// allocates nothing.
#pragma once

#include <graft/tensor/tensor.hpp>

namespace graft::runtime {

class Scratch {
 public:
  explicit Scratch(int threads) : threads_(threads) {}

  int threads() const { return threads_; }

  /// Makes each thread's private area at least `bytes` long.
  void reserve(std::size_t bytes) { own_.reserve((bytes + 63) / 64 * 64 * threads_); }
  template <class T = std::byte>
  T* of(int thread) const {
    return reinterpret_cast<T*>(own_.data.get() + own_.bytes / threads_ * thread);
  }

  /// Returns memory that all threads share. It is valid until `give_back`.
  std::byte* borrow(std::size_t bytes) {
    if (borrowed_ == shared_.size()) shared_.emplace_back();
    shared_[borrowed_].reserve(bytes);
    return shared_[borrowed_++].data.get();
  }
  void give_back() { borrowed_ = 0; }

 private:
  struct Memory {
    std::shared_ptr<std::byte> data;
    std::size_t bytes = 0;

    void reserve(std::size_t wanted) {
      if (bytes < wanted) *this = {detail::allocate_tensor_memory(wanted), wanted};
    }
  };

  int threads_;
  Memory own_;
  std::vector<Memory> shared_;
  std::size_t borrowed_ = 0;
};

}  // namespace graft::runtime
