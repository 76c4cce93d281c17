// Bad input earns a diagnostic. A call that breaks its contract, and would corrupt the IR, is a bug
// in the caller: it throws `std::logic_error`, in release builds too.
#pragma once

#include <stdexcept>

namespace graft::detail {

[[noreturn, gnu::noinline, gnu::cold]] inline void contract_broken(const char* message) {
  throw std::logic_error(message);
}

inline void require(bool condition, const char* message) {
  if (!condition) [[unlikely]]
    contract_broken(message);
}

}  // namespace graft::detail
