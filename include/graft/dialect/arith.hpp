// The `arith` dialect: MLIR's scalar arithmetic. Integers wrap, and `index` has 64 bits.
//
// The ops also accept containers (such as vectors), integers of more than 64 bits, and floats other
// than f16, bf16, f32 and f64, but do not fold on those types.
#pragma once

#include <graft/dialect/arith/cast_ops.hpp>
#include <graft/dialect/arith/float_ops.hpp>
#include <graft/dialect/arith/integer_ops.hpp>

namespace graft::arith {

/// All the ops of `arith`, for `context.load`.
using Dialect = graft::Dialect<Constant, AddI, SubI, MulI, DivSI, DivUI, CeilDivSI, CeilDivUI,
                               FloorDivSI, RemSI, RemUI, AndI, OrI, XOrI, ShLI, ShRSI, ShRUI, MaxSI,
                               MaxUI, MinSI, MinUI, AddUIExtended, MulSIExtended, MulUIExtended,
                               CmpI, Select, AddF, SubF, MulF, DivF, RemF, NegF, MaximumF, MinimumF,
                               MaxNumF, MinNumF, CmpF, ExtSI, ExtUI, TruncI, IndexCast, IndexCastUI,
                               SIToFP, UIToFP, FPToSI, FPToUI, ExtF, TruncF, Bitcast>;

}  // namespace graft::arith
