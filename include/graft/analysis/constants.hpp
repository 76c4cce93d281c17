// Constant propagation as a dataflow analysis. It finds the values that are the same constant on
// every run, and so the edges that can be taken.
#pragma once

#include <graft/analysis/folder.hpp>
#include <graft/analysis/sparse_dataflow.hpp>

namespace graft {

/// The lattice of constants, for `ForwardDataflow`. The folder must outlive the states.
class ConstantAnalysis {
 public:
  /// A constant, or null if the value varies.
  using State = Value;

  explicit ConstantAnalysis(ConstantFolder& folder) : folder_(&folder) {}

  static State unknown(Value) { return {}; }
  static Value constant(State state) { return state; }

  /// Joins two states, and returns whether `into` changed. Poison joined with a constant is that
  /// constant.
  static bool join(State& into, State other) {
    if (!into || (other && (is_same_value(into, other) || is_poison(other)))) return false;
    into = is_poison(into) ? other : Value();
    return true;
  }

  void transfer(Operation op, std::span<const State> operands, std::span<State> results) {
    if (is_constant(op.result())) {
      results[0] = op.result();
    } else if (op.impl()->info->folds && results.size() == 1 && op.has(pure)) {
      results[0] = fold(op, operands);
    }
  }

 private:
  static bool is_poison(Value constant) { return constant.defining_op().has(poison_like); }

  State fold(Operation op, std::span<const State> operands) {
    if (!operands.empty() && std::ranges::count(operands, Value()) == std::ssize(operands))
      return {};
    assumed_.clear();
    for (std::size_t i = 0; i < operands.size(); ++i)
      assumed_.push_back(operands[i] ? operands[i] : op.operand(i));
    const Value folded = folder_->fold(op, assumed_);
    return is_constant(folded) ? folded : Value();
  }

  ConstantFolder* folder_;
  std::vector<Value> assumed_;
};

}  // namespace graft
