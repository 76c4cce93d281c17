// The elementwise `prim` ops, one for each ScalarOp. An op's operands all have the same shape.
#pragma once

#include <graft/tensor/prim/sources.hpp>

namespace graft {

/// An op that applies one ScalarOp, other than `cast`, to its operands.
struct Elementwise {
  static constexpr InterfaceSpec spec{"tensor.elementwise"};
  ScalarOp op;

  template <class T>
  static constexpr Elementwise of() {
    return {T::scalar_op};
  }
};

namespace detail {

template <ScalarOp Kind>
inline constexpr auto prim_name_storage = [] {
  std::array<char, 5 + name_of(Kind).size()> name{'p', 'r', 'i', 'm', '.'};
  std::ranges::copy(name_of(Kind), name.begin() + 5);
  return name;
}();

template <ScalarOp Kind>
constexpr TensorSpec elementwise_spec() {
  using enum ScalarOp;
  constexpr bool commutes = Kind == add || Kind == mul || Kind == min || Kind == max ||
                            Kind == bit_and || Kind == bit_or || Kind == bit_xor || Kind == eq ||
                            Kind == ne;
  return {{prim_name_storage<Kind>.data(), prim_name_storage<Kind>.size()},
          pure | (commutes ? commutative : Traits::none) |
              (Kind == div || Kind == rem ? Traits::none : speculatable),
          "Elementwise; see `ScalarOp`."};
}

/// Returns a rough cost of `op`, relative to an addition.
constexpr unsigned latency_of(ScalarOp op) {
  if (is_transcendental(op)) return 20;
  return is_any_of(op, ScalarOp::div, ScalarOp::rem, ScalarOp::sqrt) ? 8 : 1;
}

[[gnu::noinline]] inline FailureOr<Type> infer_elementwise(InferContext& context, ScalarOp op,
                                                           Value first, Value last) {
  const TensorType& type = tensor_type(last);
  if (first.type() != last.type()) {
    return context.error("needs operands of one type, not ", first.type(), " and ", last.type());
  }
  if (!is_defined_on(op, type.element)) return context.error("is not defined on ", type.element);
  return is_comparison(op) ? context.type(TensorType{ElementType::boolean, type.dims})
                           : last.type();
}

[[gnu::noinline]] inline Scalar apply_at(ElementBuilder& b, ScalarOp op, ValueRange operands,
                                         Indices at) {
  std::array<Scalar, 3> elements{};
  for (std::size_t i = 0; i < operands.size(); ++i) elements[i] = b.read(operands[i], at);
  return b.apply(op, std::span<const Scalar>(elements.data(), operands.size()));
}

}  // namespace detail

namespace prim {

/// The elementwise op for a ScalarOp that takes one operand.
template <ScalarOp Kind>
struct Unary {
  static constexpr TensorSpec spec = detail::elementwise_spec<Kind>();
  static constexpr ScalarOp scalar_op = Kind;
  static constexpr unsigned latency = detail::latency_of(Kind);
  using Interfaces = Implements<Elementwise>;
  using Constant = NumberOf<Splat>;
  Operand<TensorType> input;
  Result<TensorType> output{};
  GRAFT_FIELDS(Unary, input, output);

  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_elementwise(context, Kind, input, input);
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    return detail::apply_at(b, Kind, {input}, at);
  }
};

/// The elementwise op for a ScalarOp that takes two operands.
template <ScalarOp Kind>
struct Binary {
  static constexpr TensorSpec spec = detail::elementwise_spec<Kind>();
  static constexpr ScalarOp scalar_op = Kind;
  static constexpr unsigned latency = detail::latency_of(Kind);
  using Interfaces = Implements<Elementwise>;
  using Constant = NumberOf<Splat>;
  Operand<TensorType> lhs, rhs;
  Result<TensorType> output{};
  GRAFT_FIELDS(Binary, lhs, rhs, output);

  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_elementwise(context, Kind, lhs, rhs);
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    return detail::apply_at(b, Kind, {lhs, rhs}, at);
  }
  bool is_speculatable() const
    requires(Kind == ScalarOp::div || Kind == ScalarOp::rem)
  {
    return is_float(lhs.typed().element);
  }
};

