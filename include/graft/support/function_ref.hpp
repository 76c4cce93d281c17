// A non-owning reference to a callable, like LLVM's `function_ref`.
#pragma once

#include <type_traits>
#include <utility>

namespace graft {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed for the length of a call, so that the callee need not be a template.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class F>
    requires(!std::is_same_v<F, FunctionRef> && std::is_invocable_v<const F&, Arguments...>)
  FunctionRef(const F& callable)
      : callable_(&callable), call_([](const void* f, Arguments... arguments) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace graft
