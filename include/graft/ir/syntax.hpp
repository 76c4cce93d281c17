// An op's own syntax as a format string, which is checked against its fields at compile time:
//
//   static constexpr Syntax syntax{"$lhs `,` $rhs ($flags)? attr-dict `:` type($result)"};
//
//   $field                    an operand, an attribute, a successor with its operands, or a region
//   `text`                    punctuation or a keyword; `` stops a space
//   type($a, $b)              the one type of these operands and results, or a variadic one's types
//   functional-type($a, $b)   (the types of a) -> the types of b
//   attr-dict                 the attributes that stand nowhere else; at the end if it is left out
//   ( ... )?                  left out if its first field is empty or has its default
#pragma once

#include <array>
#include <graft/ir/checks.hpp>
#include <graft/ir/op.hpp>
#include <span>
#include <string_view>

namespace graft {

/// The format string of an op's own syntax. The head of ir/syntax.hpp lists its elements.
struct Syntax {
  std::string_view text;
};

namespace detail {

struct SyntaxElement {
  enum class Kind : std::uint8_t { literal, field, type, functional_type, dictionary, group };
  Kind kind = Kind::literal;
  /// The index of the field that it refers to. For a group, this field decides whether the group is
  /// written.
  std::uint8_t field = 0;
  std::uint8_t results = 0;  ///< The second field of a functional type.
  std::uint8_t end = 0;      ///< The index of the element after a group.
  /// A bit for each field that has this type, or that a dictionary leaves out.
  std::uint64_t fields = 0;
  std::string_view text = {};
};

template <std::size_t N>
struct Format {
  std::array<SyntaxElement, N> elements{};
  std::size_t size = 0;
  FormatMistake mistake = FormatMistake::none;
};

/// Parses a format string into `SyntaxElement`s at compile time, and records the first mistake.
class FormatCompiler {
 public:
  constexpr FormatCompiler(std::string_view text, std::span<const FieldInfo> fields,
                           std::span<SyntaxElement> out)
      : text_(text), fields_(fields), out_(out) {}

  constexpr FormatMistake compile(Traits traits, bool infers) {
    while (mistake_ == none && !at_end()) read_element();
    if (group_ != nullptr) note(malformed);
    if (dictionary_ == nullptr) dictionary_ = &add({Kind::dictionary});
    dictionary_->fields = written_;
    check_fields(traits, infers);
    return mistake_;
  }
  constexpr std::size_t size() const { return size_; }

 private:
  using enum FormatMistake;
  using Kind = SyntaxElement::Kind;

  static constexpr std::uint64_t bit(std::size_t field) { return std::uint64_t{1} << field; }

  constexpr void note(FormatMistake mistake) {
    if (mistake_ == none) mistake_ = mistake;
  }
  constexpr bool at_end() {
    while (text_.starts_with(' ')) text_.remove_prefix(1);
    return text_.empty();
  }
  constexpr bool take(std::string_view token) {
    if (at_end() || !text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }
  constexpr void need(std::string_view token) {
    if (!take(token)) note(malformed);
  }
  constexpr SyntaxElement& add(SyntaxElement element) { return out_[size_++] = element; }

  constexpr std::uint8_t read_field() {
    need("$");
    std::size_t length = 0;
    while (length < text_.size() && continues_identifier(text_[length])) ++length;
    const std::string_view name = text_.substr(0, length);
    text_.remove_prefix(length);
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (fields_[i].name == name) return static_cast<std::uint8_t>(i);
    }
    note(unknown_field);
    return 0;
  }
  constexpr std::uint8_t read_typed_field() {
    const std::uint8_t field = read_field();
    if (mistake_ != none) return field;
    if (!holds_values(fields_[field].kind)) note(wrong_kind);
    if ((typed_ & bit(field)) != 0) note(field_not_once);
    if (fields_[field].kind == FieldKind::operand && (written_ & bit(field)) == 0) note(wrong_kind);
    typed_ |= bit(field);
    return field;
  }

