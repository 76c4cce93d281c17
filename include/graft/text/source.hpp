// Shows a diagnostic in the text that it is about.
#pragma once

#include <algorithm>
#include <graft/ir/diagnostic.hpp>
#include <string>
#include <string_view>

namespace graft {

/// The diagnostic, and if it points into the file `name` that line of `text` with a caret.
inline std::string with_source(const Diagnostic& diagnostic, std::string_view name,
                               std::string_view text) {
  std::string message = diagnostic.str() + '\n';
  const Location location = diagnostic.location;
  if (location.name() != name || location.line() == 0 || location.column() == 0) return message;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  for (std::uint32_t line = 1; line < location.line(); ++line) {
    const std::size_t end = text.find('\n');
    if (end == text.npos) return message;
    text.remove_prefix(end + 1);
  }
  text = text.substr(0, text.find('\n'));
  if (text.ends_with('\r')) text.remove_suffix(1);

  constexpr std::size_t reach = 100;  // A constant may fill megabytes of one line.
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
