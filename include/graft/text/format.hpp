// Prints and parses an op by its format, which ir/syntax.hpp describes.
#pragma once

#include <graft/text/forms.hpp>

namespace graft::detail {

inline std::span<const SyntaxElement> format_elements(const OpDescriptor& op) {
  return {op.syntax->format, op.syntax->format_size};
}

/// Returns the operands or results of one field.
[[gnu::always_inline]] inline ValueRange values_of(Operation op, const FieldInfo& field) {
  const OpLayout& layout = op.impl()->info->descriptor->layout;
  const bool is_operand = field.kind == FieldKind::operand;
  if (is_operand && layout.operands.flexible == 0) return op.operands().slice(field.position, 1);
  if (!is_operand && layout.results.flexible == 0) return op.results().slice(field.position, 1);
  const Segment segment = is_operand ? operand_segment(op.impl(), layout, field.position)
                                     : segment_of(layout.results, field.position, op.num_results());
  return (is_operand ? op.operands() : op.results()).slice(segment.begin, segment.size);
}

inline Segment successors_of(Operation op, const FieldInfo& field) {
  return segment_of(op.impl()->info->descriptor->layout.successors, field.position,
                    op.num_successors());
}

class FormatPrinter {
 public:
  FormatPrinter(Operation op, OpWriter& out)
      : op_(op), descriptor_(*op.impl()->info->descriptor), out_(out) {}

  /// Whether the format can express the op. It cannot if the op is invalid in a way that would make
  /// its text parse as a different op.
  static bool fits(Operation op) {
    const OpDescriptor& descriptor = *op.impl()->info->descriptor;
    if (op.has(same_types) && op.num_results() > 0) {
      const Type type = op.result().type();
      for (const Value operand : op.own_operands()) {
        if (operand.type() != type) return false;
      }
      const OpLayout& layout = descriptor.layout;
      if (op.num_results() == 1 && layout.operands.flexible + layout.results.flexible == 0)
        return true;
    }
    const std::span<const SyntaxElement> format = format_elements(descriptor);
    std::size_t group_end = 0;
    for (std::size_t i = 0; i < format.size(); ++i) {
      if (format[i].kind == Kind::group) group_end = format[i].end;
      if (format[i].kind != Kind::type) continue;
      const FieldInfo& field = descriptor.fields[format[i].field];
      const ValueRange values = values_of(op, field);
      if (values.empty() && field.kind == FieldKind::result && i >= group_end) return false;
      for (std::uint64_t rest = format[i].fields; rest != 0; rest &= rest - 1) {
        if (!have_same_types(values, values_of(op, descriptor.fields[std::countr_zero(rest)])))
          return false;
      }
    }
    return true;
  }

  /// Prints the op. `write_dictionary` is given a bit mask of the fields to leave out.
  void print(FunctionRef<void(std::uint64_t)> write_dictionary) {
    const std::span<const SyntaxElement> format = format_elements(descriptor_);
    for (std::size_t i = 0; i < format.size(); ++i) {
      const SyntaxElement& element = format[i];
      switch (element.kind) {
        case Kind::literal: write_literal(element.text); break;
        case Kind::dictionary: write_dictionary(element.fields); break;
        case Kind::field: write_field(descriptor_.fields[element.field]); break;
        case Kind::type:
          if (const ValueRange values = values_in(element.field); !values.empty())
            spaced().types(values);
          break;
        case Kind::functional_type:
          spaced() << op_.context().type(
              FunctionType{values_in(element.field).types(), values_in(element.results).types()});
          break;
        case Kind::group:
          if (is_absent(descriptor_.fields[element.field])) i = element.end - 1;
      }
    }
  }

 private:
  using Kind = SyntaxElement::Kind;

  ValueRange values_in(std::size_t field) const {
    return values_of(op_, descriptor_.fields[field]);
  }

  bool is_absent(const FieldInfo& field) const {
    switch (field.kind) {
      case FieldKind::attribute: return is_default(field, op_.impl()->attributes());
      case FieldKind::region: return op_.region(field.position).empty();
      case FieldKind::successor: return successors_of(op_, field).size == 0;
      default: return values_of(op_, field).empty();
    }
  }

  OpWriter& spaced() {
    if (wants_space_) out_ << ' ';
    wants_space_ = true;
    after_punctuation_ = false;
    return out_;
  }

  // Spacing follows MLIR: `@f(%0, %1) : i32`.
  void write_literal(std::string_view text) {
    const char c = text.size() == 1 ? text[0] : ' ';
    const bool opens = c == '<' || c == '(' || c == '{' || c == '[';
    const bool closes = c == '>' || c == ')' || c == '}' || c == ']' || c == ',';
    if (text.empty() || closes || (opens && !after_punctuation_)) wants_space_ = false;
    if (text.size() == 1) {
      spaced().text << c;
    } else {
      spaced().text << text;
    }
    wants_space_ = !text.empty() && !opens;
    after_punctuation_ = text.empty() || !starts_identifier(text[0]);
  }