  constexpr void read_element() {
    if (take("`")) {
      const std::size_t length = text_.find('`');
      if (length == text_.npos) return note(malformed);
      add({.text = text_.substr(0, length)});
      text_.remove_prefix(length + 1);
    } else if (take("attr-dict")) {
      if (dictionary_ != nullptr || group_ != nullptr) note(malformed);
      dictionary_ = &add({Kind::dictionary});
    } else if (take("type(")) {
      read_type();
    } else if (take("functional-type(")) {
      SyntaxElement& element = add({Kind::functional_type, read_typed_field()});
      need(",");
      element.results = read_typed_field();
      need(")");
    } else if (group_ == nullptr && take("(")) {
      group_ = &add({Kind::group});
    } else if (group_ != nullptr && take(")?")) {
      end_group();
    } else {
      const std::uint8_t field = read_field();
      if (mistake_ != none) return;
      if (fields_[field].kind == FieldKind::result) note(wrong_kind);
      if ((written_ & bit(field)) != 0) note(field_not_once);
      written_ |= bit(field);
      add({Kind::field, field});
      take("^");
    }
  }

  constexpr void read_type() {
    SyntaxElement& element = add({Kind::type, read_typed_field()});
    element.fields = bit(element.field);
    while (mistake_ == none && take(",")) {
      const std::uint8_t other = read_typed_field();
      if (fields_[other].arity != Arity::one || fields_[element.field].arity != Arity::one)
        note(wrong_kind);
      element.fields |= bit(other);
    }
    need(")");
  }

  constexpr bool may_be_absent(const FieldInfo& field) const {
    if (field.kind == FieldKind::attribute) return field.attribute->has_default;
    return field.arity != Arity::one || field.kind == FieldKind::region;
  }

  // Checks an optional group. The parser detects it by its first element, and the printer by its
  // only field.
  constexpr void end_group() {
    const std::span inside = out_.first(size_).subspan(group_ + 1 - out_.data());
    bool has_field = false;
    for (const SyntaxElement& element : inside) {
      if (element.kind == Kind::literal) continue;
      if (!has_field) group_->field = element.field;
      has_field = true;
      if (element.field != group_->field || !may_be_absent(fields_[element.field]))
        note(group_not_optional);
    }
    if (!has_field || (inside[0].kind != Kind::literal && inside[0].kind != Kind::field) ||
        (inside[0].kind == Kind::literal && inside[0].text.empty())) {
      note(group_not_optional);
    }
    group_->end = static_cast<std::uint8_t>(size_);
    group_ = nullptr;
  }

  constexpr void check_fields(Traits traits, bool infers) {
    const bool all_typed = has_any(traits, same_types) && typed_ != 0;
    bool operands_typed = true, results_typed = true;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const FieldInfo& field = fields_[i];
      const bool is_implied =
          all_typed || (field.constraint != nullptr && field.constraint->names_one_type);
      const bool is_typed = (typed_ & bit(i)) != 0;
      if (field.kind == FieldKind::operand) operands_typed &= is_typed || is_implied;
      if (field.kind == FieldKind::result) {
        if (!is_typed && field.arity != Arity::one) note(untyped_result);
        results_typed &= is_typed || is_implied;
      } else if (field.kind != FieldKind::attribute && (written_ & bit(i)) == 0) {
        note(field_not_once);
      }
      if (field.kind == FieldKind::successor && !has_any(traits, branch_like)) note(bare_successor);
    }
    if (!results_typed && !(infers && operands_typed)) note(untyped_result);
  }

  std::string_view text_;
  std::span<const FieldInfo> fields_;
  std::span<SyntaxElement> out_;
  std::size_t size_ = 0;
  std::uint64_t written_ = 0, typed_ = 0;
  SyntaxElement *group_ = nullptr, *dictionary_ = nullptr;
  FormatMistake mistake_ = none;
};

/// Returns an upper bound on the number of elements in the format.
constexpr std::size_t max_elements(std::string_view format) {
  std::size_t count = 2;
  for (const char c : format) count += c == '$' || c == '`' || c == '(' ? 1 : 0;
  return count;
}

template <class T>
inline constexpr auto format_of = [] {
  Format<max_elements(T::syntax.text)> format;
  FormatCompiler compiler(T::syntax.text, placed<T>.fields, format.elements);
  format.mistake = compiler.compile(T::spec.traits, Infers<T>);
  format.size = compiler.size();
  return format;
}();

}  // namespace detail
}  // namespace graft
