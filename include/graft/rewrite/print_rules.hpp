// Writes rules as the text that `parse_rules` reads.
#pragma once

#include <graft/rewrite/derive.hpp>

namespace graft {
namespace detail {

constexpr bool continues_rule_name(char c) { return continues_identifier(c) || c == '-'; }

/// Returns a rule's name as text: quoted, unless it is made of letters, digits and `-_.$`.
inline std::string spell_rule_name(std::string_view name) {
  const bool is_bare = !name.empty() && std::ranges::all_of(name, continues_rule_name);
  return is_bare ? std::string(name) : TextWriter().quoted(name).take();
}

/// Returns the text of a number, which must not be symbolic.
[[gnu::noinline]] inline std::string spell_number(const Numeric& number) {
  const NumberFormat format = number.format();
  if (format.is_truth()) return number.is_true() ? "true" : "false";
  if (!format.is_float())
    return format.is_signed() ? concat(number.to_integer()) : concat(number.bits());
  const double value = number.to_double();
  if (!std::isfinite(value)) return std::isnan(value) ? "nan" : (value < 0 ? "-inf" : "inf");
  TextWriter out;
  if (format.width == 64) {
    out.attribute(value);
  } else {
    out.attribute(static_cast<float>(value));
  }
  return out.take();
}

class RulePrinter {
 public:
  using Kind = RuleTerm::Kind;

  RulePrinter(const RuleDescriptor& rule, TextWriter& out) : rule_(rule), out_(out) {}

  [[gnu::noinline]] void print() {
    out_ << "rule " << spell_rule_name(rule_.name) << ": ";
    print(rule_.pattern);
    out_ << " => ";
    print(rule_.replacement);
    if (rule_.condition != no_term) {
      out_ << " when ";
      print(rule_.condition);
    }
    if (rule_.benefit != 1) out_ << " benefit " << rule_.benefit;
    out_ << '\n';
  }

 private:
  /// Prints a term, in brackets if it is an operator whose precedence is below `least`.
  void print(TermId id, int least = 0) {
    const RuleTerm& term = rule_[id];
    switch (term.kind) {
      case Kind::op: print_op(term); break;
      case Kind::list: print_list('[', term, ']'); break;
      case Kind::wildcard: out_ << '_'; break;
      case Kind::named:
        print(term.arguments[0]);
        out_ << " @ ";
        print(term.arguments[1]);
        break;
      case Kind::constant: print(term.arguments[0]); break;
      case Kind::number: out_ << spell_number(term.number); break;
      case Kind::call: print_call(term, least); break;
      default: out_ << term.text;
    }
    if (term.type == no_term) return;
    out_ << ": ";
    print(term.type);
  }

  void print_list(char open, const RuleTerm& term, char close) {
    out_ << open;
    std::string_view separator;
    for (const TermId id : term.arguments) {
      out_ << std::exchange(separator, ", ");
      print(id);
    }
    out_ << close;
  }

  void print_op(const RuleTerm& term) {
    out_ << term.op->spec.name << '(';
    std::string_view separator;
    // The leading enums come first, then the operands, then the other attributes by name.
    for (int group = 0; group < 3; ++group) {
      for (const TermId id : term.arguments) {
        const FieldInfo& field = term.op->fields[rule_[id].field];
        const int own =
            is_leading_enum(*term.op, rule_[id].field) ? 0 : (field.attribute == nullptr ? 1 : 2);
        if (own != group || (own == 2 && rule_[id].kind == Kind::wildcard)) continue;
        out_ << std::exchange(separator, ", ");
        if (own == 2) out_ << field.name << " = ";
        print(id);
      }
    }
    out_ << ')';
    if (term.result != 0) out_ << '#' << term.result;
  }

  void print_call(const RuleTerm& term, int least) {
    BuiltinInfo info{"<function>", 0, 0};
    if (term.builtin) {
      info = info_of(divides_float_literal(term) ? Builtin::div : *term.builtin);
    } else if (!term.function->name.empty()) {
      info.name = term.function->name;
    }
    if (info.precedence == 0) {
      out_ << info.name;
      return print_list('(', term, ')');
    }
    // Few remember how `&`, `^` and `|` rank in C, so an operator inside one gets brackets.
    const bool is_bitwise = info.takes == BuiltinInfo::integers && info.arity == 2;
    const int tightest = info_of(Builtin::negate).precedence;
    if (info.precedence < least) out_ << '(';
    if (info.arity == 1) out_ << info.name;
    print(term.arguments[0], is_bitwise ? tightest : info.precedence + (info.arity == 3 ? 1 : 0));
    for (std::size_t i = 1; i < info.arity; ++i) {
      out_ << ' ' << (i == 1 ? info.name : ":") << ' ';
      print(term.arguments[i], is_bitwise ? tightest : info.precedence + (i == 2 ? 0 : 1));
    }
    if (info.precedence < least) out_ << ')';
  }
  bool divides_float_literal(const RuleTerm& term) const {
    return term.builtin == Builtin::floor_div &&
           std::ranges::any_of(term.arguments, [&](TermId id) {
             return rule_[id].kind == Kind::number && rule_[id].number.format().is_float();
           });
  }

  const RuleDescriptor& rule_;
  TextWriter& out_;
};

/// Returns the name of the dialect of the op that the rule replaces.
inline std::string_view dialect_of(const RuleDescriptor& rule) {
  const std::string_view name = rule[rule.pattern].op->spec.name;
  return name.substr(0, name.find('.'));
}

}  // namespace detail

/// Returns the rules of the set as text, one to a line. Patterns in C++ are left out, and a
/// function that is not a `named_function` is written `<function>`. With `dialect`, prints only the
/// rules that replace its ops.
[[gnu::noinline]] inline std::string print_rules(const PatternSet& patterns,
                                                 std::string_view dialect = {}) {
  TextWriter out;
  for (const detail::SharedRule& rule : detail::rules_of(patterns)) {
    if (dialect.empty() || detail::dialect_of(*rule) == dialect)
      detail::RulePrinter(*rule, out).print();
  }
  return out.take();
}

}  // namespace graft
