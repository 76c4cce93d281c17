// The compile-time checks of a declaration. Each entrance to the framework makes them and goes no
// further if one fails, so a mistake gives one short error. This header comes first and includes
// little, since a compiler lists the includes that led to an error.
#pragma once

#include <graft/ir/spec.hpp>

namespace graft {
class Builder;
class InferContext;
template <class T>
class Op;
class Operation;
}  // namespace graft

namespace graft::detail {

template <class F>
struct FieldTraits;

template <class T>
concept Infers = requires(const T& op, InferContext& context) { op.infer(context); };
template <class T>
concept Verifies = requires(const T& op, InferContext& context) { op.verify(context); };
template <class T>
concept Folds = requires(const T& op, Builder& builder) { op.fold(builder); };

template <class... F>
constexpr bool all_storable(FieldList<F...>) {
  return (FieldTraits<typename F::Type>::storable && ...);
}

template <class T>
constexpr bool check_op() {
  constexpr bool reflected = Reflected<T>;
  static_assert(reflected, "graft: list the op's members with GRAFT_FIELDS(Op, members...)");
  if constexpr (reflected) {
    constexpr bool complete = completely_reflected<T>;
    constexpr bool storable = all_storable(FieldsOf<T>{});
    constexpr bool named = T::spec.name.find('.') != std::string_view::npos;
    constexpr bool infers = Infers<T> || !requires { &T::infer; };
    constexpr bool verifies = Verifies<T> || !requires { &T::verify; };
    constexpr bool folds = Folds<T> || !requires { &T::fold; };
    constexpr bool returns_last =
        has_any(T::spec.traits, terminator) || !has_any(T::spec.traits, return_like);
    static_assert(complete, "graft: GRAFT_FIELDS must list every member of the op, in order");
    static_assert(storable,
                  "graft: a member cannot be an attribute; for std::string use String, for "
                  "std::vector use Array, and for a Value use Operand<>");
    static_assert(named, "graft: name the op with its dialect, as in \"toy.add\"");
    static_assert(infers, "graft: declare it as `FailureOr<Type> infer(InferContext&) const`");
    static_assert(verifies, "graft: declare it as `LogicalResult verify(InferContext&) const`");
    static_assert(folds, "graft: declare it as `Value fold(Builder&) const`");
    static_assert(returns_last, "graft: declare a return as `terminator | return_like`");
    return complete && storable && named && infers && verifies && folds && returns_last;
  }
  return false;
}

template <bool given>
void check_operand_given() {
  static_assert(given, "graft: give every operand a value, or declare it an OptionalOperand");
}
template <bool is_value>
void check_operand_is_value() {
  static_assert(is_value, "graft: an operand is a Value; for a number, create a constant op");
}

template <class T, class Visit>
constexpr bool check_visitor() {
  constexpr bool fits =
      std::is_invocable_v<Visit&, std::conditional_t<std::is_void_v<T>, Operation, Op<T>>>;
  static_assert(fits,
                "graft: the callback of walk takes an Operation, and that of walk<T> an Op<T>");
  return fits;
}

}  // namespace graft::detail
