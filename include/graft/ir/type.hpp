// Types. A type is declared like an op, and interned, so equal types are one handle:
//
//   struct VectorType {
//     static constexpr TypeSpec spec{"toy.vector"};
//     std::int64_t size;
//     Type element;
//     GRAFT_FIELDS(VectorType, size, element);
//   };
//   Type type = context.type(VectorType{4, element});    // !toy.vector<4, i32>
//   if (const VectorType* vector = type.as<VectorType>()) use(vector->size);
//
// Optional members: `void print(TextWriter&) const` and `static FailureOr<T> parse(TextReader&)`
// for what follows the name; `bool compatible(const T& inferred) const`, if a result may have
// another type than the one that its op infers; `NumberFormat number_format() const`, if its values
// are numbers or containers of them. A proof tries such a type if it has no fields, and otherwise
// those of its `static std::vector<T> examples()`.
#pragma once

#include <cstdint>
#include <graft/ir/storage.hpp>
#include <graft/support/contract.hpp>
#include <graft/support/function_ref.hpp>
#include <graft/support/number_format.hpp>
#include <string>
#include <vector>

namespace graft {

class TextReader;
class TextWriter;

/// A handle to an interned type, which lasts as long as the context. A default one is null.
class Type : public detail::Handle<const detail::Interned> {
 public:
  using Handle::Handle;

  template <DeclaredType T>
  bool is() const {
    return data_ != nullptr && data_->id == detail::id_of<T>;
  }
  /// Returns the type's fields, or null if it is not a T. They last as long as the context.
  template <DeclaredType T>
  const T* as() const {
    return is<T>() ? reinterpret_cast<const T*>(data_->bytes()) : nullptr;
  }
  template <DeclaredType T>
  const T& cast() const {
    detail::require(is<T>(), "Type::cast: the type is of another kind");
    return *reinterpret_cast<const T*>(data_->bytes());
  }

  std::string str() const;
};

/// Where an op came from. A default one is unknown.
class Location : public detail::Handle<const detail::LocationData> {
 public:
  using Handle::Handle;

  /// The file or the name; empty if unknown.
  std::string_view name() const { return data_ != nullptr ? data_->name->text() : ""; }
  /// The line, counted from 1. It is 0 if the location is only a name.
  std::uint32_t line() const { return data_ != nullptr ? data_->line : 0; }
  std::uint32_t column() const { return data_ != nullptr ? data_->column : 0; }
};

/// A callback that is given the name of each variable that a type or an attribute mentions; see
/// variables.hpp.
using VariableVisitor = FunctionRef<void(std::string_view)>;

namespace detail {
class MentionFinder;

/// The type-erased operations on one declared type.
struct TypeDescriptor {
  TypeSpec spec;
  std::string_view field_names;
  std::uint64_t id, fingerprint;
  void (*print)(TextWriter&, Type);
  Type (*parse)(TextReader&);  ///< Reads what follows the name. Null on failure.
  bool (*compatible)(Type declared, Type inferred);
  void (*find_mentions)(MentionFinder&, Type);
  void (*find_variables)(Type, VariableVisitor);  ///< Null if it never has any.
  NumberFormat (*number_format)(Type);            ///< Null if it never has one.
  std::vector<Type> (*examples)(Context&);        ///< Null if it lists none.
};
}  // namespace detail

}  // namespace graft
