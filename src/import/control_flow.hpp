// Builds `flow.if` and `flow.while`, and finds which extents can keep their symbols.
#pragma once

#include "import/model_builder.hpp"

namespace graft::import {

/// The value of a bool of one element, if it is a constant.
std::optional<bool> known_condition(Expr condition);

/// `build(true)` or `build(false)`, as `condition`, a bool of one element, says. If that is known
/// already, only the branch that is taken is built.
Exprs branch(Expr condition, FunctionRef<Exprs(bool)> build);

/// Repeats `step` on the state while `goes_on` holds. What `step` gives beyond the next state is
/// stacked along a new first axis, and follows the last state in the result. Both may be called
/// more than once.
Exprs loop(ModelBuilder& builder, const Exprs& initial, FunctionRef<Expr(const Exprs&)> goes_on,
           FunctionRef<Exprs(const Exprs&)> step);

/// A `loop` of `count` trips. `step` is given the trip's number, and then the state.
Exprs repeat(ModelBuilder& builder, DimExpr count, const Exprs& initial,
             FunctionRef<Exprs(Expr, const Exprs&)> step);

}  // namespace graft::import
