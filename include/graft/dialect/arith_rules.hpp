// The canonicalization of `arith`. Each rule reduces the number of ops that a value depends on,
// turns a subtraction into an addition, or moves a constant to the right; none does the reverse.
//
//   addi(subi(x, y), y)    =>   x
//   subi(x, 3)             =>   addi(x, -3)
#pragma once

#include <graft/dialect/arith/patterns.hpp>

namespace graft::arith {
namespace detail {

using namespace variables;
using graft::detail::syntax::greatest, graft::detail::syntax::least, graft::detail::syntax::width;

inline constexpr auto holds_for_equals = named_function(
    "holds_for_equals", [](Predicate predicate) { return orders_of(predicate).equal; });
inline constexpr auto is_equality =
    named_function("is_equality", [](Predicate predicate) { return tests_equality(predicate); });
inline constexpr auto inverse = named_function("inverse", [](Predicate predicate) {
  const Compared orders = orders_of(predicate);
  return predicate_of({!orders.less, !orders.equal, !orders.greater, orders.is_unsigned});
});

// A constant is read sign-extended, so -1 is "all ones" at every width.
// clang-format off
inline constexpr auto equations = patterns(
    rule("add-zero",          op<AddI>(x, 0),                      x),
    rule("add-sub",           op<AddI>(op<SubI>(x, y), y),         x),
    rule("add-add-constants", op<AddI>(op<AddI>(x, c1), c2),       op<AddI>(x, c1 + c2)),
    rule("add-sub-constants", op<AddI>(op<SubI>(c1, x), c2),       op<SubI>(c1 + c2, x)),
    rule("add-mul-minus-one", op<AddI>(x, op<MulI>(y, -1)),        op<SubI>(x, y)),
    rule("add-negated",       op<AddI>(x, op<SubI>(0, y)),         op<SubI>(x, y)),

    rule("sub-zero",          op<SubI>(x, 0),                      x),
    rule("sub-self",          op<SubI>(x, x),                      0),
    rule("sub-add",           op<SubI>(op<AddI>(x, y), y),         x),
    rule("sub-sub",           op<SubI>(x, op<SubI>(x, y)),         y),
    rule("sub-constant",      op<SubI>(x, c),                      op<AddI>(x, -c)),
    rule("sub-add-constants", op<SubI>(c1, op<AddI>(x, c2)),       op<SubI>(c1 - c2, x)),
    rule("sub-sub-constants", op<SubI>(c1, op<SubI>(c2, x)),       op<AddI>(x, c1 - c2)),
    rule("sub-sub-self",      op<SubI>(op<SubI>(x, y), x),         op<SubI>(0, y)).when(width(x) > 0),
    rule("sub-add-self",      op<SubI>(x, op<AddI>(x, y)),         op<SubI>(0, y)).when(width(x) > 0),
    rule("sub-negated",       op<SubI>(x, op<SubI>(0, y)),         op<AddI>(x, y)),
    rule("sub-mul-divsi",     op<SubI>(x, op<MulI>(op<DivSI>(x, y), y)), op<RemSI>(x, y)),
    rule("sub-mul-divui",     op<SubI>(x, op<MulI>(op<DivUI>(x, y), y)), op<RemUI>(x, y)),
    rule("sub-mul-divsi-constant", op<SubI>(x, op<MulI>(op<DivSI>(x, named(y, constant(c))), c)), op<RemSI>(x, y)),

    rule("mul-zero",          op<MulI>(x, 0),                      0),
    rule("mul-one",           op<MulI>(x, 1),                      x),
    rule("mul-mul-constants", op<MulI>(op<MulI>(x, c1), c2),       op<MulI>(x, c1 * c2)),

    rule("and-zero",          op<AndI>(x, 0),                      0),
    rule("and-ones",          op<AndI>(x, -1),                     x),
    rule("and-self",          op<AndI>(x, x),                      x),
    rule("and-and",           op<AndI>(named(z, op<AndI>(x, y)), x), z),
    rule("and-or",            op<AndI>(op<OrI>(x, y), x),          x),
    rule("and-complement",    op<AndI>(op<XOrI>(x, -1), x),        0),
    rule("and-and-constants", op<AndI>(op<AndI>(x, c1), c2),       op<AndI>(x, c1 & c2)),

    rule("or-zero",           op<OrI>(x, 0),                       x),
    rule("or-ones",           op<OrI>(x, -1),                      -1),
    rule("or-self",           op<OrI>(x, x),                       x),
    rule("or-or",             op<OrI>(named(z, op<OrI>(x, y)), x), z),
    rule("or-and",            op<OrI>(op<AndI>(x, y), x),          x),
    rule("or-complement",     op<OrI>(op<XOrI>(x, -1), x),         -1),
    rule("or-or-constants",   op<OrI>(op<OrI>(x, c1), c2),         op<OrI>(x, c1 | c2)),

    rule("xor-zero",          op<XOrI>(x, 0),                      x),
    rule("xor-self",          op<XOrI>(x, x),                      0),
    rule("xor-xor",           op<XOrI>(op<XOrI>(x, y), y),         x),
    rule("xor-xor-constants", op<XOrI>(op<XOrI>(x, c1), c2),       op<XOrI>(x, c1 ^ c2)),
    rule("xor-cmp",           op<XOrI>(op<CmpI>(c, x, y), -1),     op<CmpI>(inverse(c), x, y)),

    rule("shl-zero",          op<ShLI>(x, 0),                      x),
    rule("shl-of-zero",       op<ShLI>(0, x),                      0),
    rule("shrs-zero",         op<ShRSI>(x, 0),                     x),
    rule("shrs-of-zero",      op<ShRSI>(0, x),                     0),
    rule("shrs-of-ones",      op<ShRSI>(-1, x),                    -1),
    rule("shrs-self",         op<ShRSI>(x, x),                     0),
    rule("shru-zero",         op<ShRUI>(x, 0),                     x),
    rule("shru-of-zero",      op<ShRUI>(0, x),                     0),
    rule("shru-self",         op<ShRUI>(x, x),                     0),

    rule("divs-one",          op<DivSI>(x, 1),                     x),
    rule("divs-of-zero",      op<DivSI>(0, x),                     0),
    rule("divs-self",         op<DivSI>(x, x),                     1),
    rule("divu-one",          op<DivUI>(x, 1),                     x),
    rule("divu-of-zero",      op<DivUI>(0, x),                     0),
    rule("divu-self",         op<DivUI>(x, x),                     1),
    rule("ceildivs-one",      op<CeilDivSI>(x, 1),                 x),
    rule("ceildivs-of-zero",  op<CeilDivSI>(0, x),                 0),
    rule("ceildivs-self",     op<CeilDivSI>(x, x),                 1),
    rule("ceildivu-one",      op<CeilDivUI>(x, 1),                 x),
    rule("ceildivu-of-zero",  op<CeilDivUI>(0, x),                 0),
    rule("ceildivu-self",     op<CeilDivUI>(x, x),                 1),
    rule("floordiv-one",      op<FloorDivSI>(x, 1),                x),
    rule("floordiv-of-zero",  op<FloorDivSI>(0, x),                0),
    rule("floordiv-self",     op<FloorDivSI>(x, x),                1),
    rule("rems-one",          op<RemSI>(x, 1),                     0),
    rule("rems-of-zero",      op<RemSI>(0, x),                     0),
    rule("rems-self",         op<RemSI>(x, x),                     0),
    rule("remu-one",          op<RemUI>(x, 1),                     0),
    rule("remu-of-zero",      op<RemUI>(0, x),                     0),
    rule("remu-self",         op<RemUI>(x, x),                     0),

    rule("maxs-self",         op<MaxSI>(x, x),                     x),
    rule("maxs-least",        op<MaxSI>(x, c),                     x).when(c == least(x)),
    rule("maxs-greatest",     op<MaxSI>(x, c),                     c).when(c == greatest(x)),
    rule("mins-self",         op<MinSI>(x, x),                     x),
    rule("mins-least",        op<MinSI>(x, c),                     c).when(c == least(x)),
    rule("mins-greatest",     op<MinSI>(x, c),                     x).when(c == greatest(x)),
    rule("maxu-self",         op<MaxUI>(x, x),                     x),
    rule("maxu-zero",         op<MaxUI>(x, 0),                     x),
    rule("maxu-ones",         op<MaxUI>(x, -1),                    -1),
    rule("minu-self",         op<MinUI>(x, x),                     x),
    rule("minu-zero",         op<MinUI>(x, 0),                     0),
    rule("minu-ones",         op<MinUI>(x, -1),                    x),

    rule("cmp-self",          op<CmpI>(c, x, x),                   holds_for_equals(c)),
    rule("cmp-true",          op<CmpI>(Predicate::eq, x, -1),      x).when(width(x) == 1),
    rule("cmp-not-false",     op<CmpI>(Predicate::ne, x, 0),       x).when(width(x) == 1),
    rule("cmp-false",         op<CmpI>(Predicate::eq, x, 0),       op<XOrI>(x, -1)).when(width(x) == 1),
    rule("cmp-not-true",      op<CmpI>(Predicate::ne, x, -1),      op<XOrI>(x, -1)).when(width(x) == 1),
    rule("cmp-sub-zero",      op<CmpI>(c, op<SubI>(x, y), 0),      op<CmpI>(c, x, y)).when(is_equality(c)),

    rule("select-eq",         op<Select>(op<CmpI>(Predicate::eq, x, y), x, y), y),
    rule("select-ne",         op<Select>(op<CmpI>(Predicate::ne, x, y), x, y), x),
    rule("select-eq-swapped", op<Select>(op<CmpI>(Predicate::eq, x, y), y, x), x),
    rule("select-ne-swapped", op<Select>(op<CmpI>(Predicate::ne, x, y), y, x), y),
    rule("select-not",        op<Select>(op<XOrI>(z, -1), x, y),   op<Select>(z, y, x)),
    rule("select-select",     op<Select>(z, op<Select>(z, x, _), y), op<Select>(z, x, y)),
    rule("select-else-select", op<Select>(z, x, op<Select>(z, _, y)), op<Select>(z, x, y)),
    rule("select-bool",       op<Select>(z, named(x, constant(-1)), 0), z).when(width(x) == 1),
    rule("select-not-bool",   op<Select>(z, named(x, constant(0)), -1), op<XOrI>(z, -1)).when(width(x) == 1));
// clang-format on

}  // namespace detail

/// All the simplifications of `arith`, for `Canonicalize`.
inline constexpr auto canonicalization =
    boost::hana::unpack(detail::equations.patterns, [](auto... equation) {
      return boost::hana::unpack(detail::other_patterns.patterns,
                                 [&](auto... other) { return patterns(equation..., other...); });
    });

}  // namespace graft::arith
