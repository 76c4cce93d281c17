// The compile-time checks of an op's declaration. Each entry point of the framework runs them and
// stops instantiating if one fails, so a mistake gives one short error. This header is included
// first and includes little, since a compiler lists the includes that led to an error.
#pragma once

#include <graft/ir/spec.hpp>

namespace graft {
class Builder;
class InferContext;
template <class T>
class Op;
class Operation;
class OpReader;
class OpWriter;
struct Syntax;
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

template <class T>
concept HasFormat = std::is_same_v<decltype(T::syntax), const Syntax>;
template <class T>
concept PrintsItself = requires(const T& op, OpWriter& out, OpReader& in) {
  op.print(out);
  static_cast<bool>(T::parse(in));
};
template <class T>
concept NamesPrintOrParse = std::is_member_function_pointer_v<decltype(&T::print)> ||
                            std::is_function_v<decltype(T::parse)>;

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
    constexpr bool branches_last =
        has_any(T::spec.traits, terminator) || !has_any(T::spec.traits, branch_like);
    constexpr bool prints = PrintsItself<T> ? !HasFormat<T> : !NamesPrintOrParse<T>;
    static_assert(complete, "graft: GRAFT_FIELDS must list every member of the op, in order");
    static_assert(storable,
                  "graft: a member cannot be an attribute; for std::string use String, for "
                  "std::vector use Array, and for a Value use Operand<>");
    static_assert(named, "graft: name the op with its dialect, as in \"toy.add\"");
    static_assert(infers, "graft: declare it as `FailureOr<Type> infer(InferContext&) const`");
    static_assert(verifies, "graft: declare it as `LogicalResult verify(InferContext&) const`");
    static_assert(folds, "graft: declare it as `Value fold(Builder&) const`");
    static_assert(returns_last, "graft: declare a return as `terminator | return_like`");
    static_assert(branches_last, "graft: declare a branch as `terminator | branch_like`");
    static_assert(prints,
                  "graft: declare either `syntax`, or both `void print(OpWriter&) const` and "
                  "`static bool parse(OpReader&)`");
    return complete && storable && named && infers && verifies && folds && returns_last &&
           branches_last && prints;
  }
  return false;
}

enum class FormatMistake : std::uint8_t {
  none,
  malformed,
  unknown_field,
  wrong_kind,
  field_not_once,
  group_not_optional,
  untyped_result,
  bare_successor
};

template <FormatMistake mistake>
constexpr bool check_format() {
  using enum FormatMistake;
  static_assert(mistake != malformed, "graft: the syntax is malformed; see ir/syntax.hpp");
  static_assert(mistake != unknown_field, "graft: the syntax names a field that the op lacks");
  static_assert(mistake != wrong_kind,
                "graft: in a syntax, a result stands only in type(...), which takes results and "
                "earlier operands; fields that share one are single");
  static_assert(mistake != field_not_once,
                "graft: the syntax must have each operand, successor and region once");
  static_assert(mistake != group_not_optional,
                "graft: a (...)? of a syntax has one field that may be absent, and starts with it "
                "or a literal");
  static_assert(
      mistake != untyped_result,
      "graft: the syntax must give each result's type, or all operands' types to `infer`");
  static_assert(mistake != bare_successor,
                "graft: declare an op whose syntax has successors `terminator | branch_like`");
  return mistake == none;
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
