// A whole dialect: nine ops on 64-bit integers and six rewrites.
#pragma once

#include <graft/rewrite.hpp>

namespace peephole {

using namespace graft;
using namespace graft::variables;

struct Const {
  static constexpr OpSpec spec{"peephole.const", pure | constant_like};
  std::int64_t value;
  Result<I64> result{};
  GRAFT_FIELDS(Const, value, result);
};

template <Name name, Traits traits = Traits::none>
struct Binary {
  static constexpr OpSpec spec{name, pure | same_types | traits};
  using Constant = Const;
  Operand<I64> lhs, rhs;
  Result<I64> result{};
  GRAFT_FIELDS(Binary, lhs, rhs, result);
};
using Add = Binary<"peephole.add", commutative>;
using Sub = Binary<"peephole.sub">;
using Mul = Binary<"peephole.mul", commutative>;
using Shl = Binary<"peephole.shl">;
using Xor = Binary<"peephole.xor", commutative>;

struct Neg {
  static constexpr OpSpec spec{"peephole.neg", pure | same_types};
  using Constant = Const;
  Operand<I64> input;
  Result<I64> result{};
  GRAFT_FIELDS(Neg, input, result);
};

struct Select {
  static constexpr OpSpec spec{"peephole.select", pure | same_types};
  Operand<I64> condition, if_nonzero, if_zero;
  Result<I64> result{};
  GRAFT_FIELDS(Select, condition, if_nonzero, if_zero, result);
};

struct Sink {
  static constexpr OpSpec spec{"peephole.sink", writes};
  Operand<I64> input;
  GRAFT_FIELDS(Sink, input);
};

using Dialect = graft::Dialect<Const, Add, Sub, Mul, Shl, Xor, Neg, Select, Sink>;

/// A pattern in plain C++. As a rule it would be `op<Neg>(op<Neg>(x))` to `x`.
struct DoubleNegation : OpRewritePattern<Neg> {
  LogicalResult match_and_rewrite(Op<Neg> op, PatternRewriter& rewriter) const {
    const Op<Neg> inner = op->input.defining_op<Neg>();
    if (!inner) return rewriter.decline("the operand is not a negation");
    return rewriter.replace(op, inner->input);
  }
};

// clang-format off
inline constexpr auto rules = patterns(
    DoubleNegation{},
    rule("add-zero",      op<Add>(x, 0),   x),
    rule("add-constants", op<Add>(c1, c2), c1 + c2),
    rule("sub-self",      op<Sub>(x, x),   0),
    rule("mul-one",       op<Mul>(x, 1),   x),
    rule("mul-two",       op<Mul>(x, 2),   op<Shl>(x, 1)));
// clang-format on

}  // namespace peephole
