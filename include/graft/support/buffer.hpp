// The storage of large constants. It lies outside the context, and is freed with the last op or
// `Buffer` that refers to it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>
#include <graft/support/array.hpp>
#include <memory>
#include <new>
#include <span>
#include <utility>

namespace graft {

/// Immutable, reference-counted bytes. Buffers are equal when their contents are.
class Buffer {
 public:
  Buffer() = default;

  /// Refers to `bytes` in place, such as part of a mapped file, and keeps `owner` alive.
  Buffer(std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
      : shared_(new Shared{{1}, bytes, std::move(owner)}) {}

  /// Allocates `size` bytes, aligned to 64, and calls `fill(std::byte*)` to write them.
  template <class Fill>
  static Buffer make(std::size_t size, Fill&& fill) {
    constexpr std::align_val_t alignment{64};
    auto* data = static_cast<std::byte*>(::operator new(size, alignment));
    Buffer buffer({data, size}, {data, [](std::byte* p) { ::operator delete(p, alignment); }});
    fill(data);
    return buffer;
  }
  static Buffer copy(std::span<const std::byte> bytes) {
    return make(bytes.size(), [&](std::byte* data) {
      if (!bytes.empty()) std::memcpy(data, bytes.data(), bytes.size());
    });
  }

  /// Makes a view that does not count as a reference, and so must never be destroyed.
  Buffer(detail::View, const Buffer& other) : shared_(other.shared_) {}
  Buffer(const Buffer& other) : shared_(other.shared_) {
    if (shared_ != nullptr) shared_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : shared_(std::exchange(other.shared_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(shared_, other.shared_);
    return *this;
  }
  ~Buffer() {
    if (shared_ != nullptr) release(shared_);
  }

  std::span<const std::byte> bytes() const {
    return shared_ != nullptr ? shared_->bytes : std::span<const std::byte>();
  }
  const std::byte* data() const { return bytes().data(); }
  std::size_t size() const { return bytes().size(); }
  std::shared_ptr<const void> owner() const {
    return shared_ != nullptr ? shared_->owner : nullptr;
  }

  friend bool operator==(const Buffer& a, const Buffer& b) {
    if (a.size() != b.size()) return false;
    return a.size() == 0 || a.data() == b.data() || std::memcmp(a.data(), b.data(), a.size()) == 0;
  }

 private:
  struct Shared {
    std::atomic<std::size_t> references;
    std::span<const std::byte> bytes;
    std::shared_ptr<const void> owner;
  };
  [[gnu::noinline]] static void release(Shared* shared) {
    if (shared->references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete shared;
  }

  Shared* shared_ = nullptr;
};

}  // namespace graft
