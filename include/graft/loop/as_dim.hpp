// Converts an index of the loop IR back to a symbolic size.
#pragma once

#include <graft/loop/index.hpp>
#include <graft/shape/dim_expr.hpp>

namespace graft::detail {

/// Returns `e` with `sizes[i]` in place of each size variable `variables[i]`, or nothing unless `e`
/// is a polynomial in size variables.
inline std::optional<DimExpr> as_dim(loop::Expr e, std::span<const loop::Expr> variables,
                                     std::span<const DimExpr> sizes) {
  DimExpr total = 0;
  const loop::detail::Poly polynomial = loop::detail::to_poly(e);
  for (const auto& term : polynomial.terms()) {
    DimExpr product = term.coefficient;
    for (const loop::Expr factor : term.factors) {
      if (!loop::detail::is_size(factor)) return std::nullopt;
      product = product * sizes[std::ranges::find(variables, factor) - variables.begin()];
    }
    total = total + product;
  }
  return total;
}

}  // namespace graft::detail
