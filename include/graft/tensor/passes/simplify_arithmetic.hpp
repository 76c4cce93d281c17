// Algebraic simplification of `prim` ops.
//
//   x * 1   =>   x
//   x / 4   =>   x * 0.25      for floats
//
// Each rule keeps every bit of every result, so for floats there is no rule for `x + 0` (x may be
// -0), `x * 0` or `x - x`.
#pragma once

#include <graft/tensor/passes/fold.hpp>

namespace graft::detail::prim_rules {

using namespace variables;
using namespace prim;
using syntax::greatest, syntax::is_power_of_two, syntax::least;
using And = OpFor<ScalarOp::bit_and>;
using Or = OpFor<ScalarOp::bit_or>;
using Xor = OpFor<ScalarOp::bit_xor>;
using Not = OpFor<ScalarOp::bit_not>;
using Shl = OpFor<ScalarOp::shl>;
using Shr = OpFor<ScalarOp::shr>;
using Le = OpFor<ScalarOp::le>;

inline constexpr auto element_of =
    named_function("element_of", [](Value value) { return tensor_type(value).element; });
inline constexpr auto shape_of =
    named_function("shape_of", [](Value value) { return tensor_type(value).dims; });
inline constexpr auto all_axes = named_function(
    "all_axes", [](Value value) { return axis_range(0, tensor_type(value).rank()); });

/// Whether `to` holds every value of `from`, in the same family of types.
inline constexpr auto widens_exactly =
    named_function("widens_exactly", [](ElementType from, ElementType to) {
      if (from == ElementType::boolean) return true;
      if (is_float(from) != is_float(to) || size_of(to) <= size_of(from)) return false;
      return is_float(from) || is_signed_integer(to) || !is_signed_integer(from);
    });

/// Whether a matmul with this left operand has K = 1, and so is an outer product.
inline constexpr auto has_depth_one =
    named_function("has_depth_one", [](Value lhs) { return tensor_type(lhs).dims.back() == 1; });
inline constexpr auto product_shape = named_function("product_shape", [](Value lhs, Value rhs) {
  Dims dims = tensor_type(lhs).dims.to_vector();
  dims.at(dims.size() - 1) = tensor_type(rhs).dims.back();
  return dims;
});
inline constexpr auto sum_type = named_function(
    "sum_type",
    [](Value lhs, std::optional<ElementType> to) { return to.value_or(tensor_type(lhs).element); });
/// Casts and broadcasts an operand of `Matmul(x, y, c)` to the type and shape of its result.
constexpr auto spread(auto operand) {
  return op<Broadcast>(op<Cast>(operand, sum_type(x, c)), all_axes(x), product_shape(x, y));
}

// clang-format off
inline constexpr auto arithmetic = patterns(
    rule("add-zero",     op<Add>(x, 0),           x).when(!is_float(x)),
    rule("add-neg-zero", op<Add>(x, -0.0),        x),
    rule("sub-zero",     op<Sub>(x, 0),           x),
    rule("mul-one",      op<Mul>(x, 1),           x),
    rule("div-one",      op<Div>(x, 1),           x),
    rule("and-ones",     op<And>(x, c),           x).when(~c == 0),
    rule("or-zero",      op<Or>(x, 0),            x),
    rule("xor-zero",     op<Xor>(x, 0),           x),
    rule("shl-zero",     op<Shl>(x, 0),           x),
    rule("shr-zero",     op<Shr>(x, 0),           x),
    rule("min-greatest", op<Min>(x, c),           x).when(c == greatest(x)),
    rule("max-least",    op<Max>(x, c),           x).when(c == least(x)),
    rule("neg-neg",      op<Neg>(op<Neg>(x)),     x),
    rule("not-not",      op<Not>(op<Not>(x)),     x),

    rule("div-power-of-two", op<Div>(x, c), op<Mul>(x, 1.0 / c))
        .when(is_float(x) && is_power_of_two(c) && is_power_of_two(1.0 / c)),

    rule("select-true",  op<Select>(1, x, _),     x),
    rule("select-false", op<Select>(0, _, x),     x),
    rule("select-same",  op<Select>(_, x, x),     x),

    // Exporters compare positions with 0 to make a mask of all true.
    rule("iota-is-not-negative", op<Le>(c, op<Iota>(ElementType::i64)), 1).when(c <= 0),

    rule("cast-same", op<Cast>(x, c), x).when(element_of(x) == c),
    rule("cast-cast", op<Cast>(op<Cast>(x, c1), c2), op<Cast>(x, c2))
        .when(widens_exactly(element_of(x), c1)),

    rule("outer-product", op<Matmul>(x, y, c), op<Mul>(spread(x), spread(y))).when(has_depth_one(x)));
// clang-format on

}  // namespace graft::detail::prim_rules
