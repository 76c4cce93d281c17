// Writes HTML so that no name from a model can become markup.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace graft::tool {

class Html {
 public:
  /// Appends `markup`, with the values in place of its `{}`. Every string among them is escaped.
  template <class... Values>
  void add(std::string_view markup, const Values&... values) {
    text_ += fmt::format(fmt::runtime(markup), escaped(values)...);
  }
  /// Appends a style sheet, which is Graft's own text.
  void add_style(std::string_view css) { text_ += fmt::format("<style>{}</style>\n", css); }

  std::string take() { return std::move(text_); }

 private:
  template <class Number>
    requires std::is_arithmetic_v<Number>
  static Number escaped(Number number) {
    return number;
  }
  static std::string escaped(std::string_view text) {
    std::string safe;
    for (const char c : text) {
      const auto byte = static_cast<unsigned char>(c);
      if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
        safe += fmt::format("&#{};", int{byte});
      } else if (byte < ' ' && c != '\n') {
        safe += fmt::format("&#{};", 0x2400 + byte);  // Unicode's picture of the control character
      } else {
        safe += c;
      }
    }
    return safe;
  }

  std::string text_;
};

}  // namespace graft::tool
