// Evaluates an op's element formula on concrete numbers, so that any Fusible op can be interpreted.
#pragma once

#include <graft/tensor/detail/reference_views.hpp>
#include <graft/tensor/interfaces.hpp>

namespace graft::detail {

class ElementEvaluator final : public ElementBuilder {
 public:
  struct ReadOutOfRange {};

  /// The op must have passed `check_formula`.
  ElementEvaluator(Operation op, std::span<const Tensor> operands, const DimBindings& bindings)
      : op_(op), operands_(operands), bindings_(bindings) {}

  Tensor evaluate(const Ints& shape) {
    const Fusible& fusible = *op_.interface<Fusible>();
    Tensor result(tensor_type(op_.result()).element, shape);
    std::vector<Scalar> at(shape.size());
    for (std::int64_t i = 0; i < result.size(); ++i) {
      scalars_.clear();
      for (std::int64_t axis = std::ssize(shape) - 1, rest = i; axis >= 0; rest /= shape[axis--]) {
        at[axis] = index(rest % shape[axis]);
      }
      const Scalar element = fusible.element(op_, *this, at);
      result.set_bits(i, scalars_[element.id].bits);
    }
    return result;
  }

  Scalar read(Value operand, Indices at) override {
    std::size_t which = 0;
    while (op_.operand(which) != operand) ++which;
    const Tensor& tensor = operands_[which];
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      const std::int64_t i = integer(at[axis]);
      if (i < 0 || i >= tensor.shape()[axis]) throw ReadOutOfRange{};
      position = position * tensor.shape()[axis] + i;
    }
    return constant_bits(tensor.type(), tensor.bits(position));
  }
  Scalar read_if(Scalar condition, Value operand, Indices at) override {
    return integer(condition) != 0 ? read(operand, at)
                                   : constant_bits(tensor_type(operand).element, 0);
  }
  Scalar checked_index(Scalar element, DimExpr extent) override {
    const auto [type, bits] = scalars_[element.id];
    return index(reference::checked_index(type.value_or(ElementType::i64), bits,
                                          extent.evaluate(bindings_)));
  }

  Scalar index(std::int64_t value) override {
    return add(std::nullopt, static_cast<ElementBits>(value));
  }
  Scalar index(DimExpr value) override { return index(value.evaluate(bindings_)); }
  Scalar constant(ElementType type, double value) override {
    return add(type, from_double(type, value));
  }
  Scalar constant_bits(ElementType type, std::uint64_t bits) override {
    return add(type, wrap_to(type, bits));
  }

  Scalar cast(Scalar value, ElementType type) override {
    const auto [from, bits] = scalars_[value.id];
    return add(type, evaluate_cast(from.value_or(ElementType::i64), type, bits));
  }

  using ElementBuilder::apply;
  Scalar apply(ScalarOp op, std::span<const Scalar> operands) override {
    const std::optional<ElementType> type = scalars_[operands.back().id].type;
    const ElementType exact = type.value_or(ElementType::i64);
    if (!type && op == ScalarOp::div)
      return index(floor_div(integer(operands[0]), integer(operands[1])));
    if (!type && op == ScalarOp::rem)
      return index(floor_mod(integer(operands[0]), integer(operands[1])));
    std::array<ElementBits, 3> bits{};
    for (std::size_t i = 0; i < operands.size(); ++i) bits[i] = scalars_[operands[i].id].bits;
    return add(is_comparison(op) ? ElementType::boolean : type,
               reference::checked_evaluate(op, exact, {bits.data(), operands.size()}));
  }

 private:
  struct Entry {
    std::optional<ElementType> type;  ///< Nothing for an index.
    ElementBits bits;
  };

  std::int64_t integer(Scalar scalar) const {
    return static_cast<std::int64_t>(scalars_[scalar.id].bits);
  }
  Scalar add(std::optional<ElementType> type, ElementBits bits) {
    scalars_.push_back({type, bits});
    return {static_cast<std::uint32_t>(scalars_.size() - 1)};
  }

  Operation op_;
  std::span<const Tensor> operands_;
  const DimBindings& bindings_;
  std::vector<Entry> scalars_;
};

}  // namespace graft::detail
