// Symbolic sizes. A DimExpr is a polynomial, in canonical form, of atoms: symbols, and floor
// division, modulo, min, max and broadcast of other DimExprs.
//
//   DimExpr seq = DimExpr::symbol(context, "seq");
//   floor_div(seq * 6 + 4, 2) == seq * 3 + 2
//
// `==` compares forms: equal forms have equal values, but so may unequal ones. Sizes are exact
// integers and never wrap: if a number does not fit 64 bits, the result is a DimExpr for which
// `overflowed()` is true, and no op accepts it.
#pragma once

#include <graft/shape/detail/dim_algebra.hpp>
#include <graft/shape/detail/dim_handle.hpp>
#include <graft/shape/detail/dim_text.hpp>
