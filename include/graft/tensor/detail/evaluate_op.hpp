// Computes the result of one op. Each `prim` op is evaluated directly, not by its element formula,
// so that comparing a kernel with the interpreter tests the formula too.
#pragma once

#include <graft/tensor/detail/check_formula.hpp>
#include <graft/tensor/detail/element_evaluator.hpp>
#include <graft/tensor/detail/reference_math.hpp>
#include <graft/tensor/prim.hpp>

namespace graft::detail {

/// Runs the reference implementation of `op`. Returns nothing unless it is a `prim` op or a
/// reduction.
inline std::optional<Tensor> evaluate_directly(Operation op, std::span<const Tensor> in,
                                               const Ints& shape, const DimBindings& bindings) {
  namespace ref = reference;
  if (const auto* each = op.interface<Elementwise>()) return ref::elementwise(each->op, in);
  if (const auto x = op.as<prim::Cast>()) return ref::cast(in[0], x->to);
  if (const auto x = op.as<prim::Unpack>()) return ref::unpack(in[0], x->bits, shape);
  if (const auto x = op.as<prim::Constant>()) return x->tensor();
  if (const auto x = op.as<prim::Splat>()) return ref::filled(x->value.type, shape, x->value.bits);
  if (const auto x = op.as<prim::Iota>()) return ref::iota(x->type, shape[0]);
  if (const auto x = op.as<prim::GenerateShape>()) {
    const Ints sizes = evaluate(x->contents, bindings);
    return ref::cast(Tensor::view(ElementType::i64, shape, sizes.data()), x->type);
  }
  if (op.is<prim::Reshape>()) return in[0].reshaped(shape);
  if (const auto x = op.as<prim::Broadcast>())
    return ref::broadcast(in[0], x->axes.to_vector(), shape);
  if (const auto x = op.as<prim::Transpose>())
    return ref::transpose(in[0], x->permutation.to_vector());
  if (const auto x = op.as<prim::Slice>())
    return ref::slice(in[0], evaluate(x->starts, bindings), x->steps.to_vector(), shape);
  if (const auto x = op.as<prim::Window>())
    return ref::windows(in[0], x->steps.to_vector(), x->dilations.to_vector(), shape);
  if (const auto x = op.as<prim::Concat>()) return ref::concat(in, x->axis, shape);
  if (const auto x = op.as<prim::Pad>())
    return ref::pad(in[0], in[1].bits(0), evaluate(x->low, bindings), shape);
  if (const auto x = op.as<prim::Gather>())
    return ref::gather(in[0], in.subspan(1), x->first_axis, x->sources.to_vector(), shape);
  const auto as_result = [&](const Tensor& x) {
    const ElementType type = tensor_type(op.result()).element;
    return x.type() == type ? x : ref::cast(x, type);
  };
  if (op.is<prim::Matmul>()) return ref::matmul(as_result(in[0]), as_result(in[1]), shape);
  if (op.is<prim::Append>()) return ref::append(in[0], in[1], shape);
  if (const auto x = op.as<prim::Conv>()) {
    return ref::conv(as_result(in[0]), as_result(in[1]), x->groups, x->steps.to_vector(),
                     x->dilations.to_vector(), x->low.to_vector(), shape);
  }
  if (const auto x = op.as<prim::Scan>()) return ref::scan(in[0], x->axis, x->combiner());
  if (const auto x = op.as<prim::Argsort>()) {
    return ref::slice(ref::argsort(in[0], x->axis, x->descending), Ints(shape.size(), 0),
                      Ints(shape.size(), 1), shape);
  }
  if (const auto x = op.as<prim::Scatter>())
    return ref::scatter(in[0], in[1], in[2], scalar_op_of(x->combiner));
  if (const auto* reduction = op.interface<Reduction>()) {
    const auto [input, kind, axes] = reduction->reduction(op);
    const auto which =
        std::find(op.operands().begin(), op.operands().end(), input) - op.operands().begin();
    return ref::reduce(kind, in[which], axes.to_vector(), shape);
  }
  return std::nullopt;
}

/// Checks the op's formula and constraints, and computes its one result. The result may alias an
/// operand or a constant.
[[gnu::noinline]] inline FailureOr<Tensor> evaluate_tensor_op(Operation op,
                                                              std::span<const Tensor> operands,
                                                              const DimBindings& bindings) {
  if (op.num_results() != 1 || !op.result().type().is<TensorType>())
    return op.error("cannot be interpreted");
  if (failed(check_formula(op))) return failure();
  for (const Constraint& constraint : constraints_of(op)) {
    if (const auto why = constraint.violation(bindings))
      return op.context().error(op.location(), *why);
  }
  const Ints shape = evaluate(tensor_type(op.result()).dims, bindings);
  try {
    if (auto result = evaluate_directly(op, operands, shape, bindings)) return std::move(*result);
    if (op.interface<Fusible>() == nullptr)
      return op.error(
          "cannot be interpreted: it needs a TensorSpec, and `element`, `reduction` or "
          "`decompose`");
    return ElementEvaluator(op, operands, bindings).evaluate(shape);
  } catch (const reference::IndexOutOfRange& fault) {
    return op.error(explain_bad_index(fault.index, fault.extent));
  } catch (const reference::DivisionByZero&) {
    return op.error("divides an integer by zero");
  } catch (const ElementEvaluator::ReadOutOfRange&) {
    return op.error("has an `element` that reads out of range");
  } catch (const std::bad_alloc&) {
    return op.error("has a result of shape ", to_string(Dims(shape.begin(), shape.end())),
                    ", for which there is not enough memory");
  }
}

}  // namespace graft::detail
