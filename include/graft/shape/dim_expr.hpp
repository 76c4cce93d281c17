// Symbolic sizes. A DimExpr is a polynomial, in canonical form, of atoms: symbols, and floor
// division, modulo, min, max and broadcast of other DimExprs.
//
//   DimExpr seq = DimExpr::symbol(context, "seq");
//   floor_div(seq * 6 + 4, 2) == seq * 3 + 2
//
// `==` compares forms: equal forms have equal values, and unequal ones may have too. Sizes are
// exact integers and never wrap: arithmetic whose numbers do not fit 64 bits gives a DimExpr that
// has `overflowed`, which no op accepts.
#pragma once

#include <graft/shape/detail/dim_algebra.hpp>
#include <graft/shape/detail/dim_handle.hpp>
#include <graft/shape/detail/dim_text.hpp>
