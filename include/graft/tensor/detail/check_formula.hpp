// Type-checks an op's element formula or reduction, once and without data. All code that evaluates
// or compiles a formula relies on this check.
#pragma once

#include <graft/tensor/interfaces.hpp>
#include <graft/tensor/scalar_eval.hpp>

namespace graft::detail {

/// An ElementBuilder that computes only the types of scalars, and records the first type error.
class FormulaChecker final : private ElementBuilder {
 public:
  explicit FormulaChecker(Operation op) : op_(op) {}

  /// Returns what is wrong with the formula of a Fusible op, or an empty string.
  std::string fault() {
    if (op_.num_results() != 1 || !op_.result().type().is<TensorType>())
      return "needs one result, a tensor";
    const TensorType& result = tensor_type(op_.result());
    const std::vector<Scalar> at(result.rank(), index(0));
    const ScalarType type = type_of(op_.interface<Fusible>()->element(op_, *this, at));
    if (type != result.element) refuse("gives ", spell(type), " for a result of ", result.element);
    return fault_;
  }

 private:
  using ScalarType = std::optional<ElementType>;  ///< Nothing for an index.

  static std::string_view spell(ScalarType type) { return type ? name_of(*type) : "an index"; }
  template <class... Parts>
  void refuse(const Parts&... parts) {
    if (fault_.empty()) fault_ = concat(parts...);
  }
  // A Scalar's id encodes only its type: 0 for an index, else 1 plus the element type.
  static Scalar scalar(ScalarType type) {
    return {type ? 1 + static_cast<std::uint32_t>(*type) : 0};
  }
  static ScalarType type_of(Scalar value) {
    return value.id == 0 ? ScalarType() : static_cast<ElementType>(value.id - 1);
  }

  Scalar read(Value operand, Indices at) override {
    if (std::count(op_.operands().begin(), op_.operands().end(), operand) == 0 ||
        !operand.type().is<TensorType>()) {
      refuse("reads a value that is not one of its tensor operands");
      return index(0);
    }
    if (std::ssize(at) != tensor_type(operand).rank())
      refuse("reads ", operand.type(), " with ", at.size(), " indices");
    for (const Scalar each : at) {
      if (type_of(each)) refuse("reads at ", spell(type_of(each)), "; use `checked_index`");
    }
    return scalar(tensor_type(operand).element);
  }
  Scalar read_if(Scalar condition, Value operand, Indices at) override {
    if (type_of(condition) != ElementType::boolean) refuse("reads on a condition that is no bool");
    return read(operand, at);
  }
  Scalar checked_index(Scalar element, DimExpr /*extent*/) override {
    const ScalarType type = type_of(element);
    if (!type || !is_integer(*type)) refuse("gives `checked_index` ", spell(type));
    return index(0);
  }
  Scalar index(std::int64_t /*value*/) override { return scalar({}); }
  Scalar index(DimExpr /*value*/) override { return scalar({}); }
  Scalar constant(ElementType type, double /*value*/) override { return scalar(type); }
  Scalar constant_bits(ElementType type, std::uint64_t /*bits*/) override { return scalar(type); }
  Scalar cast(Scalar /*value*/, ElementType type) override { return scalar(type); }

  Scalar apply(ScalarOp op, std::span<const Scalar> operands) override {
    if (op == ScalarOp::cast || std::ssize(operands) != arity(op)) {
      refuse("applies `", op, "` to ", operands.size(), " operands");
      return index(0);
    }
    const bool selects = op == ScalarOp::select;
    const ScalarType first = type_of(operands[selects ? 1 : 0]), type = type_of(operands.back());
    if (selects && type_of(operands[0]) != ElementType::boolean)
      refuse("selects on a condition that is no bool");
    if (first != type) refuse("applies `", op, "` to ", spell(first), " and ", spell(type));
    const bool defined =
        type ? is_defined_on(op, *type) : is_index_arithmetic(op) || is_comparison(op) || selects;
    if (!defined) refuse("applies `", op, "` to ", spell(type));
    return scalar(is_comparison(op) ? ElementType::boolean : type);
  }

  Operation op_;
  std::string fault_;
};

/// Whether `reduced` names an operand of `op`, and reducing it gives the type of the op's result.
inline bool is_well_typed_reduction(Operation op, const Reduced& reduced) {
  if (op.num_results() != 1 || !op.result().type().is<TensorType>() ||
      std::count(op.operands().begin(), op.operands().end(), reduced.input) == 0 ||
      !reduced.input.type().is<TensorType>()) {
    return false;
  }
  const TensorType &input = tensor_type(reduced.input), &result = tensor_type(op.result());
  const Ints kept = other_axes(reduced.axes, input.rank());
  return std::ssize(kept) + std::ssize(reduced.axes) == input.rank() &&
         std::ranges::is_sorted(reduced.axes) &&
         (input.element != ElementType::boolean || !is_sum_or_product(reduced.kind)) &&
         std::ranges::equal(pick(input.dims, kept), result.dims) &&
         result.element == (gives_position(reduced.kind) ? ElementType::i64 : input.element);
}

inline LogicalResult check_formula(Operation op) {
  if (op.interface<Fusible>() != nullptr) {
    const std::string fault = FormulaChecker(op).fault();
    if (!fault.empty()) return op.error("has an `element` that ", fault);
  }
  const Reduction* reduction = op.interface<Reduction>();
  if (reduction == nullptr || is_well_typed_reduction(op, reduction->reduction(op)))
    return success();
  return op.error("has a `reduction` that does not give its result from one of its operands");
}

/// Runs `check_formula` on each op in `root`, and stops at the first failure.
inline LogicalResult check_formulas(Operation root) {
  return success(root.walk([](Operation op) {
    return failed(check_formula(op)) ? WalkResult::interrupt : WalkResult::advance;
  }) != WalkResult::interrupt);
}

}  // namespace graft::detail