  void write_field(const FieldInfo& field) {
    if (field.kind == FieldKind::attribute) {
      field.attribute->print(spaced().text, op_.impl()->attributes() + field.position);
    } else if (field.kind == FieldKind::region) {
      spaced().region(op_.region(field.position));
    } else if (field.kind == FieldKind::successor) {
      const Segment all = successors_of(op_, field);
      for (std::uint32_t i = 0; i < all.size; ++i)
        (i == 0 ? spaced() : out_ << ", ") << Successor::of(op_, all.begin + i);
    } else if (const ValueRange values = values_of(op_, field); !values.empty()) {
      spaced() << values;
    }
  }

  Operation op_;
  const OpDescriptor& descriptor_;
  OpWriter& out_;
  bool wants_space_ = true, after_punctuation_ = false;
};

class FormatParser {
 public:
  FormatParser(const OpDescriptor& descriptor, OpReader& in) : descriptor_(descriptor), in_(in) {}

  /// Parses from the element `next` until the format ends or a region starts, and advances `next`.
  bool parse(std::size_t& next) {
    const std::span<const SyntaxElement> format = format_elements(descriptor_);
    while (next < format.size()) {
      const SyntaxElement& element = format[next++];
      if (element.kind == Kind::group) {
        if (!comes_next(format[next])) next = element.end;
      } else if (element.kind == Kind::field && field_of(element).kind == FieldKind::region) {
        return in_.region(FieldRef(element.field));
      } else if (!read(element)) {
        return false;
      }
    }
    return true;
  }

 private:
  using Kind = SyntaxElement::Kind;

  const FieldInfo& field_of(const SyntaxElement& element) const {
    return descriptor_.fields[element.field];
  }

  bool take_literal(std::string_view text) {
    return starts_identifier(text[0]) ? in_.text.keyword(text) : in_.text.consume(text);
  }

  bool comes_next(const SyntaxElement& element) {
    TextReader& text = in_.text;
    const char* start = text.position();
    if (element.kind == Kind::literal) {
      const bool found = take_literal(element.text);
      text.seek(start);
      return found;
    }
    const FieldInfo& field = field_of(element);
    if (field.kind == FieldKind::operand) return in_.operand_comes_next();
    if (field.kind == FieldKind::successor) return text.peek() == '^';
    if (field.kind == FieldKind::region) return text.peek() == '{';
    if (text.peek() == ':') return false;
    // An attribute is present if its own parser gets past the first token.
    std::vector<std::uint64_t> scratch(field.attribute->size / 8 + 1);
    auto* bytes = reinterpret_cast<std::byte*>(scratch.data());
    const bool found = field.attribute->parse(text, bytes) || text.error_position() != start;
    text.retry_from(start);
    return found;
  }

  bool read(const SyntaxElement& element) {
    switch (element.kind) {
      case Kind::literal:
        return element.text.empty() || take_literal(element.text) ||
               succeeded(in_.text.error("expected '", element.text, "'"));
      case Kind::dictionary: return in_.attributes();
      case Kind::type: return read_types(element);
      case Kind::functional_type: return read_functional_type(element);
      default: return read_field(field_of(element), FieldRef(element.field));
    }
  }

  bool read_field(const FieldInfo& field, FieldRef ref) {
    if (field.kind == FieldKind::attribute) return in_.attribute(ref);
    if (field.kind == FieldKind::operand) {
      if (field.arity == Arity::variadic) return in_.operands(ref);
      return (field.arity == Arity::optional && !in_.operand_comes_next()) || in_.operand(ref);
    }
    if (field.arity == Arity::one) return in_.successor();
    for (bool more = in_.text.peek() == '^'; more; more = in_.text.consume(",")) {
      if (!in_.successor()) return false;
    }
    return true;
  }

  bool read_types(const SyntaxElement& element) {
    const FieldInfo& field = field_of(element);
    const FieldRef ref(element.field);
    if (field.arity == Arity::one) {
      Type type;
      bool read = in_.type(type);
      for (std::uint64_t rest = element.fields; read && rest != 0; rest &= rest - 1)
        read = in_.set_type(FieldRef(std::countr_zero(rest)), type);
      return read;
    }
    if (field.kind == FieldKind::operand && in_.count(ref) == 0) return true;
    std::vector<Type> types;
    return in_.types(types) && in_.set_types(ref, types);
  }

  bool read_functional_type(const SyntaxElement& element) {
    std::vector<Type> inputs, results;
    return in_.functional_type(inputs, results) && in_.set_types(FieldRef(element.field), inputs) &&
           in_.set_types(FieldRef(element.results), results);
  }

  const OpDescriptor& descriptor_;
  OpReader& in_;
};

}  // namespace graft::detail
