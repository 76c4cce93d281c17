// Splits a text into lines, which may end in LF, CRLF or CR.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace graft::detail {

constexpr bool ends_line(char c) { return c == '\n' || c == '\r'; }

/// Removes the first line from `text`, and returns it without its line ending.
constexpr std::string_view take_line(std::string_view& text) {
  std::size_t size = 0;
  while (size < text.size() && !ends_line(text[size])) ++size;
  const std::string_view line = text.substr(0, size);
  text.remove_prefix(size);
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

/// Whether `text[at]` is the last character of a line ending.
constexpr bool completes_line(std::string_view text, std::size_t at) {
  return ends_line(text[at]) && !text.substr(at).starts_with("\r\n");
}

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

}  // namespace graft::detail