/// Takes each element from `if_true` where `condition` holds, and else from `if_false`.
struct Select {
  static constexpr TensorSpec spec = detail::elementwise_spec<ScalarOp::select>();
  static constexpr ScalarOp scalar_op = ScalarOp::select;
  using Interfaces = Implements<Elementwise>;
  using Constant = NumberOf<Splat>;
  Operand<TensorType> condition, if_true, if_false;
  Result<TensorType> output{};
  GRAFT_FIELDS(Select, condition, if_true, if_false, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (condition.typed().element != ElementType::boolean ||
        condition.typed().dims != if_true.typed().dims) {
      return context.error("needs a condition of bools in the operands' shape, not ",
                           condition.type());
    }
    return detail::infer_elementwise(context, scalar_op, if_true, if_false);
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    return detail::apply_at(b, scalar_op, {condition, if_true, if_false}, at);
  }
};

struct Cast {
  static constexpr TensorSpec spec{"prim.cast", pure | speculatable,
                                   "Converts each element; see `ScalarOp::cast`."};
  using Constant = NumberOf<Splat>;
  Operand<TensorType> input;
  ElementType to;
  Result<TensorType> output{};
  GRAFT_FIELDS(Cast, input, to, output);

  Type infer(InferContext& context) const {
    return context.type(TensorType{to, input.typed().dims});
  }
  Scalar element(ElementBuilder& b, Indices at) const { return b.cast(b.read(input, at), to); }
};

struct Unpack {
  static constexpr TensorSpec spec{"prim.unpack", pure | speculatable,
                                   "Splits each 8-bit integer into its fields of 2 or 4 `bits`, "
                                   "the lowest first, along the last "
                                   "axis. Those of i8 are signed."};
  Operand<TensorType> input;
  std::int64_t bits;
  Result<TensorType> output{};
  GRAFT_FIELDS(Unpack, input, bits, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& type = input.typed();
    if (!is_byte(type.element) || type.rank() == 0 || (bits != 2 && bits != 4))
      return context.error("cannot split ", input.type(), " into fields of ", bits, " bits");
    Dims dims = type.dims.to_vector();
    dims.back() = dims.back() * (8 / bits);
    return detail::result_type(context, type.element, dims);
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    using enum ScalarOp;
    constexpr ElementType wide = ElementType::i32;
    std::vector<Scalar> from(at.begin(), at.end());
    from.back() = b.apply(div, at.back(), b.index(8 / bits));
    const Scalar first = b.apply(mul, b.apply(rem, at.back(), b.index(8 / bits)), b.index(bits));
    const Scalar shifted = b.apply(shr, b.cast(b.read(input, from), wide), b.cast(first, wide));
    const Scalar field = b.apply(bit_and, shifted, b.constant(wide, (1 << bits) - 1));
    const ElementType type = input.typed().element;
    const Scalar sign = b.constant(wide, is_signed_integer(type) ? 1 << (bits - 1) : 0);
    return b.cast(b.apply(sub, b.apply(bit_xor, field, sign), sign), type);
  }
};

/// The op for any ScalarOp: `prim::OpFor<ScalarOp::tanh>`.
template <ScalarOp Kind>
using OpFor = std::conditional_t<
    Kind == ScalarOp::cast, Cast,
    std::conditional_t<arity(Kind) == 3, Select,
                       std::conditional_t<arity(Kind) == 2, Binary<Kind>, Unary<Kind>>>>;

/// Names for the commonest elementwise ops.
using Add = OpFor<ScalarOp::add>;
using Sub = OpFor<ScalarOp::sub>;
using Mul = OpFor<ScalarOp::mul>;
using Div = OpFor<ScalarOp::div>;
using Min = OpFor<ScalarOp::min>;
using Max = OpFor<ScalarOp::max>;
using Neg = OpFor<ScalarOp::neg>;
using Sqrt = OpFor<ScalarOp::sqrt>;
using Exp = OpFor<ScalarOp::exp>;

}  // namespace prim

namespace detail {
template <std::size_t... I>
Dialect<prim::OpFor<static_cast<ScalarOp>(I)>...> list_elementwise_ops(std::index_sequence<I...>);
using ElementwiseOps =
    decltype(list_elementwise_ops(std::make_index_sequence<scalar_op_names.size()>{}));
}  // namespace detail

}  // namespace graft
