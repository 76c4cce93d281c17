// The list of passes and nested pipelines that a PassManager runs.
#pragma once

#include <graft/pass/pass.hpp>
#include <memory>
#include <string>
#include <vector>

namespace graft {

namespace detail {
template <class F>
class LambdaPass final : public Pass {
 public:
  LambdaPass(std::string name, F function)
      : Pass(std::move(name)), function_(std::move(function)) {}

  LogicalResult run(Operation op, PassState& state) const override {
    const auto call = [&] {
      if constexpr (std::is_invocable_v<const F&, Operation, PassState&>) {
        return function_(op, state);
      } else {
        return function_(op);
      }
    };
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      return success();
    } else {
      return call();
    }
  }

 private:
  F function_;
};
}  // namespace detail

/// A list of passes, which run in the order in which they were added. `add` returns this pipeline,
/// and `nest` returns the new one.
class PassPipeline {
 public:
  PassPipeline& add(std::shared_ptr<const Pass> pass) {
    steps_.push_back({std::move(pass), {}, {}});
    return *this;
  }
  template <std::derived_from<Pass> P>
  PassPipeline& add(P pass) {
    return add(std::shared_ptr<const Pass>(static_cast<const Pass*>(new P(std::move(pass)))));
  }
  /// Adds a callable as a pass. It takes `(Operation)` or `(Operation, PassState&)`, and returns a
  /// LogicalResult or nothing.
  template <class F>
  PassPipeline& add(std::string name, F function) {
    return add(detail::LambdaPass<F>(std::move(name), std::move(function)));
  }

  /// Adds a pipeline that runs, whole, on each op of that name: on the outer op if it is one, else
  /// on each inside it, innermost first. Isolated ops may be processed in parallel.
  PassPipeline& nest(std::string_view op_name) {
    steps_.push_back({{}, std::string(op_name), std::make_unique<PassPipeline>()});
    return *steps_.back().nested;
  }
  template <DeclaredOp T>
  PassPipeline& nest() {
    return nest(T::spec.name);
  }

  /// Adds a pipeline that runs on each function: an `isolated` op that is not a symbol table.
  PassPipeline& nest_functions() { return nest(any_function); }

  bool empty() const { return steps_.empty(); }

 private:
  friend class detail::PassRunner;
  static constexpr std::string_view any_function = "<function>";
  struct Step {
    std::shared_ptr<const Pass> pass;  // Null for a nested pipeline, which has the next two.
    std::string anchor;
    std::unique_ptr<PassPipeline> nested;
  };
  std::vector<Step> steps_;
};

}  // namespace graft
