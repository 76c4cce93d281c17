// The reference interpreter: the oracle of the tests and of `graft run --check`. It runs a function
// at any point before lowering, and is written to be right, not fast.
#pragma once

#include <graft/tensor/detail/evaluate_op.hpp>
#include <graft/tensor/ops.hpp>
#include <graft/tensor/random_keys.hpp>
#include <graft/tensor/signature.hpp>

namespace graft {

/// Checks, hooks and limits for `interpret`.
struct InterpretOptions {
  /// Whether to compare each value's contents with what the shape analysis predicts. Shapes are
  /// always compared with the types.
  bool check_contents = false;
  /// If set, it is called with each op that computes a tensor, and with that tensor.
  std::function<void(Operation, const Tensor&)> observe{};
  /// A loop that would make more trips fails the run; 0 is no limit.
  std::uint64_t max_trips = 0;
  /// If set, it is asked first for each op's result, so it can evaluate ops that the interpreter
  /// does not know.
  std::function<std::optional<Tensor>(Operation, std::span<const Tensor>, const DimBindings&)>
      evaluate_other{};
  /// If set, it is called before each op, and may throw to stop the run.
  std::function<void()> poll{};
  /// Values for symbols that neither the inputs nor an op bind.
  DimBindings sizes{};
  /// The source of keys for `prim.draw`. If it is null, each run starts from the seed 0.
  RandomKeys* keys = nullptr;
};

namespace detail {

class Interpreter {
 public:
  /// Finds each value's last use, after which its tensor is released.
  Interpreter(Operation function, const InterpretOptions& options) : options_(options) {
    SideTable<Value, Operation> last_user;
    std::vector<Value> used;
    function.region().walk([&](Operation op) {
      for (const Value operand : op.operands()) {
        Operation user = op;
        while (user.block() != operand.block()) user = user.parent_op();
        if (!std::exchange(last_user[operand], user)) used.push_back(operand);
      }
    });
    for (const Value value : used) released_after_[last_user[value]].push_back(value);
  }

  /// Runs `block` and returns the terminator's operands. Symbols that it binds are local to it.
  FailureOr<std::vector<Tensor>> run(Block block, std::span<const Tensor> arguments,
                                     DimBindings bindings, int depth = 0) {
    if (depth > max_depth)
      return block.parent_op().error("is nested more than ", max_depth, " deep");
    if (failed(define(block.parent_op(), block.arguments(), arguments, bindings))) return failure();
    for (const Operation op : block.ops()) {
      if (options_.poll) options_.poll();
      std::vector<Tensor> operands;
      for (const Value operand : op.operands()) operands.push_back(values_[operand]);
      if (op.has(terminator)) return operands;
      const auto results = execute(op, std::move(operands), bindings, depth + 1);
      if (!results || failed(define(op, op.results(), *results, bindings))) return failure();
      if (const auto* released = released_after_.find(op)) {
        for (const Value value : *released) values_.erase(value);
      }
    }
    return std::vector<Tensor>();
  }

 private:
  static constexpr int max_depth = 200;

  FailureOr<std::vector<Tensor>> execute(Operation op, std::vector<Tensor> operands,
                                         DimBindings& bindings, int depth) {
    const auto unless =
        [&](const std::optional<std::string>& error) -> FailureOr<std::vector<Tensor>> {
      if (error) return op.context().error(op.location(), *error);
      return std::vector<Tensor>();
    };
    if (const auto require = op.as<prim::Require>())
      return unless(require->constraint().violation(bindings));
    if (const auto bind = op.as<prim::BindDims>()) return unless(bind->bind(operands[0], bindings));
    if (const auto draw = op.as<prim::Draw>()) {
      bindings.bind(draw->symbol, (options_.keys != nullptr ? *options_.keys : own_keys_).next());
      return std::vector<Tensor>();
    }
    if (op.interface<Transparent>() != nullptr)
      return run(op.region().front(), operands, bindings, depth);
    if (op.is<flow::If>()) {
      const auto taken = truth(op, operands[0]);
      if (!taken) return failure();
      return run(op.region(*taken ? 0 : 1).front(), {}, bindings, depth);
    }
    for (std::uint64_t trips = 0; const auto loop = op.as<flow::While>(); ++trips) {
      const auto condition = run(loop->condition.front(), operands, bindings, depth);
      if (!condition) return failure();
      const auto goes_on = truth(op, condition->front());
      if (!goes_on) return failure();
      if (!*goes_on) return operands;
      if (trips == options_.max_trips && trips != 0)
        return op.error("goes on after the limit of ", trips, " trips");
      auto next = run(loop->body.front(), operands, bindings, depth);
      if (!next) return failure();
      operands = std::move(*next);
    }
    if (options_.evaluate_other) {
      if (auto other = options_.evaluate_other(op, operands, bindings)) return std::vector{*other};
    }
    const auto result = evaluate_tensor_op(op, operands, bindings);
    if (!result) return failure();
    if (options_.observe) options_.observe(op, *result);
    return std::vector{*result};
  }

