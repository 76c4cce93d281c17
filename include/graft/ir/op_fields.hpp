// The field types for an op's operands, results, regions and successors. Their parameter C
// constrains the value's type; see builtin_types.hpp.
#pragma once

#include <graft/ir/builtin_types.hpp>
#include <graft/ir/checks.hpp>
#include <graft/ir/operation.hpp>
#include <initializer_list>

namespace graft {

/// A required operand. Leaving it out of a `create` does not compile.
template <class C = AnyType>
class Operand : public Value {
 public:
  [[gnu::always_inline]] Operand(Value value) : Value(value) {}
  template <class T>
  [[gnu::always_inline]] Operand(Op<T> op) : Value(op.operator Value()) {}

  // These two constructors exist only to give a clear compile error.
  template <bool given = false>
  Operand() {
    detail::check_operand_given<given>();
  }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number) {
    detail::check_operand_is_value<!std::is_arithmetic_v<Number>>();
  }

  /// Returns its type as a C, which the verifier checks it to be.
  const C& typed() const { return type().template cast<C>(); }
};

/// An operand that may be absent, and is then null.
template <class C = AnyType>
class OptionalOperand : public Value {
 public:
  OptionalOperand() = default;
  OptionalOperand(Value value) : Value(value) {}
  template <class T>
  OptionalOperand(Op<T> op) : Value(op.operator Value()) {}

  const C& typed() const { return type().template cast<C>(); }
};

/// A variadic list of operands. One that you construct owns a copy of its values.
template <class C = AnyType>
class Operands : public ValueRange {
 public:
  Operands() = default;
  Operands(std::initializer_list<Value> values) : owned_(values) { refer_to_owned(); }
  template <class Range>
    requires(!std::is_same_v<Range, Operands> && std::is_convertible_v<const Range&, Array<Value>>)
  Operands(const Range& values) : owned_(values) {
    refer_to_owned();
  }
  Operands(detail::View, ValueRange values) : ValueRange(values) {}
  Operands(const Operands& other) : ValueRange(other), owned_(other.owned_) { refer_to_owned(); }
  Operands(Operands&&) noexcept = default;
  Operands& operator=(Operands other) noexcept {
    ValueRange::operator=(other);
    owned_ = std::move(other.owned_);
    return *this;
  }

 private:
  void refer_to_owned() {
    if (!owned_.empty()) ValueRange::operator=(ValueRange(owned_.data(), owned_.size()));
  }
  Array<Value> owned_;
};

/// A single result. Leave it out of a `create` to have its type inferred, or give it a Type.
template <class C = AnyType>
class Result : public Value {
 public:
  Result() = default;
  [[gnu::always_inline]] Result(Type type) : given_(type) {}
  [[gnu::always_inline]] Result(detail::View, Value value) : Value(value) {}

  /// Returns null during a `create` that leaves the result out.
  [[gnu::always_inline]] Type type() const { return *this ? Value::type() : given_; }
  const C& typed() const { return type().template cast<C>(); }

 private:
  Type given_;
};

/// A variadic list of results. In a `create`, give it their types, or have them inferred.
template <class C = AnyType>
class Results : public ValueRange {
 public:
  Results() = default;
  Results(std::initializer_list<Type> types) : given_(types) {}
  template <class Range>
    requires(!std::is_same_v<Range, Results> && std::is_convertible_v<const Range&, Array<Type>>)
  Results(const Range& types) : given_(types) {}
  Results(detail::View, ValueRange values) : ValueRange(values) {}

  std::vector<Type> types() const { return empty() ? given_.to_vector() : ValueRange::types(); }

 private:
  Array<Type> given_;
};

/// A region of an op. It starts empty, unless `create` is given a `Region`, whose blocks it then
/// takes.
class RegionField : public Region {
 public:
  RegionField() = default;
  RegionField(Region region) : Region(region) {}
};

