// Elementwise arithmetic on `ops::Expr`, with NumPy's broadcasting made explicit.
#pragma once

#include <graft/tensor/ops/views.hpp>

namespace graft::ops {

/// An operand of arithmetic: a tensor, or a number, which takes the other operand's element type.
class Term {
 public:
  Term(Expr tensor) : tensor_(tensor) {}
  Term(double number) : number_(number) {}
  /// Returns this operand as a tensor. A number takes the element type of `other`.
  Expr beside(const Term& other) const { return tensor_ ? *tensor_ : other.tensor_->like(number_); }

 private:
  std::optional<Expr> tensor_;
  double number_ = 0;
};

/// Applies any ScalarOp but `cast`, after broadcasting the operands to one shape.
inline Expr elementwise(ScalarOp op, const Exprs& operands) {
  Dims dims;
  for (const Expr operand : operands) dims = broadcast_shapes(dims, operand.dims());
  std::vector<Value> values;
  for (const Expr operand : operands) values.push_back(broadcast_to(operand, dims));
  return operands.at(0).builder().create_elementwise(op, values);
}

/// Converts each element to `type`; see `ScalarOp::cast`.
inline Expr cast(Expr x, ElementType type) {
  return x.element() == type ? x : x.builder().create(prim::Cast{.input = x, .to = type});
}
/// Casts f16 and bf16 to f32, in which composite ops compute. Other types are unchanged.
inline Expr widen(Expr x) { return is_half(x.element()) ? cast(x, ElementType::f32) : x; }

/// Applies a binary `op`. At least one operand must be a tensor, and two tensors must have the same
/// element type.
inline Expr binary(ScalarOp op, Term a, Term b) {
  return elementwise(op, {a.beside(b), b.beside(a)});
}
/// Shorthands for `binary`.
inline Expr operator+(Term a, Term b) { return binary(ScalarOp::add, a, b); }
inline Expr operator-(Term a, Term b) { return binary(ScalarOp::sub, a, b); }
inline Expr operator*(Term a, Term b) { return binary(ScalarOp::mul, a, b); }
inline Expr operator/(Term a, Term b) { return binary(ScalarOp::div, a, b); }
inline Expr operator%(Term a, Term b) { return binary(ScalarOp::rem, a, b); }
inline Expr operator&(Term a, Term b) { return binary(ScalarOp::bit_and, a, b); }
inline Expr operator|(Term a, Term b) { return binary(ScalarOp::bit_or, a, b); }
inline Expr operator^(Term a, Term b) { return binary(ScalarOp::bit_xor, a, b); }
inline Expr operator<(Term a, Term b) { return binary(ScalarOp::lt, a, b); }
inline Expr operator<=(Term a, Term b) { return binary(ScalarOp::le, a, b); }
inline Expr operator>(Term a, Term b) { return b < a; }
inline Expr operator>=(Term a, Term b) { return b <= a; }
inline Expr equal(Term a, Term b) { return binary(ScalarOp::eq, a, b); }
inline Expr not_equal(Term a, Term b) { return binary(ScalarOp::ne, a, b); }
inline Expr min(Term a, Term b) { return binary(ScalarOp::min, a, b); }
inline Expr max(Term a, Term b) { return binary(ScalarOp::max, a, b); }
inline Expr pow(Term a, Term b) { return binary(ScalarOp::pow, a, b); }
inline Expr clamp(Expr x, Term low, Term high) { return min(max(x, low), high); }
/// Returns `a` where the bool `condition` holds, and `b` elsewhere.
inline Expr where(Expr condition, Term a, Term b) {
  return elementwise(ScalarOp::select, {condition, a.beside(b), b.beside(a)});
}

/// Shorthands for `elementwise`.
inline Expr operator-(Expr x) { return elementwise(ScalarOp::neg, x); }
inline Expr operator~(Expr x) { return elementwise(ScalarOp::bit_not, x); }
inline Expr abs(Expr x) { return elementwise(ScalarOp::abs, x); }
inline Expr sqrt(Expr x) { return elementwise(ScalarOp::sqrt, x); }
inline Expr floor(Expr x) { return elementwise(ScalarOp::floor, x); }
inline Expr ceil(Expr x) { return elementwise(ScalarOp::ceil, x); }
inline Expr round(Expr x) { return elementwise(ScalarOp::round, x); }
inline Expr exp(Expr x) { return elementwise(ScalarOp::exp, x); }
inline Expr expm1(Expr x) { return elementwise(ScalarOp::expm1, x); }
inline Expr log(Expr x) { return elementwise(ScalarOp::log, x); }
inline Expr log1p(Expr x) { return elementwise(ScalarOp::log1p, x); }
inline Expr tanh(Expr x) { return elementwise(ScalarOp::tanh, x); }
inline Expr erf(Expr x) { return elementwise(ScalarOp::erf, x); }
inline Expr sigmoid(Expr x) { return elementwise(ScalarOp::sigmoid, x); }

}  // namespace graft::ops
