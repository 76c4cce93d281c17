// Descriptors: the constant tables that are generated from an op's declaration. The verifier, the
// parser and the printer read them, and so need not be templates.
#pragma once

#include <cstdint>
#include <graft/ir/type.hpp>
#include <graft/support/result.hpp>
#include <span>
#include <string_view>

namespace graft {
class Builder;
class OpReader;
class Operation;
class OpWriter;
class Value;
class ValueRange;
}  // namespace graft

namespace graft::detail {

/// Supplies the choices from which a sample attribute is generated, for testing and proving rules.
class AttributeSource {
 public:
  /// Returns a number from 0 to `count - 1`.
  virtual std::size_t below(std::size_t count) = 0;
  /// Returns the bits of a number in that format.
  virtual std::uint64_t number(NumberFormat format) = 0;
  /// Is called for a part that is left at its default, although it has other values.
  virtual void skip() {}

 protected:
  ~AttributeSource() = default;
};

/// The type-erased operations on one C++ type of attribute.
struct AttributeInfo {
  std::string_view description;
  std::uint32_t size;
  bool has_default;  ///< The text may leave it out, and then it is all zero bytes.
  bool is_optional;  ///< All zero bytes mean that it is absent.
  bool is_buffer;
  bool is_unit;  ///< Its name alone, with no value, sets it.
  void (*print)(TextWriter&, const std::byte*);
  bool (*parse)(TextReader&, std::byte* zeroed);
  void (*find_mentions)(MentionFinder&, const std::byte*);
  void (*find_variables)(const std::byte*, VariableVisitor);  ///< Null if it never has any.
  std::uint64_t id;                                           ///< The identity of its C++ type.
  NumberFormat format;                                        ///< None unless it is a number.
  /// Whether its other values differ from the default only by adding poison.
  bool only_promises;
  void (*make_sample)(AttributeSource&, Context&, std::byte* zeroed);
};

struct TypeConstraint {
  std::string_view description;
  bool (*accepts)(Type);
  Type (*build)(Context&);      ///< Null unless it accepts exactly one type.
  bool names_one_type = false;  ///< Whether `build` is set, for use at compile time.
};

enum class FieldKind : std::uint8_t { operand, result, attribute, region, successor };
constexpr bool holds_values(FieldKind kind) {
  return kind == FieldKind::operand || kind == FieldKind::result;
}
enum class Arity : std::uint8_t { one, optional, variadic };

struct FieldInfo {
  FieldKind kind;
  Arity arity = Arity::one;
  const TypeConstraint* constraint = nullptr;
  const AttributeInfo* attribute = nullptr;
  /// For an attribute, its byte offset. For any other field, its index among the fields of its
  /// kind.
  std::uint32_t position = 0;
  std::string_view name = {};
};

/// How many fields of one kind an op has.
struct FieldCount {
  std::uint32_t fields = 0;
  std::uint32_t flexible = 0;        ///< How many of them are optional or variadic.
  std::uint32_t first_flexible = 0;  ///< The position of the first of those.
};

/// How an op's fields map onto its operands, results, regions, successors and attribute bytes.
struct OpLayout {
  FieldCount operands, results, regions, successors;
  std::uint32_t attribute_bytes = 0;
  /// The offset among the attributes of the size of each operand field. These sizes are stored only
  /// if several operand fields are optional or variadic.
  std::uint32_t segments_offset = 0;
  bool has_buffers = false;
  bool is_branch = false;  ///< Whether its successors carry operands.
  /// A hash of the declaration, which detects two different ops with the same name.
  std::uint64_t fingerprint = 0;

  constexpr bool has_segments() const { return operands.flexible > 1; }
};

struct ConstantAccess;
class Inferred;
struct SyntaxElement;

/// How an op with a syntax of its own is written: by a format, or by `print` and `parse`.
struct OpSyntax {
  std::string_view format_text;
  const SyntaxElement* format = nullptr;
  std::size_t format_size = 0;
  void (*print)(Operation, OpWriter&) = nullptr;
  bool (*parse)(OpReader&) = nullptr;
  bool (*fits)(Operation) = nullptr;  ///< Whether the syntax can express the op.
};

/// Everything that the framework knows about one declared op.
struct OpDescriptor {
  OpSpec spec;
  std::string_view field_names;
  std::span<const FieldInfo> fields;
  OpLayout layout;
  std::span<const InterfaceEntry> interfaces = {};
  std::span<const std::string_view> interface_names = {};
  void (*load_types)(Context&) = nullptr;
  LogicalResult (*verify)(Operation) = nullptr;  ///< The op's own `verify`, then its `infer`.
  Inferred (*infer)(Operation, bool results_have_types) = nullptr;
  /// Folds the op as if it had these operands.
  Value (*fold)(Operation, const ValueRange& operands, Builder&) = nullptr;
  const OpSyntax* syntax = nullptr;
  const ConstantAccess& (*constants)() = nullptr;  ///< Reads and creates its `Constant`.
  unsigned latency = 1;
};

/// The operands or results that belong to one field.
struct Segment {
  std::uint32_t begin, size;
};

/// Returns the segment of the field at `position`, where the fields of its kind hold `total`
/// elements and at most one of them is optional or variadic.
[[gnu::always_inline]] inline Segment segment_of(FieldCount count, std::uint32_t position,
                                                 std::uint32_t total) {
  if (count.flexible == 0 || position < count.first_flexible) return {position, 1};
  if (position == count.first_flexible) return {position, total - (count.fields - 1)};
  return {total - (count.fields - position), 1};
}

[[gnu::always_inline]] inline std::uint32_t* segment_sizes(OpData* op, const OpLayout& layout) {
  return reinterpret_cast<std::uint32_t*>(op->attributes() + layout.segments_offset);
}

[[gnu::always_inline]] inline Segment operand_segment(OpData* op, const OpLayout& layout,
                                                      std::uint32_t position) {
  if (!layout.has_segments()) {
    return segment_of(layout.operands, position,
                      layout.is_branch ? op->num_own_operands() : op->num_operands);
  }
  const std::uint32_t* sizes = segment_sizes(op, layout);
  std::uint32_t begin = 0;
  for (std::uint32_t i = 0; i < position; ++i) begin += sizes[i];
  return {begin, sizes[position]};
}

}  // namespace graft::detail
