// Follows a tensor back through views and elementwise ops, and says which element is read there.
#pragma once

#include <graft/fusion/formulas.hpp>
#include <graft/tensor/passes/fold.hpp>

namespace graft::detail {

/// The index in its operand of the element `at` of a view.
inline loop::Exprs index_behind(Formulas& formulas, Operation view, const loop::Exprs& at) {
  loop::Exprs found;
  formulas.element(view, at, formulas.always(),
                   [&](Value operand, const loop::Exprs& from, loop::Expr guard) {
                     found = from;
                     return Formulas::placeholder(0, operand, from, guard);
                   });
  return found;
}

/// An offset, and a stride for each of `axes`. Nothing unless `position` is linear in them, has no
/// other, and no stride is negative. The index of an axis of extent 1 may be the constant 0.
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

/// A tensor, with the views through which something later sees it.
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
  /// Of an op that keeps each element in its place.
  Viewed operand(std::size_t i) const { return of(op().operand(i), views); }
  ElementType element() const { return tensor_type(source).element; }

  /// The index in `source` of what is seen at `at`.
  loop::Exprs index(Formulas& formulas, loop::Exprs at) const {
    for (const Operation view : views) at = index_behind(formulas, view, at);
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

/// (cast(codes) - zero_point) * scale, with any views in between. The codes are 8-bit integers.
struct Quantized {
  Viewed codes;
  std::optional<Viewed> zero_point{}, scale{};

  /// In f32, or without a scale in i32.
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
