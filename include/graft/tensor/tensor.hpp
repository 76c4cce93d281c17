// A dense, row-major tensor in host memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <graft/shape/element_type.hpp>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace graft {

namespace detail {

/// Returns the number of elements, or nothing if an extent is negative or the tensor is too large
/// to address.
inline std::optional<std::int64_t> checked_element_count(std::span<const std::int64_t> shape) {
  constexpr std::int64_t limit = std::int64_t{1} << 56;
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || extent > limit / count) return std::nullopt;
    empty = empty || extent == 0;
    if (extent != 0) count *= extent;
  }
  return empty ? 0 : count;
}

/// Allocates memory that is at least 64-byte aligned. Large blocks ask for huge pages, which avoid
/// most page faults.
inline std::shared_ptr<std::byte> allocate_tensor_memory(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= huge_page ? huge_page : 64;
  void* memory = ::operator new(bytes, std::align_val_t{alignment});
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(memory),
          [alignment](std::byte* block) { ::operator delete(block, std::align_val_t{alignment}); }};
}
}  // namespace detail

/// A dense, row-major tensor in host memory. Copies share the elements; `clone` copies them.
class Tensor {
 public:
  /// Creates an empty tensor: f32 of shape [0].
  Tensor() = default;

  /// Allocates uninitialised, 64-byte aligned memory. Throws `std::bad_alloc`.
  Tensor(ElementType type, std::vector<std::int64_t> shape)
      : Tensor(view(type, std::move(shape), nullptr)) {
    auto memory = detail::allocate_tensor_memory(byte_size());
    data_ = memory.get();
    owner_ = std::move(memory);
  }

  /// Refers to `data`, which need not be aligned, and keeps `owner` alive. Graft never writes to
  /// an input or a constant, so those may view read-only memory.
  static Tensor view(ElementType type, std::vector<std::int64_t> shape, const void* data,
                     std::shared_ptr<const void> owner = nullptr) {
    const auto count = detail::checked_element_count(shape);
    if (!count) throw std::bad_array_new_length();
    Tensor tensor;
    tensor.type_ = type;
    tensor.shape_ = std::move(shape);
    tensor.size_ = *count;
    tensor.data_ = static_cast<std::byte*>(const_cast<void*>(data));
    tensor.owner_ = std::move(owner);
    return tensor;
  }

  ElementType type() const { return type_; }
  const std::vector<std::int64_t>& shape() const { return shape_; }
  std::size_t rank() const { return shape_.size(); }
  /// Returns the number of elements.
  std::int64_t size() const { return size_; }
  std::size_t byte_size() const { return static_cast<std::size_t>(size_) * size_of(type_); }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  std::byte* data() { return data_; }
  const std::byte* data() const { return data_; }
  /// Returns the elements as a span of `T`. The memory must be aligned for `T`.
  template <class T>
  std::span<T> elements() {
    return {reinterpret_cast<T*>(data_), byte_size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(data_), byte_size() / sizeof(T)};
  }
  bool is_aligned(std::size_t alignment) const {
    return reinterpret_cast<std::uintptr_t>(data_) % alignment == 0;
  }

  /// Returns the element at a row-major position, in the low bytes of a word. A bool reads as 1 for
  /// any byte but 0.
  std::uint64_t bits(std::int64_t position) const {
    if (type_ == ElementType::boolean) return load<std::uint8_t>(position) != 0 ? 1 : 0;
    switch (size_of(type_)) {
      case 1: return load<std::uint8_t>(position);
      case 2: return load<std::uint16_t>(position);
      case 4: return load<std::uint32_t>(position);
      default: return load<std::uint64_t>(position);
    }
  }
  void set_bits(std::int64_t position, std::uint64_t bits) {
    switch (size_of(type_)) {
      case 1: return store<std::uint8_t>(position, bits);
      case 2: return store<std::uint16_t>(position, bits);
      case 4: return store<std::uint32_t>(position, bits);
      default: return store<std::uint64_t>(position, bits);
    }
  }

  /// Returns a view of the same elements under `shape`, which must have as many.
  Tensor reshaped(std::vector<std::int64_t> shape) const {
    return view(type_, std::move(shape), data_, owner_);
  }
  Tensor clone() const {
    Tensor copy(type_, shape_);
    if (size_ != 0) std::memcpy(copy.data_, data_, byte_size());
    return copy;
  }

  /// Returns this tensor, or a copy with 1 for true if it holds bools whose bytes are not 0 or 1.
  Tensor with_plain_bools() const {
    const auto is_plain = [](std::byte byte) { return byte <= std::byte{1}; };
    if (type_ != ElementType::boolean || std::all_of(data_, data_ + size_, is_plain)) return *this;
    Tensor copy(type_, shape_);
    for (std::int64_t i = 0; i < size_; ++i) copy.set_bits(i, bits(i));
    return copy;
  }

  /// Formats the type and shape, for example as `f32[8,384]`.
  std::string describe() const {
    std::string text = std::string(name_of(type_)) + '[';
    for (std::size_t i = 0; i < rank(); ++i)
      text += (i == 0 ? "" : ",") + std::to_string(shape_[i]);
    return text + ']';
  }

 private:
  template <class Word>
  Word load(std::int64_t position) const {
    Word word;
    std::memcpy(&word, data_ + position * sizeof(Word), sizeof(Word));
    return word;
  }
  template <class Word>
  void store(std::int64_t position, std::uint64_t bits) {
    const auto word = static_cast<Word>(bits);
    std::memcpy(data_ + position * sizeof(Word), &word, sizeof(Word));
  }

  ElementType type_ = ElementType::f32;
  std::vector<std::int64_t> shape_{0};
  std::int64_t size_ = 0;
  std::byte* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

}  // namespace graft
