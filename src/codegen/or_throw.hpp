// Where the headers' error model meets the runtime's.
#pragma once

#include <graft/ir.hpp>
#include <graft/runtime/error.hpp>

namespace graft::runtime {

/// Gives what `work` gives. If that is a failure or null, throws the diagnostics that it reported.
template <class Work>
auto or_throw(Context& context, Work&& work) {
  const DiagnosticCapture diagnostics(context);
  auto result = work();
  if constexpr (std::is_convertible_v<decltype(result), LogicalResult>) {
    if (failed(result)) throw Error(diagnostics.str());
  } else if (!result) {
    throw Error(diagnostics.str());
  }
  return result;
}

}  // namespace graft::runtime
