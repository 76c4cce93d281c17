// The semantics of the elementwise ops, for the prover and for `saturate`. scalar_eval.hpp computes
// the same on bits, many times faster, for the interpreter; a test compares the two.
#pragma once

#include <graft/tensor/prim/elementwise.hpp>

namespace graft::detail {

/// Returns the meaning of any op but `cast`. The operands have the format of `type`, except for the
/// condition of `select`.
[[gnu::noinline]] inline Numeric meaning_of(ScalarOp op, ElementType type, MeaningContext& context,
                                            std::span<const Numeric> operands) {
  const Numeric &a = operands.front(), &b = operands.back();
  if (divides_integers(op, type)) context.undefined_if(b == 0);
  switch (op) {
    case ScalarOp::add: return a + b;
    case ScalarOp::sub: return a - b;
    case ScalarOp::mul: return a * b;
    case ScalarOp::div: return a / b;
    case ScalarOp::rem: return a % b;
    case ScalarOp::min: return min(a, b);
    case ScalarOp::max: return max(a, b);
    case ScalarOp::bit_and: return a & b;
    case ScalarOp::bit_or: return a | b;
    case ScalarOp::bit_xor: return a ^ b;
    case ScalarOp::shl: return a << b;
    case ScalarOp::shr: return a >> b;
    case ScalarOp::eq: return a == b;
    case ScalarOp::ne: return a != b;
    case ScalarOp::lt: return a < b;
    case ScalarOp::le: return a <= b;
    case ScalarOp::select: return choose(a != 0, operands[1], b);
    case ScalarOp::neg: return -a;
    case ScalarOp::abs: return abs(a);
    case ScalarOp::bit_not: return ~a;
    case ScalarOp::sqrt: return sqrt(a);
    case ScalarOp::floor: return floor(a);
    case ScalarOp::ceil: return ceil(a);
    case ScalarOp::round: return round(a);
    default:
      return uninterpreted(name_of(op), operands, [&] {
        const std::array bits{a.bits(), b.bits()};
        return Numeric::from_bits(a.format(), evaluate(op, type, {bits.data(), operands.size()}));
      });
  }
}

inline Numeric meaning_of_cast(ElementType to, const Numeric& operand) {
  return to == ElementType::boolean ? operand != 0 : operand.converted(number_format(to));
}

inline Numeric meaning_of_element(Operation op, MeaningContext& context,
                                  std::span<const Numeric> operands) {
  if (const auto* elementwise = op.interface<Elementwise>())
    return meaning_of(elementwise->op, tensor_type(op.operands().back()).element, context,
                      operands);
  return meaning_of_cast(op.cast<prim::Cast>()->to, operands[0]);
}

template <class... Ops>
void attach_element_meanings(Context& context, Dialect<Ops...>) {
  (context.attach<Ops>(Meaning{meaning_of_element}), ...);
}

}  // namespace graft::detail

namespace graft {

/// Gives the elementwise ops of `prim` their semantics, so that rules on them can be proved.
inline void attach_tensor_meanings(Context& context) {
  detail::attach_element_meanings(context, detail::ElementwiseOps{});
}

}  // namespace graft
