// The canonicalization of `arith`. Each rule lessens the number of ops that a value depends on, or
// turns a subtraction into an addition; none does the reverse.
#pragma once

#include <graft/dialect/arith.hpp>
#include <graft/rewrite.hpp>

namespace graft::arith {
namespace detail {

using namespace variables;

inline constexpr auto holds_for_equals = [](Predicate predicate) {
  return compare(predicate, 0, 0) ? 1 : 0;
};
inline constexpr auto is_boolean = [](Value value) { return I1::accepts(value.type()); };
inline constexpr auto on_bits = [](auto function) { return compute(function, c1, c2); };

// A constant is read sign-extended, so -1 is "all ones" at every width.
inline constexpr auto rules = patterns(
    rule("add-zero", op<AddI>(x, 0), x), rule("add-sub", op<AddI>(op<SubI>(x, y), y), x),
    rule("add-add-constants", op<AddI>(op<AddI>(x, c1), c2), op<AddI>(x, c1 + c2)),
    rule("add-sub-constants", op<AddI>(op<SubI>(c1, x), c2), op<SubI>(c1 + c2, x)),
    rule("sub-zero", op<SubI>(x, 0), x), rule("sub-self", op<SubI>(x, x), 0),
    rule("sub-add", op<SubI>(op<AddI>(x, y), y), x),
    rule("sub-sub", op<SubI>(x, op<SubI>(x, y)), y),
    rule("sub-constant", op<SubI>(x, c), op<AddI>(x, -c)),
    rule("sub-add-constants", op<SubI>(c1, op<AddI>(x, c2)), op<SubI>(c1 - c2, x)),
    rule("sub-sub-constants", op<SubI>(c1, op<SubI>(c2, x)), op<AddI>(x, c1 - c2)),
    rule("mul-zero", op<MulI>(x, 0), 0), rule("mul-one", op<MulI>(x, 1), x),
    rule("mul-mul-constants", op<MulI>(op<MulI>(x, c1), c2), op<MulI>(x, c1* c2)),
    rule("and-zero", op<AndI>(x, 0), 0), rule("and-ones", op<AndI>(x, -1), x),
    rule("and-self", op<AndI>(x, x), x), rule("and-and", op<AndI>(named(z, op<AndI>(x, y)), x), z),
    rule("and-complement", op<AndI>(op<XOrI>(x, -1), x), 0),
    rule("and-and-constants", op<AndI>(op<AndI>(x, c1), c2),
         op<AndI>(x, on_bits(std::bit_and<>{}))),
    rule("or-zero", op<OrI>(x, 0), x), rule("or-ones", op<OrI>(x, -1), -1),
    rule("or-self", op<OrI>(x, x), x), rule("or-complement", op<OrI>(op<XOrI>(x, -1), x), -1),
    rule("or-or-constants", op<OrI>(op<OrI>(x, c1), c2), op<OrI>(x, on_bits(std::bit_or<>{}))),
    rule("xor-zero", op<XOrI>(x, 0), x), rule("xor-self", op<XOrI>(x, x), 0),
    rule("xor-xor", op<XOrI>(op<XOrI>(x, y), y), x),
    rule("xor-xor-constants", op<XOrI>(op<XOrI>(x, c1), c2),
         op<XOrI>(x, on_bits(std::bit_xor<>{}))),
    rule("shl-zero", op<ShLI>(x, 0), x),
    rule("cmp-self", op<CmpI>(c, x, x), compute(holds_for_equals, c)),
    rule("select-eq", op<Select>(op<CmpI>(Predicate::eq, x, y), x, y), y),
    rule("select-ne", op<Select>(op<CmpI>(Predicate::ne, x, y), x, y), x),
    rule("select-not", op<Select>(op<XOrI>(z, -1), x, y), op<Select>(z, y, x)),
    rule("select-bool", op<Select>(z, named(x, constant(-1)), 0), z).when(is_boolean, x));

}  // namespace detail

/// For `Canonicalize`.
inline constexpr const auto& canonicalization = detail::rules;

}  // namespace graft::arith