  static FailureOr<bool> truth(Operation op, const Tensor& condition) {
    if (condition.type() == ElementType::boolean && condition.rank() == 0)
      return condition.bits(0) != 0;
    return op.error("needs a bool of rank 0 for a condition, not ", condition.describe());
  }

  /// Gives `values` their tensors: binds the symbols in their types, then checks the shapes.
  LogicalResult define(Operation op, ValueRange values, std::span<const Tensor> tensors,
                       DimBindings& bindings) {
    if (values.size() != tensors.size())
      return op.error("has ", values.size(), " values, but is given ", tensors.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!values[i].type().is<TensorType>()) return op.error("has a value that is not a tensor");
      bind_symbols(tensor_type(values[i]).dims, tensors[i].shape(), bindings);
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (const auto why =
              mismatch(tensor_type(values[i]), tensors[i].type(), tensors[i].shape(), bindings)) {
        return op.error("has a value that ", *why);
      }
      if (options_.check_contents && failed(check_contents(op, values[i], tensors[i], bindings)))
        return failure();
      if (values[i].is_used()) values_[values[i]] = tensors[i];
    }
    return success();
  }

  static LogicalResult check_contents(Operation op, Value value, const Tensor& tensor,
                                      const DimBindings& bindings) {
    if (!ShapeAnalysis::tracks(value)) return success();
    const ShapeAnalysis::Contents contents = ShapeAnalysis::of(op.program()).contents(value);
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      const std::int64_t actual = to_integer(tensor.type(), tensor.bits(i));
      if (!contents[i]) continue;
      const auto expected = static_cast<std::int64_t>(contents[i]->evaluate_exactly(bindings));
      if (from_integer(tensor.type(), expected) == tensor.bits(i)) continue;
      return op.error("gives ", actual, " as element ", i, ", but the shape analysis says ",
                      *contents[i]);
    }
    return success();
  }

  const InterpretOptions& options_;
  RandomKeys own_keys_{0};
  SideTable<Value, Tensor> values_;
  SideTable<Operation, std::vector<Value>> released_after_;
};

}  // namespace detail

/// Runs a verified function of tensors. The results share no memory with anything. If the function
/// still has ops to decompose, a copy is made and decomposed, which counts as an edit of the
/// context.
[[gnu::noinline]] inline FailureOr<std::vector<Tensor>> interpret(
    Op<func::Func> function, std::span<const Tensor> inputs, const InterpretOptions& options = {}) {
  DimBindings bindings = options.sizes;
  if (const auto why = detail::bind_inputs(function->signature().inputs, input_names(function),
                                           inputs, bindings)) {
    return function.context().error({}, *why);
  }
  std::optional<Program> scratch;
  Operation runnable = function;
  const auto stop_at_decomposable = [](Operation op) {
    return op.interface<Decomposable>() != nullptr ? WalkResult::interrupt : WalkResult::advance;
  };
  if (function.walk(stop_at_decomposable) == WalkResult::interrupt) {
    runnable = Builder(scratch.emplace(function.context()).body()).clone(function);
    if (failed(detail::decompose_all(runnable))) return failure();
  }
  auto outputs =
      detail::Interpreter(runnable, options).run(runnable.region().front(), inputs, bindings);
  if (!outputs) return failure();
  for (Tensor& output : *outputs) output = output.clone();
  return outputs;
}

}  // namespace graft
