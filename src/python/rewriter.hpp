// Adapts Python functions into rewrite patterns.
#pragma once

#include "python/workspace.hpp"

namespace graft::python {

class Rewriting;

/// The `graft.Rewriter` that a Python pattern receives. Its methods raise once the pattern has
/// returned.
struct RewriterHandle {
  std::shared_ptr<Rewriting> rewriting;
};

struct FunctionPattern {
  std::string op, name;
  int benefit;
  std::function<void(OperationHandle, RewriterHandle)> function;
};

/// Takes the GIL and makes a call into Python. If the call raises, it saves the exception and
/// returns false.
using CallPython = std::function<bool(FunctionRef<void()>)>;

/// Returns a set that holds just `pattern`. `pattern` and `workspace` must outlive the set.
PatternSet as_pattern_set(const FunctionPattern& pattern, Workspace& workspace, CallPython call);

}  // namespace graft::python
