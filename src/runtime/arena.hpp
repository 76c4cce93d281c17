// Device memory that is kept between runs.
#pragma once

#include <vector>

#include "runtime/backend.hpp"

namespace graft::runtime {

class GrowingBuffer {
 public:
  /// Room for `bytes`. What it held is lost if it has to grow.
  std::byte* reserve(Backend& backend, std::size_t bytes);
  std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }
  std::size_t capacity() const { return capacity_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

/// The steps during which a buffer is needed, both included.
struct Lifetime {
  std::size_t first, last;
};

/// Lays out buffers so that those which are not needed at the same time share memory.
class Arena {
 public:
  /// Set these, one for each lifetime, then call `place`.
  std::vector<std::size_t>& sizes() { return sizes_; }
  /// `lifetimes` are in the order of their first steps, and the same in each call. With the sizes
  /// of the last call it does nothing.
  void place(Backend& backend, std::span<const Lifetime> lifetimes);
  void* address(std::size_t buffer) const { return memory_.data() + offsets_[buffer]; }

 private:
  std::vector<std::size_t> sizes_, placed_sizes_, offsets_;
  GrowingBuffer memory_;
};

}  // namespace graft::runtime
