// Custom `print` and `parse` members, for an op whose syntax no format can express. Both start
// after the op's name.
//
//   void print(OpWriter& out) const {                      // toy.repeat %n times { ... }
//     out << ' ' << count << " times ";
//     out.region(body);
//   }
//   static bool parse(OpReader& in) {
//     if (in.regions_read() == 1) return true;
//     return in.operand(&Repeat::count) && in.text.expect("times") && in.region(&Repeat::body);
//   }
//
// With `bool fits_syntax() const`, an op that its syntax cannot describe gets the generic form.
#pragma once

#include <graft/ir/syntax.hpp>

namespace graft {

/// One of an op's fields, as in `&Repeat::count`.
struct FieldRef {
  template <class T, class M>
  FieldRef(M T::* member) : index(detail::index_of(member, detail::FieldsOf<T>{})) {}
  explicit FieldRef(std::size_t index) : index(index) {}

  std::size_t index;
};

/// The argument of an op's `print`, through which the op writes itself.
class OpWriter {
 public:
  TextWriter& text;

  /// Writes values by name, a successor with its operands, and all else as `TextWriter` does.
  template <class T>
  OpWriter& operator<<(const T& part) {
    if constexpr (std::is_base_of_v<Value, T>) {
      write_values({part});
    } else if constexpr (std::is_base_of_v<ValueRange, T>) {
      write_values(part);
    } else if constexpr (std::is_same_v<T, Successor>) {
      write_successor(part);
    } else {
      text << part;
    }
    return *this;
  }

  /// Writes the types of `values`, separated by commas.
  virtual OpWriter& types(ValueRange values) = 0;
  /// Starts a line that is indented `levels` more than the op.
  virtual OpWriter& new_line(std::size_t levels) = 0;
  /// Writes ` {name = value, ...}`, after `keyword` if one is given, unless there is nothing to
  /// write. It lists the extra attributes, and the declared ones except those `written` elsewhere.
  OpWriter& attributes(std::initializer_list<FieldRef> written = {},
                       std::string_view keyword = {}) {
    std::uint64_t mask = 0;
    for (const FieldRef field : written) mask |= std::uint64_t{1} << field.index;
    write_attributes(mask, keyword);
    return *this;
  }

  struct RegionOptions {
    /// Whether the op's syntax has written the entry block's arguments. If not, they go in a label
    /// inside the braces.
    bool arguments_are_written = false;
    /// Leave out a last op that has no operands, attributes or written location.
    bool implicit_terminator = false;
  };
  /// Writes the region, in braces.
  virtual OpWriter& region(Region region, RegionOptions options) = 0;
  OpWriter& region(Region whole) { return region(whole, {}); }

 protected:
  explicit OpWriter(TextWriter& text) : text(text) {}
  ~OpWriter() = default;

  virtual void write_values(ValueRange values) = 0;
  virtual void write_successor(const Successor& successor) = 0;
  virtual void write_attributes(std::uint64_t written, std::string_view keyword) = 0;
};

/// The argument of an op's `parse`, through which the op reads itself. As in `TextReader`, a
/// function that fails records an error and returns false. A type that is not set comes from
/// `same_types`, the field's constraint, or `infer`.
class OpReader {
 public:
  TextReader& text;

  /// Whether an operand comes next. It is false if the next `%` starts the results of the next op.
  virtual bool operand_comes_next() = 0;
  /// Reads `%name` and adds it to the field.
  virtual bool operand(FieldRef field) = 0;
  /// Reads any number of operands, separated by commas.
  virtual bool operands(FieldRef field) = 0;
  /// How many operands the field has so far.
  virtual std::size_t count(FieldRef field) const = 0;
  /// Reads `^name` or `^name(%a, %b : i32, i1)` as the op's next successor.
  virtual bool successor() = 0;

  virtual bool type(Type& type) = 0;
  /// Reads one or more types, separated by commas.
  bool types(std::vector<Type>& types) {
    do {
      if (!type(types.emplace_back())) return false;
    } while (text.consume(","));
    return true;
  }
  /// Reads `i32` or `(i32, i1)`, as after an arrow.
  bool result_types(std::vector<Type>& list) {
    if (!text.consume("(")) return type(list.emplace_back());
    return text.consume(")") || (types(list) && text.expect(")"));
  }
  /// Reads `(i32, i32) -> i1`.
  bool functional_type(std::vector<Type>& inputs, std::vector<Type>& results) {
    if (text.peek() != '(') return text.expect("(");
    return result_types(inputs) && text.expect("->") && result_types(results);
  }
  /// Sets the type of each operand of an operand field, or adds one result per type to a result
  /// field.
  virtual bool set_types(FieldRef field, std::span<const Type> types) = 0;
  bool set_type(FieldRef field, Type type) { return set_types(field, {&type, 1}); }
  /// Returns the types that the field has been given.
  virtual std::vector<Type> types_of(FieldRef field) const = 0;

  /// Reads the field's value.
  virtual bool attribute(FieldRef field) = 0;
  template <class T, class M>
  void set(M T::* member, const std::type_identity_t<M>& value) {
    detail::AttributeTraits<M>::store(text.context(), value, unset_attribute(member));
  }
  /// Reads `{name = value, ...}` if it comes next.
  virtual bool attributes() = 0;

  /// An argument of a region's entry block that the op's own syntax declares.
  struct Argument {
    std::string_view name;
    Type type;
  };
  /// Reads `%name`. The caller sets the type.
  virtual bool argument(Argument& argument) = 0;
  /// Starts to read a region. `parse` must return this result at once: the parser reads the rest of
  /// the region and then calls `parse` again, so that deep nesting needs no recursion.
  virtual bool region(FieldRef field, std::span<const Argument> arguments) = 0;
  bool region(FieldRef field) { return region(field, {}); }
  virtual std::size_t regions_read() const = 0;
  /// The blocks of the region that was read last.
  virtual Region last_region() const = 0;
  virtual Location location() const = 0;

 protected:
  explicit OpReader(TextReader& text) : text(text) {}
  ~OpReader() = default;

  /// Clears an attribute that is about to be set, and returns its storage.
  virtual std::byte* unset_attribute(FieldRef field) = 0;
};

}  // namespace graft
