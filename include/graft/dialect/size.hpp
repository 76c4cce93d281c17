// The `size` dialect: integers that never overflow, and that divide as tensor sizes and loop
// indices do. No compiler builds these ops. They exist so that rules on such integers can be
// proved.
#pragma once

#include <graft/ir.hpp>

namespace graft::size {

/// `!size.integer`: a mathematical integer, with no width.
struct UnboundedType {
  static constexpr TypeSpec spec{"size.integer", "An integer of any size."};
  GRAFT_FIELDS(UnboundedType);

  NumberFormat number_format() const { return NumberFormat::unbounded(); }
};

/// `size.constant`: an integer literal.
struct Constant {
  static constexpr OpSpec spec{"size.constant", pure | constant_like, "An integer."};
  std::int64_t value;
  Result<UnboundedType> result{};
  GRAFT_FIELDS(Constant, value, result);
};

/// A binary op on unbounded integers, whose meaning is `compute`.
template <Name name, Traits traits, Name summary, auto compute, class R = UnboundedType>
struct Binary {
  static constexpr OpSpec spec{name, pure | speculatable | traits, summary};
  using Constant = size::Constant;
  Operand<UnboundedType> lhs, rhs;
  Result<R> result{};
  GRAFT_FIELDS(Binary, lhs, rhs, result);

  Numeric meaning(Numeric a, Numeric b) const { return compute(a, b); }
};

namespace detail {
inline Numeric smaller(Numeric a, Numeric b) { return min(a, b); }
inline Numeric larger(Numeric a, Numeric b) { return max(a, b); }
}  // namespace detail

// clang-format off
using Add = Binary<"size.add", commutative,  "The sum.",        std::plus<>{}>;
using Sub = Binary<"size.sub", Traits::none, "The difference.", std::minus<>{}>;
using Mul = Binary<"size.mul", commutative,  "The product.",    std::multiplies<>{}>;
using Div = Binary<"size.div", Traits::none, "Rounds down. A divisor of 0 gives 0.",            std::divides<>{}>;
using Mod = Binary<"size.mod", Traits::none, "Has the divisor's sign. A divisor of 0 gives 0.", std::modulus<>{}>;
using Min = Binary<"size.min", commutative,  "The smaller.",    detail::smaller>;
using Max = Binary<"size.max", commutative,  "The larger.",     detail::larger>;
using Le  = Binary<"size.le",  Traits::none, "1 if the first is at most the second, and else 0.", std::less_equal<>{}>;
// clang-format on

/// All the ops of `size`, for `context.load`.
using Dialect = graft::Dialect<Constant, Add, Sub, Mul, Div, Mod, Min, Max, Le>;

}  // namespace graft::size
