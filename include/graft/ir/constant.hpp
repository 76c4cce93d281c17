// Constants and folding. An op names its dialect's constant op with `using Constant = ...;`, by
// which rules and folders read and make constants.
//
// A constant op is `constant_like` and has the fields `value` and a result. Where that is too
// simple it has these members, for some value type V:
//   std::optional<V> literal() const       its value, if it has one of that type
//   static Constant of(Type, V)            the op for a value
//   static bool supports(Type)             whether `of` takes that type
#pragma once

#include <graft/ir/builder.hpp>
#include <optional>

namespace graft {

/// The value of the constant C that defines `value`, if one does.
template <DeclaredOp C>
[[gnu::always_inline]] inline auto constant_value(Value value) {
  const Op<C> op = value.defining_op<C>();
  if constexpr (requires { op->literal(); }) {
    return op ? op->literal() : std::nullopt;
  } else {
    return op ? std::optional(op->value) : std::nullopt;
  }
}

/// The C++ type of the value of the constant op C.
template <DeclaredOp C>
using ConstantValue = typename decltype(constant_value<C>(Value()))::value_type;

namespace detail {

template <class F>
[[gnu::always_inline]] inline bool field_allows_result([[maybe_unused]] Type type) {
  using Constraint = typename FieldTraits<F>::Constraint;
  if constexpr (FieldTraits<F>::kind != FieldKind::result || std::is_same_v<Constraint, AnyType>) {
    return true;
  } else {
    return constraint_info<Constraint>.accepts(type);
  }
}

template <class C, class... F>
[[gnu::always_inline]] inline bool constant_supports(Type type, FieldList<F...>) {
  if constexpr (requires { C::supports(type); }) {
    return C::supports(type);
  } else {
    return type && (field_allows_result<typename F::Type>(type) && ...);
  }
}

/// Gives the result of a new constant, or if the op's own checks refuse it, takes it back. That
/// counts as no edit and no error.
[[gnu::noinline]] inline Value keep_if_valid(Operation constant, std::uint64_t edits_before) {
  Context& context = constant.context();
  const bool had_error = context.impl().has_reported_error;
  const DiagnosticCapture quiet(context);
  if (succeeded(constant.impl()->info->descriptor->verify(constant))) return constant.result();
  constant.erase();
  lane_of(context.impl().header).edits = edits_before;
  context.impl().has_reported_error = had_error;
  return {};
}

}  // namespace detail

/// Null, with nothing built or reported, if C cannot have that type: if `supports` says so, or
/// without that, the constraint of its result, its `verify` or its `infer`.
template <DeclaredOp C>
Value create_constant(Builder& builder, Type type, const ConstantValue<C>& value) {
  if (!detail::constant_supports<C>(type, detail::FieldsOf<C>{})) return {};
  const auto create = [&] {
    if constexpr (requires { C::of(type, value); }) {
      return builder.create(C::of(type, value));
    } else {
      return builder.create(C{value, type});
    }
  };
  if constexpr (!requires { C::supports(type); } && (detail::Verifies<C> || detail::Infers<C>)) {
    const std::uint64_t edits = detail::lane_of(type.impl()).edits;
    const Operation constant = create();
    return constant ? detail::keep_if_valid(constant, edits) : Value();
  } else {
    return create();
  }
}

namespace detail {

template <class C>
Value create_truth(Builder& builder, Type type, bool truth) {
  return create_constant<C>(builder, type, static_cast<ConstantValue<C>>(truth));
}

template <class T, std::size_t... I>
Value evaluate_op(Operation op, const ValueRange& values, Builder& builder,
                  std::index_sequence<I...>) {
  using C = typename T::Constant;
  const std::array<std::optional<ConstantValue<C>>, sizeof...(I)> operands{
      constant_value<C>(values.unchecked(I))...};
  if (!(operands[I] && ...)) return {};
  const std::optional<ConstantValue<C>> value = assuming<T>(op, values).evaluate(*operands[I]...);
  return value ? create_constant<C>(builder, op.result().type(), *value) : Value();
}

template <class T>
Value fold_op(Operation op, const ValueRange& operands, Builder& builder) {
  if constexpr (Evaluates<T>) {
    constexpr std::make_index_sequence<placed<T>.layout.operands.fields> all;
    if (const Value value = evaluate_op<T>(op, operands, builder, all)) return value;
  }
  if constexpr (Folds<T>) return assuming<T>(op, operands).fold(builder);
  return {};
}

}  // namespace detail
}  // namespace graft
