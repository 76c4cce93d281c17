// Builds `flow.if` and `flow.while`, and infers which extents stay the same through them.
#pragma once

#include "import/model_builder.hpp"

namespace graft::import {

/// Returns the value of a one-element bool tensor, if it is a constant.
std::optional<bool> known_condition(Expr condition);

/// Builds a branch on `condition`, a one-element bool, with the arms `build(true)` and
/// `build(false)`. If the condition is a constant, only the arm that is taken is built.
Exprs branch(Expr condition, FunctionRef<Exprs(bool)> build);

/// Builds a loop that applies `step` to the state while `should_continue` holds. Values that `step`
/// returns after the next state are stacked along a new first axis, and follow the final state in
/// the result. Both callbacks may be called more than once.
Exprs loop(ModelBuilder& builder, const Exprs& initial,
           FunctionRef<Expr(const Exprs&)> should_continue, FunctionRef<Exprs(const Exprs&)> step);

/// Builds a `loop` of `count` iterations. `step` takes the iteration number and the state.
Exprs repeat(ModelBuilder& builder, DimExpr count, const Exprs& initial,
             FunctionRef<Exprs(Expr, const Exprs&)> step);

}  // namespace graft::import
