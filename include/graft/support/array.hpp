// The array and string types of attributes.
//
// One that you make owns a copy of its elements, so `.axes = {c, 2}` cannot dangle. One that you
// read from the IR refers to interned elements: it is free to copy, and lasts as long as the
// context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <graft/support/contract.hpp>
#include <initializer_list>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace graft {

namespace detail {
/// Selects a constructor that refers to the IR and does not copy from it.
struct View {};
}  // namespace detail

/// An immutable, contiguous array.
template <class T>
class Array {
 public:
  using value_type = T;

  Array() = default;
  Array(std::initializer_list<T> elements) { assign(elements.begin(), elements.size()); }
  /// Copies the elements of a vector, a span or a similar range.
  template <class Range>
    requires(!std::is_same_v<Range, Array> &&
             requires(const Range& range, void (*take)(T)) {
               take(*range.begin());
               range.size();
             })
  Array(const Range& elements) {
    assign(elements.begin(), elements.size());
  }
  Array(detail::View, const T* data, std::size_t size)
      : data_(data), size_(static_cast<std::uint32_t>(size)) {}

  Array(const Array& other) : data_(other.data_), size_(other.size_) {
    if (other.owned_) assign(other.data_, other.size_);
  }
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() {
    if (owned_) release();
  }

  const T* data() const { return data_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T& operator[](std::size_t index) const {
    detail::require_index("element", index, size_);
    return data_[index];
  }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[empty() ? 0 : size_ - 1]; }
  std::vector<T> to_vector() const { return std::vector<T>(begin(), end()); }

  friend bool operator==(const Array& a, const Array& b) {
    if (a.size_ != b.size_) return false;
    for (std::size_t i = 0; i < a.size_; ++i) {
      if (!(a.data_[i] == b.data_[i])) return false;
    }
    return true;
  }

 private:
  template <class Iterator>
  [[gnu::noinline]] void assign(Iterator from, std::size_t size) {
    if (size == 0) return;
    T* elements = static_cast<T*>(::operator new(size * sizeof(T)));
    for (std::size_t i = 0; i < size; ++i, ++from) new (elements + i) T(*from);
    data_ = elements;
    size_ = static_cast<std::uint32_t>(size);
    owned_ = 1;
  }
  [[gnu::noinline]] void release() {
    for (const T& element : *this) element.~T();
    ::operator delete(const_cast<std::remove_const_t<T>*>(data_));
  }
  void swap(Array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(owned_, other.owned_);
  }

  const T* data_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t owned_ = 0;  // Not a bool, since a stored attribute must have no padding.
};

/// An immutable string of any bytes.
class String {
 public:
  String() = default;
  String(std::string_view text) : bytes_(text) {}
  String(const char* text) : String(std::string_view(text)) {}
  String(const std::string& text) : bytes_(text) {}
  String(detail::View tag, std::string_view text) : bytes_(tag, text.data(), text.size()) {}

  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }
  operator std::string_view() const { return view(); }
  std::string str() const { return std::string(view()); }
  std::size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }

  template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view>
  bool operator==(const Text& other) const {
    return view() == std::string_view(other);
  }

 private:
  Array<char> bytes_;
};

}  // namespace graft
