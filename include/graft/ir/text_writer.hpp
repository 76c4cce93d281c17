// The writer to which types, attributes and diagnostics print themselves.
#pragma once

#include <charconv>
#include <concepts>
#include <cstring>
#include <graft/ir/type.hpp>
#include <string>
#include <string_view>

namespace graft {

namespace detail {
template <class T>
struct AttributeTraits;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_identifier(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_';
}
constexpr bool continues_identifier(char c) {
  // A bit mask over ASCII: the digits, '$' and '.' in one word, the letters and '_' in the next.
  constexpr std::uint64_t allowed[]{0x03ff401000000000, 0x07fffffe87fffffe, 0, 0};
  const auto code = static_cast<unsigned char>(c);
  return (allowed[code / 64] >> code % 64 & 1) != 0;
}

}  // namespace detail

/// A growing string. What it writes never depends on the locale.
class TextWriter {
 public:
  explicit TextWriter(bool generic = false) : generic_(generic) {}

  /// Whether the text must be valid in MLIR's generic syntax.
  bool generic() const { return generic_; }
  void set_generic(bool generic) { generic_ = generic; }

  /// While an op's attributes are written, the type of its first result.
  Type result_type;

  std::string_view view() const { return {text_.data(), size_}; }
  std::string take() {
    text_.resize(std::exchange(size_, 0));
    return std::exchange(text_, {});
  }
  void clear() { size_ = 0; }

  /// Returns room for `count` more characters. Write there, then pass their end to `commit`.
  [[gnu::always_inline]] char* reserve(std::size_t count) {
    if (count > text_.size() - size_) [[unlikely]]
      grow(count);
    return text_.data() + size_;
  }
  /// Hints that about `count` more characters will be written, which saves copying.
  void expect(std::size_t count) {
    if (size_ + count <= text_.capacity()) return;
    text_.reserve(2 * size_ + count);
    detail::prefer_huge_pages(text_.data(), text_.capacity());
  }
  void commit(const char* end) { size_ = static_cast<std::size_t>(end - text_.data()); }

  TextWriter& operator<<(std::string_view text) {
    if (!text.empty()) std::memcpy(reserve(text.size()), text.data(), text.size());
    size_ += text.size();
    return *this;
  }
  [[gnu::always_inline]] TextWriter& operator<<(const char* text) {
    const std::size_t size = __builtin_strlen(text);
    if (!__builtin_constant_p(size)) return *this << std::string_view(text, size);
    std::memcpy(reserve(size), text, size);
    size_ += size;
    return *this;
  }
  [[gnu::always_inline]] TextWriter& operator<<(std::same_as<char> auto c) {
    *reserve(1) = c;
    ++size_;
    return *this;
  }

  /// Text and numbers are written plainly; anything else as `attribute` writes it.
  template <class T>
    requires(!std::same_as<T, char>)
  TextWriter& operator<<(const T& value) {
    if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      *this << std::string_view(value);
    } else if constexpr (std::is_arithmetic_v<T> && !std::same_as<T, bool>) {
      char* at = reserve(32);
      commit(std::to_chars(at, at + 32, value).ptr);
    } else if constexpr (requires { value.print(*this); }) {
      value.print(*this);
    } else if constexpr (std::is_enum_v<T> && requires { name_of(value); }) {
      *this << name_of(value);
    } else {
      attribute(value);
    }
    return *this;
  }

  /// Writes what `TextReader::attribute<T>` reads.
  template <class T>
  void attribute(const T& value) {
    detail::AttributeTraits<T>::print(*this, value);
  }

  /// Writes the elements with `<<`.
  template <class Range>
  TextWriter& list(const Range& elements, std::string_view separator = ", ") {
    std::string_view before;
    for (const auto& element : elements) *this << std::exchange(before, separator) << element;
    return *this;
  }

  [[gnu::noinline]] TextWriter& quoted(std::string_view text) {
    *this << '"';
    for (const char c : text) {
      if (c == '\\') {
        *this << "\\\\";
      } else if (c >= ' ' && c <= '~' && c != '"') {
        *this << c;
      } else {
        (*this << '\\').hex(static_cast<unsigned char>(c), 2);
      }
    }
    return *this << '"';
  }

  /// Writes `text` bare if it is an identifier, and otherwise quoted.
  [[gnu::noinline]] TextWriter& name(std::string_view text) {
    bool bare = !text.empty() && detail::starts_identifier(text[0]);
    for (const char c : text) bare = bare && detail::continues_identifier(c);
    return bare ? *this << text : quoted(text);
  }

  TextWriter& hex(std::uint64_t value, int digits) {
    while (digits-- > 0) *this << "0123456789ABCDEF"[value >> 4 * digits & 15];
    return *this;
  }

 private:
  // Grows in steps that fit in the cache. Each step is mapped by one system call, instead of by a
  // fault for each page.
  [[gnu::noinline]] void grow(std::size_t count) {
    constexpr std::size_t step = std::size_t{128} << 10;
    expect(count + 32);
    const std::size_t ahead = size_ < step ? size_ + 32 : step;
    const std::size_t room = text_.capacity() - size_ - count;
    const std::size_t size = size_ + count + (ahead < room ? ahead : room);
    if (size_ >= step) detail::prefault(text_.data() + text_.size(), size - text_.size());
    text_.resize(size);
  }

  std::string text_;
  std::size_t size_ = 0;
  bool generic_;
};

namespace detail {
template <class... Parts>
[[gnu::noinline, gnu::cold]] std::string concat(const Parts&... parts) {
  TextWriter writer;
  (writer << ... << parts);
  return writer.take();
}
}  // namespace detail

inline std::string Type::str() const {
  if (data_ == nullptr) return "<no type>";
  TextWriter writer;
  (*data_->descriptor)->print(writer, *this);
  return writer.take();
}

}  // namespace graft
