// Speculative folding: what an op would fold to if its operands were given constants. It does not
// edit the program.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/equivalence.hpp>
#include <graft/ir/scratch.hpp>

namespace graft {

/// Whether `value` is the result of a `constant_like` op with no operands or regions.
inline bool is_constant(Value value) {
  const Operation op = value ? value.defining_op() : Operation();
  return op && op.has(constant_like) && op.num_operands() == 0 && op.num_regions() == 0;
}

/// Whether `a` and `b` are the same value, or results of equal constant ops.
inline bool is_same_value(Value a, Value b) {
  return a == b || (is_constant(a) && is_constant(b) &&
                    detail::equivalent(a.defining_op().impl(), b.defining_op().impl()));
}

/// Folds ops without changing the program. A constant of any dialect is represented by the result
/// of a constant op. The constants that folding creates lie in a scratch block, and last as long as
/// the folder; `materialize` copies one into the program.
class ConstantFolder {
 public:
  /// `inside` is any op of the program.
  explicit ConstantFolder(Operation inside) : scratch_(inside) {}

  /// Folds a single-result op as if it had these operands. Returns a constant, another value, or
  /// null if the op does not fold.
  Value fold(Operation op, const ValueRange& operands) {
    detail::require(operands.size() == op.num_operands(), "fold: give one value for each operand");
    if (!op.impl()->info->folds || op.num_results() != 1) return {};
    const Value folded = build(
        [&](Builder& builder) { return op.impl()->info->descriptor->fold(op, operands, builder); });
    return folded != op.result() ? folded : Value();
  }

  /// Calls `make` with a builder for the scratch block, and returns its result. Returns null
  /// instead if that result comes from a new op that is not a constant.
  [[gnu::noinline]] Value build(FunctionRef<Value(Builder&)> make) {
    const detail::QuietEdits quiet(scratch_.lane());
    const Block block = scratch_.get();
    const Operation last = block.back();
    Builder builder(block);
    Value made = make(builder);
    if (made && made.block() == block && !is_constant(made)) made = {};
    // Erase the other new ops, since they may use values of the program.
    for (Operation op = block.back(); op != last;) {
      const Operation current = std::exchange(op, op.previous());
      if (!made || current != made.defining_op()) current.erase();
    }
    return made;
  }

  /// Copies a constant to the builder's insertion point, and returns the copy.
  static Value materialize(Value constant, Builder& builder) {
    const Operation copy = builder.clone(constant.defining_op());
    copy.set_location(builder.location());
    return copy.result();
  }

 private:
  detail::ScratchBlock scratch_;
};

/// Evaluates blocks along one control-flow path, and tracks the values that are constant on it.
class PathEvaluator {
 public:
  explicit PathEvaluator(ConstantFolder& folder) : folder_(folder) {}

  /// Returns the constant that `value` is on this path, or `value` itself if that is unknown.
  Value operator[](Value value) const {
    const Value* known = constants_.find(value);
    return known != nullptr ? *known : value;
  }
  /// Records that `value` is `constant`. If that is null or not a constant, forgets `value`
  /// instead.
  void assume(Value value, Value constant) {
    if (is_constant(constant)) {
      constants_[value] = constant;
    } else {
      constants_.erase(value);
    }
  }
  void forget_all() { constants_.clear(); }

  /// Binds the arguments of the edge's target to the edge's operands.
  void follow(Edge edge) { follow_any({&edge, 1}); }
  /// Like `follow`, for several edges to one block. An argument is known only if all the edges pass
  /// it the same constant.
  void follow_any(std::span<const Edge> edges) {
    const ValueRange arguments = edges[0].target().arguments();
    read(edges[0].operands());
    operands_.resize(arguments.size());
    for (const Edge edge : edges.subspan(1)) {
      const ValueRange passed = edge.operands();
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (i >= passed.size() || !is_same_value(operands_[i], (*this)[passed[i]]))
          operands_[i] = {};
      }
    }
    for (const Value argument : arguments) assume(argument, operands_[argument.index()]);
  }

  /// Folds the block's ops. Returns the index of the successor that is then taken, if it is known.
  [[gnu::noinline]] std::optional<std::size_t> run(Block block) {
    for (const Operation op : block.ops()) {
      if (op.has(constant_like)) continue;
      const Value folded = op.impl()->info->folds ? folder_.fold(op, read(op.operands())) : Value();
      for (const Value result : op.results()) assume(result, folded);
    }
    const BranchLike* branch = block.back().interface<BranchLike>();
    if (branch == nullptr) return std::nullopt;
    return branch->taken(block.back(), read(block.back().own_operands()));
  }

 private:
  const std::vector<Value>& read(ValueRange values) {
    operands_.clear();
    for (const Value value : values) operands_.push_back((*this)[value]);
    return operands_;
  }

  ConstantFolder& folder_;
  SideTable<Value, Value> constants_;
  std::vector<Value> operands_;
};

}  // namespace graft