/// A block that a terminator may go to. In a `branch_like` op it carries the values for the block's
/// arguments: `Br{.dest = {block, {a, b}}}`.
class Successor : public Block {
 public:
  Successor(Block block, Operands<> operands = {}) : Block(block), operands(std::move(operands)) {}
  /// Returns the op's successor at `index`, with its current operands.
  static Successor of(Operation op, std::size_t index) {
    return {op.successor(index), {detail::View{}, op.successor_operands(index)}};
  }

  Operands<> operands;
};

/// A variadic list of successors. One that you construct owns a copy of them.
class Successors {
 public:
  Successors() = default;
  Successors(std::initializer_list<Successor> all) : owned_(all), size_(all.size()) {}
  Successors(const std::vector<Successor>& all) : owned_(all), size_(all.size()) {}
  Successors(detail::View, Operation op, std::size_t first, std::size_t size)
      : op_(op), first_(first), size_(size) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Successor operator[](std::size_t index) const {
    detail::require_index("successor", index, size_);
    return op_ ? Successor::of(op_, first_ + index) : owned_[index];
  }

 private:
  Array<Successor> owned_;
  Operation op_;
  std::size_t first_ = 0, size_ = 0;
};

namespace detail {

template <class C>
concept NamesOneType = requires { C::get; } || (DeclaredType<C> && C::graft_field_names.empty());

template <class C>
constexpr TypeConstraint make_constraint() {
  if constexpr (DeclaredType<C>) {
    TypeConstraint constraint{C::spec.name, [](Type type) { return type.is<C>(); }, nullptr};
    if (std::is_same_v<C, IntegerType>) constraint.description = "an integer";
    if (std::is_same_v<C, FloatType>) constraint.description = "a float";
    if (std::is_same_v<C, FunctionType>) constraint.description = "a function";
    if constexpr (field_count<C> == 0) {
      constraint.build = [](Context& context) { return context.type(C{}); };
      constraint.names_one_type = true;
    }
    return constraint;
  } else if constexpr (requires { C::get; }) {
    return {C::description, C::accepts, C::get, true};
  } else {
    return {C::description, C::accepts, nullptr};
  }
}
template <class C>
inline constexpr TypeConstraint constraint_info = make_constraint<C>();

template <FieldKind Kind, Arity Count, class C = AnyType>
struct ValueField {
  using Constraint = C;
  static constexpr bool storable = true;
  static constexpr FieldKind kind = Kind;
  static constexpr Arity arity = Count;
  static constexpr FieldInfo info() {
    if constexpr (std::is_same_v<C, AnyType>) {
      return {Kind, Count};
    } else {
      return {Kind, Count, &constraint_info<C>};
    }
  }
};

template <class T>
struct FieldTraits {
  static constexpr bool storable = Attribute<T>;
  using Constraint = AnyType;
  static constexpr FieldKind kind = FieldKind::attribute;
  static constexpr Arity arity = Arity::one;
  static constexpr FieldInfo info() { return {kind, arity, nullptr, &attribute_info<T>}; }
};
template <class C>
struct FieldTraits<Operand<C>> : ValueField<FieldKind::operand, Arity::one, C> {};
template <class C>
struct FieldTraits<OptionalOperand<C>> : ValueField<FieldKind::operand, Arity::optional, C> {};
template <class C>
struct FieldTraits<Operands<C>> : ValueField<FieldKind::operand, Arity::variadic, C> {};
template <class C>
struct FieldTraits<Result<C>> : ValueField<FieldKind::result, Arity::one, C> {};
template <class C>
struct FieldTraits<Results<C>> : ValueField<FieldKind::result, Arity::variadic, C> {};
template <>
struct FieldTraits<RegionField> : ValueField<FieldKind::region, Arity::one> {};
template <>
struct FieldTraits<Successor> : ValueField<FieldKind::successor, Arity::one> {};
template <>
struct FieldTraits<Successors> : ValueField<FieldKind::successor, Arity::variadic> {};

}  // namespace detail
}  // namespace graft
