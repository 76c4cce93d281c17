// The `spec` member that makes a plain struct an op, a type or an interface.
#pragma once

#include <cstdint>
#include <graft/support/fields.hpp>
#include <graft/support/hash.hpp>
#include <string_view>
#include <type_traits>

namespace graft {

/// A set of the traits below, joined by `|`. For a trait of your own, declare an empty interface.
enum class Traits : std::uint32_t { none = 0 };

constexpr Traits operator|(Traits a, Traits b) {
  return Traits{static_cast<std::uint32_t>(a) | static_cast<std::uint32_t>(b)};
}
/// Whether the two sets share a trait.
constexpr bool has_any(Traits set, Traits wanted) {
  return (static_cast<std::uint32_t>(set) & static_cast<std::uint32_t>(wanted)) != 0;
}

// Effects. An op that declares none of these five may do anything.

/// Its results depend on its operands and attributes alone, and it does nothing else.
inline constexpr Traits pure{1U << 0};
/// It may read memory or other state.
inline constexpr Traits reads{1U << 1};
/// It may write memory or other state.
inline constexpr Traits writes{1U << 2};
/// It may allocate memory.
inline constexpr Traits allocates{1U << 3};
/// It has the effects of the ops inside it.
inline constexpr Traits effects_of_regions{1U << 4};

/// Its two operands can be swapped.
inline constexpr Traits commutative{1U << 5};
/// All its operands and results have one type.
inline constexpr Traits same_types{1U << 6};
/// It has one result, which its attributes determine.
inline constexpr Traits constant_like{1U << 7};
/// It ends a block.
inline constexpr Traits terminator{1U << 8};
/// Nothing inside it uses a value from outside, so it can be processed in parallel with others.
inline constexpr Traits isolated{1U << 9};
/// Its blocks need no terminator.
inline constexpr Traits no_terminator{1U << 10};
/// Each of its regions has exactly one block.
inline constexpr Traits single_block{1U << 11};
/// Inside one of its blocks a use may come before the definition.
inline constexpr Traits graph_regions{1U << 12};
/// The ops directly inside it have distinct `sym_name`s, by which others refer to them.
inline constexpr Traits symbol_table{1U << 13};
/// With `terminator`: it returns its operands from the function. A trap is not a return.
inline constexpr Traits return_like{1U << 14};
/// With `terminator`: it goes to one of its successors, each of which carries the values for its
/// block's arguments.
inline constexpr Traits branch_like{1U << 15};
/// Its regions may run any number of times.
inline constexpr Traits loop_like{1U << 16};
/// With `pure`: it is safe on any operands, and so may run where it did not before. A division is
/// not. An op that is safe only sometimes has `bool is_speculatable() const`.
inline constexpr Traits speculatable{1U << 17};
/// With `constant_like`: a pass may take its result to be any value.
inline constexpr Traits poison_like{1U << 18};
/// With `terminator`: execution stops here, and does not return to the caller either.
inline constexpr Traits trap_like{1U << 19};

/// An op is a struct with `static constexpr OpSpec spec`. Its name is its identity.
struct OpSpec {
  std::string_view name;  ///< "dialect.op"
  Traits traits = Traits::none;
  std::string_view summary = {};  ///< For the generated reference.
};

/// Lists the interfaces of an op: `using Interfaces = Implements<A, B>;`.
template <class... Interfaces>
struct Implements {};

/// An `OpSpec` whose op implements each of these interfaces if it has the required members.
template <class... Interfaces>
struct OpSpecWith : OpSpec {
  using Candidates = Implements<Interfaces...>;
  constexpr OpSpecWith(std::string_view name, Traits traits = Traits::none,
                       std::string_view summary = {})
      : OpSpec{name, traits, summary} {}
};

/// A type is a struct with `static constexpr TypeSpec spec`.
struct TypeSpec {
  /// "dialect.type" is written `!dialect.type<...>`; a name with no dot is written without the `!`.
  std::string_view name;
  std::string_view summary = {};
};

/// An interface is a struct of function pointers with this spec, and a member
/// `template <class T> static constexpr Self of()` that fills them in for the op T.
struct InterfaceSpec {
  std::string_view name;
};

/// A struct whose `spec` is an `OpSpec`.
template <class T>
concept DeclaredOp = std::is_base_of_v<OpSpec, std::remove_const_t<decltype(T::spec)>>;
/// A struct whose `spec` is a `TypeSpec`.
template <class T>
concept DeclaredType = std::is_same_v<const TypeSpec, decltype(T::spec)>;
/// A struct whose `spec` is an `InterfaceSpec`.
template <class T>
concept DeclaredInterface = std::is_same_v<const InterfaceSpec, decltype(T::spec)>;

/// Ops and types that are loaded together: `using Toy = Dialect<Add, Mul, VectorType>;`. A member
/// may be another dialect.
template <class... Members>
struct Dialect {};

namespace detail {
/// The identity of an op, type or interface. It is not an address, so plugins agree on it.
template <class T>
inline constexpr std::uint64_t id_of = hash_name(T::spec.name);
}  // namespace detail

}  // namespace graft
