// The `prim` ops that check and define sizes at run time. Later ops depend on them without using a
// value, so nothing that follows one may be moved before it.
#pragma once

#include <graft/tensor/prim/common.hpp>
#include <graft/tensor/scalar_eval.hpp>

namespace graft::prim {

struct Require {
  static constexpr TensorSpec spec{
      "prim.require", writes, "Fails the run, with `what`, unless the sizes are in that relation."};
  Relation relation;
  DimExpr lhs, rhs;
  String what;
  GRAFT_FIELDS(Require, relation, lhs, rhs, what);

  /// Returns the constraint. If the op was read from the IR, its text lasts as long as the context.
  Constraint constraint() const { return {relation, lhs, rhs, what}; }
};

struct BindDims {
  static constexpr TensorSpec spec{
      "prim.bind_dims", writes, "Defines one new symbol as each element of a tensor of integers."};
  Operand<TensorType> input;
  Shape symbols;
  GRAFT_FIELDS(BindDims, input, symbols);

  LogicalResult verify(InferContext& context) const {
    if (is_integer(input.typed().element) && input.typed().is_static() &&
        input.typed().element_count() == symbols.size() &&
        std::ranges::all_of(symbols, &DimExpr::is_symbol)) {
      return success();
    }
    return context.error("needs integers, and a symbol for each, not ", input.type(), " and ",
                         symbols);
  }

  /// Binds the symbols to `values`, the operand's contents. Returns an error if one is out of
  /// range.
  std::optional<std::string> bind(const Tensor& values, DimBindings& bindings) const {
    for (std::int64_t i = 0; i < values.size(); ++i) {
      const std::int64_t value = to_integer(values.type(), values.bits(i));
      if (value < symbols[i].bounds().low || value > symbols[i].bounds().high) {
        return detail::concat("a tensor gives ", value, " as a size");
      }
      bindings.bind(symbols[i], value);
    }
    return std::nullopt;
  }
};

struct Draw {
  static constexpr TensorSpec spec{
      "prim.draw", writes,
      "Defines `symbol` as a key for random numbers. It is another each time, and depends only on "
      "the seed and on how many were drawn before."};
  DimExpr symbol;
  GRAFT_FIELDS(Draw, symbol);

  LogicalResult verify(InferContext& context) const {
    if (symbol.is_symbol() && symbol.bounds().low >= 0) return success();
    return context.error("needs a symbol that is not negative, not ", symbol);
  }
};

/// Returns the symbols that `op` defines, if it is a `prim.bind_dims` or a `prim.draw`.
inline std::optional<Dims> symbols_defined_by(Operation op) {
  if (const auto bind = op.as<BindDims>()) return bind->symbols.to_vector();
  if (const auto draw = op.as<Draw>()) return Dims{draw->symbol};
  return std::nullopt;
}

}  // namespace graft::prim
