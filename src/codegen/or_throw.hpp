// Converts the diagnostics that the headers report into the `Error` that the runtime throws.
#pragma once

#include <graft/ir.hpp>
#include <graft/runtime/error.hpp>

namespace graft::runtime {

/// Returns the result of `work`. If that is a failure or null, throws the diagnostics that `work`
/// reported.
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
