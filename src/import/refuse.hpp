// Helpers with which the readers reject a file, by throwing a formatted `Error`.
#pragma once

#include <fmt/format.h>

#include <graft/runtime/error.hpp>
#include <string>
#include <string_view>

#include "system/printable.hpp"

namespace graft::import {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

using runtime::printable;

inline std::string in_quotes(std::string_view text) { return "'" + printable(text) + "'"; }

}  // namespace graft::import
