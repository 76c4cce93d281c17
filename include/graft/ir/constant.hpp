// Constants and folding. An op names its dialect's constant op with `using Constant = ...;`, by
// which rules and folders read and make constants.
//
// A constant op is `constant_like` and has the fields `value` and a result. Where that is too
// simple it has these members, for some value type V:
//   std::optional<V> literal() const       its value, if it has one of that type
//   static Constant of(Type, V)            the op for a value
//   static bool supports(Type)             whether `of` takes that type
// One that holds both integers and floats has these too, and ops may name it as `NumberOf<C>`:
//   std::optional<Numeric> number() const
//   static Constant of_number(Type, Numeric)      the number has the type's `number_format`
//   static bool supports_number(Type)             whether `of_number` takes a type that has one
#pragma once

#include <graft/ir/builder.hpp>
#include <optional>

namespace graft {

/// With `using Constant = NumberOf<C>;`, rules read and create the constants of C as `Numeric`s.
template <DeclaredOp C>
struct NumberOf {
  static constexpr OpSpec spec = C::spec;
  using NumberHolder = C;
};

/// Returns the constant that `value` holds if an op of kind C defines it, and otherwise nothing.
template <DeclaredOp C>
[[gnu::always_inline]] inline auto constant_value(Value value) {
  if constexpr (requires { typename C::NumberHolder; }) {
    const auto op = value.defining_op<typename C::NumberHolder>();
    return op ? op->number() : std::nullopt;
  } else {
    const Op<C> op = value.defining_op<C>();
    if constexpr (requires { op->literal(); }) {
      return op ? op->literal() : std::nullopt;
    } else {
      return op ? std::optional(op->value) : std::nullopt;
    }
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

/// Returns the result of a new constant op if the op verifies. Otherwise it erases the op and
/// returns null, which counts as neither an edit nor an error.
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

/// Creates a constant op of kind C. Returns null, with nothing built or reported, if C cannot have
/// that type. `C::supports` decides that if it exists; otherwise the result's constraint, `verify`
/// and `infer` do.
template <DeclaredOp C>
  requires(!requires { typename C::NumberHolder; })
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

template <DeclaredOp C>
  requires requires { typename C::NumberHolder; }
Value create_constant(Builder& builder, Type type, const ConstantValue<C>& value) {
  using Holder = typename C::NumberHolder;
  if (!type || !number_format(type) || !Holder::supports_number(type)) return {};
  return builder.create(Holder::of_number(type, value.converted(number_format(type))));
}

namespace detail {

/// Returns the format in which a constant of `type` is read, when its value has the C++ type V.
/// That is V's own format unless `type` has one of the same kind, integer or float. An `i1` is 0 or
/// 1.
template <class V>
[[gnu::always_inline]] inline NumberFormat format_of_constant(Type type) {
  if constexpr (std::is_same_v<V, Numeric>) return number_format(type);
  constexpr NumberFormat own = format_of_attribute<V>();
  const NumberFormat format = number_format(type);
  if (!own || !format || format.is_float() != own.is_float()) return own;
  return format.width == 1 ? NumberFormat::unsigned_integer(1) : format;
}

template <class C>
const ConstantAccess& constant_access() {
  using V = ConstantValue<C>;
  if constexpr (requires { &C::of_number; }) {
    return constant_access<NumberOf<C>>();
  } else if constexpr (sort_of<V>().kind == Sort::other) {
    static constexpr ConstantAccess none{id_of<C>, {}, nullptr, nullptr, nullptr, nullptr, {}};
    return none;
  } else {
    static constexpr ConstantAccess access{
        id_of<C>,
        sort_of<V>(),
        [](Value value) -> Datum {
          const std::optional<V> read = constant_value<C>(value);
          if (!read) return {};
          if constexpr (std::is_integral_v<V>) {
            return Numeric::from_bits(format_of_constant<V>(value.type()), *read);
          } else if constexpr (std::is_floating_point_v<V>) {
            return Numeric(*read).converted(format_of_constant<V>(value.type()));
          } else {
            return to_datum(value.context(), *read);
          }
        },
        [](Builder& builder, Type type, const Datum& datum) {
          if constexpr (std::is_integral_v<V>) {
            const auto& number = std::get<Numeric>(datum);
            return create_constant<C>(
                builder, type, static_cast<V>(decode_integer(number.format(), number.bits())));
          } else {
            return create_constant<C>(builder, type, from_datum<V>(datum));
          }
        },
        [](Type type) { return format_of_constant<V>(type); },
        [](Value value, std::int64_t& integer) {
          const std::optional<V> read = constant_value<C>(value);
          if constexpr (std::is_integral_v<V>) {
            if (read) integer = decode_integer(format_of_constant<V>(value.type()), *read);
          } else if constexpr (sort_of<V>().kind == Sort::number) {
            if (read) integer = Numeric(*read).to_integer();
          }
          return read && sort_of<V>().kind == Sort::number;
        },
        format_of_attribute<V>()};
    return access;
  }
}

/// Folds `op` by evaluating its `meaning`, or returns null. Every operand must be a result of the
/// dialect's constant op.
[[gnu::noinline]] inline Value fold_by_meaning(Operation op, const ValueRange& operands,
                                               Builder& builder, const ConstantAccess& constants) {
  const auto format_in_meaning = [&](Type type) {
    const NumberFormat format = number_format(type);
    return format ? format : constants.format(type);
  };
  std::array<Numeric, MeaningContext::max_operands> numbers;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Datum datum = constants.read(operands[i]);
    const Numeric* number = std::get_if<Numeric>(&datum);
    if (number == nullptr) return {};
    numbers[i] = number->converted(format_in_meaning(operands[i].type()));
  }
  MeaningContext context(format_in_meaning(op.result().type()));
  if (!context.result_format()) return {};
  const Numeric result =
      op.interface<Meaning>()->compute(op, context, {numbers.data(), operands.size()});
  if (!context.may_fold()) return {};
  const Type type = op.result().type();
  const NumberFormat held = constants.format(type);
  return held ? constants.create(builder, type,
                                 result.converted(context.result_format()).converted(held))
              : Value();
}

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
  const std::optional<ConstantValue<C>> value =
      fields_with_operands<T>(op, values).evaluate(*operands[I]...);
  return value ? create_constant<C>(builder, op.result().type(), *value) : Value();
}

/// Tries the op's `evaluate`, then its `fold`, then its `meaning`. Returns null if none folds it.
template <class T>
Value fold_op(Operation op, const ValueRange& operands, Builder& builder) {
  if constexpr (Evaluates<T>) {
    constexpr std::make_index_sequence<placed<T>.layout.operands.fields> all;
    if (const Value value = evaluate_op<T>(op, operands, builder, all)) return value;
  }
  if constexpr (Folds<T>) {
    if (const Value value = fields_with_operands<T>(op, operands).fold(builder)) return value;
  }
  if constexpr (FoldsByMeaning<T>) {
    using C = typename T::Constant;
    bool all_constant = true;
    for (std::size_t i = 0; i != placed<T>.layout.operands.fields; ++i)
      all_constant &= operands.unchecked(i).defining_op().template is<C>();
    if (all_constant) return fold_by_meaning(op, operands, builder, constant_access<C>());
  }
  return {};
}

}  // namespace detail
}  // namespace graft
