// A kernel under construction, before it becomes a `kernel.func` and a JitKernelOp.
#pragma once

#include <graft/fusion/formulas.hpp>

namespace graft::detail {

/// An unscheduled loop function, with the values that its buffers stand for.
struct KernelDraft {
  Formulas formulas;
  std::vector<Value> inputs;
  std::vector<Type> outputs;
  Dims rows;  ///< `rows` and `by_rows` become the JitKernelOp fields of the same names.
  Ints by_rows;

  loop::Func& func() { return formulas.func; }

  loop::Expr input(Value value) {
    const std::size_t at = std::ranges::find(inputs, value) - inputs.begin();
    if (at < inputs.size()) return func().buffers[at];
    inputs.push_back(value);
    return func().add_buffer(loop::Role::input, tensor_type(value).element, formulas.count(value));
  }

  /// Adds an output with the type of `like`, and returns its buffer.
  loop::Expr output(Value like) {
    outputs.push_back(like.type());
    return func().add_buffer(loop::Role::output, tensor_type(like).element, formulas.count(like));
  }
};

}  // namespace graft::detail
