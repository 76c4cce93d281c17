// A type-erased loop pass, which a target can list without including the loop IR.
#pragma once

#include <functional>
#include <graft/support/result.hpp>
#include <string>

namespace graft::loop {

struct Func;

/// A pass over one loop function, as the tensor pipeline holds it. `named_pass` in pass.hpp makes
/// one from a pass of any scope.
struct NamedPass {
  std::string name;
  std::function<LogicalResult(Func&)> run;
  /// A kernel cannot be emitted without it.
  bool is_required = false;
};

}  // namespace graft::loop
