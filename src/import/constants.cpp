// Evaluates tensors at import time, where the program's structure depends on their values.
#include <graft/tensor/interpreter.hpp>
#include <graft/tensor/passes/state_sizes.hpp>
#include <unordered_set>

#include "import/model_builder.hpp"

namespace graft::import {
namespace {

/// The ops that compute a value, and the inputs and symbols that they depend on.
struct BackwardSlice {
  std::vector<Operation> ops;  ///< In topological order.
  NeedsConstants needs;
  bool is_complete() const { return needs.inputs.empty() && needs.symbols.empty(); }
};

void add_symbols(NeedsConstants& needs, DimExpr dim) {
  for (const DimExpr symbol : dim.symbols()) needs.symbols.emplace(symbol.name());
}

/// Returns the backward slice of `root`, or nothing if it depends on control flow, on large inputs
/// or on large results.
std::optional<BackwardSlice> backward_slice_of(Value root) {
  constexpr std::int64_t largest_input = 64;        // In elements, to specialise on.
  constexpr std::int64_t largest_result = 1 << 22;  // In elements, to interpret.
  BackwardSlice producers;
  std::unordered_set<Value> done;
  for (std::vector<Value> pending{root}; !pending.empty();) {
    const Value value = pending.back();
    const std::int64_t least_size = tensor_type(value).element_count().bounds().low;
    const Operation op = value.defining_op();
    if (!op) {
      if (!value.block().parent_op().is<func::Func>() || least_size > largest_input)
        return std::nullopt;
      producers.needs.inputs.insert(value.index());
      done.insert(value);
    } else if (!done.contains(value)) {
      if (op.num_regions() > 0 || (least_size > largest_result && !op.is<prim::Constant>()))
        return std::nullopt;
      const std::size_t depth = pending.size();
      std::ranges::copy_if(op.operands(), std::back_inserter(pending),
                           [&](Value v) { return !done.contains(v); });
      if (pending.size() > depth) continue;
      producers.ops.push_back(op);
      done.insert(op.results().begin(), op.results().end());
      detail::for_each_size(op, [&](DimExpr dim) { add_symbols(producers.needs, dim); });
    }
    pending.pop_back();
  }
  return producers;
}

/// Returns the value of `x` if it depends only on constants, interpreting its slice if necessary.
std::optional<Tensor> try_constant(Expr x) {
  if (const auto constant = x.defining_op<prim::Constant>()) return constant->tensor();
  const auto sizes = x.builder().shapes().sizes(x);
  if (const auto numbers = sizes ? as_constants(*sizes) : std::nullopt) {
    return detail::reference::cast(
        Tensor::view(ElementType::i64, *as_constants(x.dims()), numbers->data()), x.element());
  }
  const auto producers = backward_slice_of(x);
  if (!producers || !producers->is_complete()) return std::nullopt;

  const Program scratch(x.context());
  graft::Builder builder(scratch.body());
  const auto function = func::create(builder, "constant", {}, {x.type()});
  builder.set_insertion_point(InsertionPoint::at_end(function->body.front()));
  ValueMap copies;
  for (const Operation op : producers->ops) builder.clone(op, copies);
  builder.create(func::Return{{copies.lookup(x)}});
  const DiagnosticCapture errors(x.context());
  const auto results = interpret(function, {});
  if (!results) refuse("computing a constant failed: {}", errors.str());
  return results->front();
}

}  // namespace

std::int64_t fixed(DimExpr extent) {
  if (extent.is_constant()) return extent.value();
  if (extent.overflowed()) refuse("a size does not fit 64 bits");
  NeedsConstants needs;
  add_symbols(needs, extent);
  throw std::move(needs);
}

void ask_for_constant(Expr x) {
  auto producers = backward_slice_of(x);
  if (producers && !producers->is_complete()) throw std::move(producers->needs);
}

void trace_to_inputs(Operation function, NeedsConstants& needs) {
  std::vector<Operation> binders;
  function.walk([&](Operation op) {
    if (op.is<prim::BindDims>() || op.is<flow::If>()) binders.push_back(op);
  });
  std::set<DimExpr> of_inputs;
  for (const Value input : function.region().front().arguments()) {
    of_inputs.insert(tensor_type(input).dims.begin(), tensor_type(input).dims.end());
  }
  // No op mentions a symbol before the op that binds it, so the first mention is the binder.
  std::map<std::string, Operation> binder_of;
  for (const Operation op : binders) {
    detail::for_each_size(op, [&](DimExpr dim) {
      if (dim.is_symbol() && !of_inputs.contains(dim)) binder_of.emplace(dim.name(), op);
    });
  }
  for (; !binders.empty(); binders.pop_back()) {
    const auto is_bound_here = [&](const std::string& name) {
      return binder_of.contains(name) && binder_of.at(name) == binders.back();
    };
    if (std::ranges::none_of(needs.symbols, is_bound_here)) continue;
    auto producers = backward_slice_of(binders.back().operand(0));
    if (!producers || producers->is_complete()) return;
    std::erase_if(needs.symbols, is_bound_here);
    needs.symbols.merge(producers->needs.symbols);
    needs.inputs.merge(producers->needs.inputs);
  }
}

Tensor constant_tensor(Expr x) {
  if (auto tensor = try_constant(x)) return std::move(*tensor);
  ask_for_constant(x);
  refuse("an input that decides a rank, an axis or a mode must not depend on the model's data");
}

Ints constant_integers(Expr x) {
  if (is_float(x.element())) refuse("expected integers, not {}", x.type().str());
  const Tensor tensor = constant_tensor(x);
  Ints values;
  for (std::int64_t i = 0; i < tensor.size(); ++i)
    values.push_back(to_integer(tensor.type(), tensor.bits(i)));
  return values;
}

std::vector<double> constant_numbers(Expr x) {
  const Tensor tensor = constant_tensor(x);
  std::vector<double> values(tensor.size());
  for (std::int64_t i = 0; i < tensor.size(); ++i)
    values[i] = to_double(tensor.type(), tensor.bits(i));
  return values;
}

std::optional<double> known_number(Expr x) {
  if (element_count(x.dims()) != 1) return std::nullopt;
  if (const auto splat = x.defining_op<prim::Splat>())
    return to_double(x.element(), splat->value.bits);
  const auto tensor = try_constant(x);
  return tensor ? std::optional(to_double(tensor->type(), tensor->bits(0))) : std::nullopt;
}

Expr folded(Expr x) {
  for (const DimExpr dim : x.dims()) fixed(dim);
  const auto tensor =
      ShapeAnalysis::tracks(x) && !x.builder().shapes().sizes(x) ? try_constant(x) : std::nullopt;
  return tensor ? x.builder().constant(*tensor) : x;
}

Dims sizes_in(Expr x) { return x.builder().contents(folded(x), false); }
Dims integers_in(Expr x) { return x.builder().contents(folded(x), true); }

}  // namespace graft::import
