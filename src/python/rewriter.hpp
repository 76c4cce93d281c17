// Patterns that are Python functions.
#pragma once

#include "python/workspace.hpp"

namespace graft::python {

class Rewriting;

/// What a pattern is given. Its members raise once the pattern has returned.
struct RewriterHandle {
  std::shared_ptr<Rewriting> rewriting;
};

struct FunctionPattern {
  std::string op, name;
  int benefit;
  std::function<void(OperationHandle, RewriterHandle)> function;
};

/// Takes the GIL and makes the call. It gives false, and keeps the exception, if the call raises.
using CallPython = std::function<bool(FunctionRef<void()>)>;

/// `pattern` and `home` must outlive the set.
PatternSet as_pattern_set(const FunctionPattern& pattern, Workspace& home, CallPython call);

}  // namespace graft::python
