// Shows a diagnostic in the text that it is about.
#pragma once

#include <algorithm>
#include <graft/ir/context.hpp>
#include <graft/support/lines.hpp>
#include <string>
#include <string_view>

namespace graft {
namespace detail {

inline LogicalResult check_encoding(Context& context, std::string_view name,
                                    std::string_view text) {
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return success();
  return context.error(context.location(name, 1, 1), "the text is UTF-16; save it as UTF-8");
}

/// Returns the line and the column of a position in `text`.
inline Location locate(Context& context, std::string_view name, std::string_view text,
                       const char* position) {
  const auto offset = std::min<std::size_t>(position - text.data(), text.size());
  std::uint32_t line = 1, column = 1;
  for (std::size_t at = 0; at < offset; ++at) {
    const bool is_last = completes_line(text, at);
    line += is_last ? 1 : 0;
    column = is_last ? 1 : column + 1;
  }
  return context.location(name, line, column);
}

}  // namespace detail

/// Returns the diagnostic's text. If it points into the file `name`, that line of `text` and a
/// caret follow. `first_line` is the line number in that file at which `text` starts.
inline std::string with_source(const Diagnostic& diagnostic, std::string_view name,
                               std::string_view text, std::uint32_t first_line = 1) {
  std::string message = diagnostic.str() + '\n';
  const Location location = diagnostic.location;
  if (location.name() != name || location.line() < first_line || location.column() == 0)
    return message;
  text = detail::without_byte_order_mark(text);
  for (std::uint32_t line = first_line; line < location.line(); ++line) {
    const std::size_t left = text.size();
    if (detail::take_line(text).size() == left) return message;
  }
  text = detail::take_line(text);

  // The most characters shown on each side of the caret: a constant may fill megabytes of one line.
  constexpr std::size_t reach = 100;
  const std::size_t column = std::min<std::size_t>(location.column() - 1, text.size());
  const std::size_t first = column > reach ? column - reach : 0;
  std::string line(text.substr(first, column - first + reach)), caret;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const auto c = static_cast<unsigned char>(line[i]);
    if ((c < ' ' && c != '\t') || c == 0x7f) line[i] = '?';
    const bool continues_character = (c & 0xc0) == 0x80;
    if (i < column - first && !continues_character) caret += c == '\t' ? '\t' : ' ';
  }
  return message + line + '\n' + caret + "^\n";
}

}  // namespace graft
