// How the readers turn down a file.
#pragma once

#include <fmt/core.h>

#include <graft/runtime/error.hpp>
#include <string>
#include <string_view>

namespace graft::import {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// `text` from a file, made safe to show on a terminal: control characters become `?`.
inline std::string printable(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown(text.substr(0, longest));
  for (char& c : shown) c = static_cast<unsigned char>(c) < ' ' || c == 0x7f ? '?' : c;
  return text.size() > longest ? shown + "..." : shown;
}

inline std::string in_quotes(std::string_view text) { return "'" + printable(text) + "'"; }

}  // namespace graft::import
