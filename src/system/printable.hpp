// Sanitises untrusted text for error messages.
#pragma once

#include <string>
#include <string_view>

namespace graft::runtime {

/// Makes `text` from a file safe to show on a terminal. Control characters become `?`, and long
/// text is truncated.
inline std::string printable(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown(text.substr(0, longest));
  for (char& c : shown) c = static_cast<unsigned char>(c) < ' ' || c == 0x7f ? '?' : c;
  return text.size() > longest ? shown + "..." : shown;
}

}  // namespace graft::runtime
