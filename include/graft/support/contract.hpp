// Precondition checks. Bad input gets a diagnostic. A call that breaks its contract, and would
// corrupt the IR, is a bug in the caller: it throws `std::logic_error`, in release builds too.
#pragma once

#include <cstddef>
#include <cstdio>
#include <stdexcept>

namespace graft::detail {

[[noreturn, gnu::noinline, gnu::cold]] inline void contract_broken(const char* message) {
  throw std::logic_error(message);
}

inline void require(bool condition, const char* message) {
  if (!condition) [[unlikely]]
    contract_broken(message);
}

[[noreturn, gnu::noinline, gnu::cold]] inline void index_out_of_range(const char* what,
                                                                      std::size_t index,
                                                                      std::size_t count) {
  char message[128];
  std::snprintf(message, sizeof message, "%s #%zu is out of range: the count is %zu", what, index,
                count);
  throw std::out_of_range(message);
}

[[gnu::always_inline]] inline void require_index(const char* what, std::size_t index,
                                                 std::size_t count) {
  if (index >= count) [[unlikely]]
    index_out_of_range(what, index, count);
}

}  // namespace graft::detail
