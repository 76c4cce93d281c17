// Traces a tensor back through views and elementwise ops, and maps its indices to the source's.
#pragma once

#include <graft/fusion/formulas.hpp>
#include <graft/tensor/passes/fold.hpp>

namespace graft::detail {

/// Returns the index in the operand of `view` that its element `at` reads.
inline loop::Exprs operand_index(Formulas& formulas, Operation view, const loop::Exprs& at) {
  loop::Exprs found;
  formulas.element(view, at, formulas.always(),
                   [&](Value operand, const loop::Exprs& from, loop::Expr guard) {
                     found = from;
                     return Formulas::placeholder(0, operand, from, guard);
                   });
  return found;
}

/// Decomposes `position` into an offset, then a stride for each of `axes`. Returns nothing unless
/// it is linear in them, uses no other axis, and has no negative stride. An axis of extent 1 may be
/// given as the constant 0.
inline std::optional<Dims> strides_of(const Formulas& formulas, loop::Expr position,
                                      const loop::Exprs& axes) {
  Dims numbers(1);
  for (const loop::Expr axis : axes) {
    const loop::Expr stride = axis.as_integer() ? axis : loop::detail::stride_of(position, axis);
    const auto dim = stride ? formulas.dim(stride) : std::nullopt;
    if (!dim || dim->bounds().low < 0) return std::nullopt;
    position = position - stride * axis;
    numbers.push_back(*dim);
  }
  const auto offset = formulas.dim(position);
  if (!offset) return std::nullopt;
  numbers[0] = *offset;
  return numbers;
}

/// A source tensor, and the chain of views through which a later op reads it.
struct Viewed {
  Value source;
  std::vector<Operation> views{};  ///< The last to be applied comes first.

  /// Looks through all the views that make `value`.
  static Viewed of(Value value, std::vector<Operation> later = {}) {
    for (; is_plain_view(value.defining_op()); value = value.defining_op().operand(0))
      later.push_back(value.defining_op());
    return {value, std::move(later)};
  }
  Operation op() const { return source.defining_op(); }
  /// Steps back to operand `i` of the source's op, which must be elementwise.
  Viewed operand(std::size_t i) const { return of(op().operand(i), views); }
  ElementType element() const { return tensor_type(source).element; }

  /// Maps the index `at` in the viewed tensor to an index in `source`.
  loop::Exprs index(Formulas& formulas, loop::Exprs at) const {
    for (const Operation view : views) at = operand_index(formulas, view, at);
    return at;
  }
  /// Applies the same views to `value`, which has the shape of `source`.
  Value apply(Builder& b, Value value) const {
    for (auto view = views.rbegin(); view != views.rend(); ++view) {
      ValueMap operands;
      operands.map(view->operand(0), value);
      const ElementType type = tensor_type(value).element;
      value = b.clone(*view, operands).result();
      value.set_type(b.type(TensorType{type, tensor_type(value).dims}));
    }
    return value;
  }
};

/// A dequantised tensor: `(cast(codes) - zero_point) * scale`, with any views in between. The codes
/// are 8-bit integers.
struct Quantized {
  Viewed codes;
  std::optional<Viewed> zero_point{}, scale{};

  /// Matches a `value` of f32, or a value of i32 that has no scale.
  static std::optional<Quantized> match(Value value) {
    const Viewed x = Viewed::of(value);
    if (x.element() == ElementType::i32) return unscaled(x);
    if (x.element() != ElementType::f32) return std::nullopt;
    if (!x.op().is<prim::Mul>()) return unscaled(x);
    for (const std::size_t i : {0, 1}) {
      if (auto found = unscaled(x.operand(i))) {
        found->scale = x.operand(1 - i);
        return found;
      }
    }
    return std::nullopt;
  }

 private:
  static std::optional<Quantized> unscaled(const Viewed& x) {
    const bool is_shifted = x.op().is<prim::Sub>();
    const Viewed wide = is_shifted ? x.operand(0) : x;
    if (!wide.op().is<prim::Cast>() || !is_byte(wide.operand(0).element())) return std::nullopt;
    return Quantized{wide.operand(0), is_shifted ? std::optional(x.operand(1)) : std::nullopt};
  }
};

}  // namespace graft::detail
