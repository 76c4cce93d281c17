// A kernel on its way from tensor ops to a JitKernelOp.
#pragma once

#include <graft/fusion/formulas.hpp>

namespace graft::detail {

/// An unscheduled loop function, with the values that its buffers stand for.
struct KernelDraft {
  Formulas formulas;
  std::vector<Value> inputs;
  std::vector<Type> outputs;
  Dims rows;  ///< These two are as in a JitKernelOp.
  Ints by_rows;

  loop::Func& func() { return formulas.func; }

  loop::Expr input(Value value) {
    const std::size_t at = std::ranges::find(inputs, value) - inputs.begin();
    if (at < inputs.size()) return func().buffers[at];
    inputs.push_back(value);
    return func().add_buffer(loop::Role::input, tensor_type(value).element, formulas.count(value));
  }

  /// A new output of the type of `like`.
  loop::Expr output(Value like) {
    outputs.push_back(like.type());
    return func().add_buffer(loop::Role::output, tensor_type(like).element, formulas.count(like));
  }
};

}  // namespace graft::detail
