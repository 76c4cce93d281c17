// Parses the expressions of a rule in text: C's operators on constants, and function calls.
#pragma once

#include <graft/rewrite/evaluator.hpp>
#include <map>

namespace graft::detail {

/// A function that rules in text may call, and the rule that keeps it alive.
struct KnownFunction {
  RuleFunction function;
  SharedRule owner;
};
using KnownFunctions = std::map<std::string_view, KnownFunction>;

/// A precedence-climbing parser. Its functions return `no_term` once they have recorded an error.
class ExpressionParser {
 public:
  using Kind = RuleTerm::Kind;

  ExpressionParser(TextReader& in, const KnownFunctions& functions)
      : in_(in), functions_(functions) {}

 protected:
  static constexpr int max_depth = 200;
  static constexpr std::size_t max_terms = 1024;

  template <class... Parts>
  TermId error_at(const char* position, const Parts&... parts) {
    (void)in_.error_at(position, parts...);
    return no_term;
  }

  TermId add(RuleTerm term) {
    if (std::ranges::count(term.arguments, no_term) != 0) return no_term;
    if (rule_.terms.size() >= max_terms)
      return error_at(in_.position(), "a rule has at most ", max_terms, " terms");
    return rule_.add(std::move(term));
  }

  /// Calls `read` one level deeper, or records an error at `max_depth`.
  TermId nested(FunctionRef<TermId()> read) {
    if (depth_ == max_depth)
      return error_at(in_.position(), "a rule nests at most ", max_depth, " deep");
    ++depth_;
    const TermId id = read();
    --depth_;
    return id;
  }

  /// Returns the next identifier and the character after it, without consuming them.
  std::pair<std::string_view, char> look_ahead() {
    const char* start = in_.position();
    const std::string_view word = in_.identifier();
    const char next = in_.peek();
    in_.seek(start);
    return {word, next};
  }

  static bool is_keyword(std::string_view word) {
    return word == "rule" || word == "when" || word == "benefit";
  }
  static std::optional<Numeric> named_number(std::string_view word) {
    if (word == "true" || word == "false") return word == "true";
    if (word == "inf") return std::numeric_limits<double>::infinity();
    if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
    return std::nullopt;
  }

  static std::string describe(Sort sort) {
    constexpr std::string_view names[]{"", "a value", "a list of values", "a number", "a type"};
    if (sort.kind != Sort::attribute) return std::string(names[sort.kind]);
    return concat("an attribute (", sort.info->description, ")");
  }

  /// Reads a literal or an expression of the given sort.
  TermId read_as(Sort sort) {
    const char* start = in_.position();
    if (sort.info != nullptr && sort.kind != Sort::number) {
      const auto [word, next] = look_ahead();
      if (!names_constant(word) && (next != '(' || !is_function(word))) return read_literal(sort);
    }
    return checked(read_expression(), sort, start);
  }
  /// Returns `id` if it has that sort, and otherwise records an error at `start`.
  TermId checked(TermId id, Sort sort, const char* start) {
    if (id == no_term || rule_[id].sort == sort) return id;
    if (sort.kind == Sort::attribute && rule_[id].sort.kind == Sort::attribute)
      return error_at(start, "this is an attribute of another type");
    return error_at(start, "expected ", describe(sort), ", but this is ", describe(rule_[id].sort));
  }

  /// Reads an expression whose operators have a precedence of `least` or more.
  TermId read_expression(int least = 1) {
    return nested([&] {
      const char* start = in_.position();
      TermId left = read_unary();
      for (int links = 0; left != no_term; ++links) {
        const std::optional<Builtin> found = next_operator();
        if (!found || info_of(*found).precedence < least) break;
        if (links + depth_ >= max_depth)
          return error_at(in_.position(), "a rule nests at most ", max_depth, " deep");
        in_.consume(info_of(*found).name);
        left = read_operands(*found, left, start);
      }
      return left;
    });
  }

  static Sort type_sort() { return Sort(attribute_info<Type>); }

  TextReader& in_;
  RuleDescriptor rule_;
  std::map<std::string_view, TermId> binders_;

 private:
  static std::optional<Builtin> find_builtin(std::string_view name, bool is_operator) {
    for (std::size_t i = 0; i < builtins.size(); ++i) {
      if (builtins[i].name == name && (builtins[i].precedence != 0) == is_operator)
        return static_cast<Builtin>(i);
    }
    return std::nullopt;
  }
  bool is_function(std::string_view name) const {
    return find_builtin(name, false) || functions_.contains(name);
  }

  /// Returns the longest binary or ternary operator that comes next, without consuming it.
  std::optional<Builtin> next_operator() {
    in_.peek();
    std::optional<Builtin> longest;
    for (std::size_t i = 0; i < builtins.size(); ++i) {
      const BuiltinInfo& info = builtins[i];
      if (info.precedence != 0 && info.arity > 1 && in_.rest().starts_with(info.name) &&
          (!longest || info.name.size() > info_of(*longest).name.size())) {
        longest = static_cast<Builtin>(i);
      }
    }
    return longest;
  }

  TermId read_number_from(int least) {
    const char* start = in_.position();
    return checked(read_expression(least), Sort::number, start);
  }

  /// Reads the operands that follow an operator, whose first operand is `left`.
  TermId read_operands(Builtin builtin, TermId left, const char* start) {
    RuleTerm call{
        .kind = Kind::call, .sort = Sort::number, .arguments = {left}, .builtin = builtin};
    const Sort sort = rule_[left].sort;
    if (is_any_of(builtin, Builtin::eq, Builtin::ne) &&
        is_any_of(sort.kind, Sort::type, Sort::attribute)) {
      const auto [word, next] = look_ahead();
      const char* second = in_.position();
      const bool is_computed = names_constant(word) || (next == '(' && is_function(word));
      call.arguments.push_back(is_computed ? checked(read_unary(), sort, second)
                                           : read_literal(sort));
      return add(std::move(call));
    }
    if (sort == Sort::value) {
      return error_at(start, "operators work on constants, but this is a value; a name such as c ",
                      "or c1 matches a constant");
    }
    if (checked(left, Sort::number, start) == no_term) return no_term;
    const bool is_conditional = builtin == Builtin::conditional;
    call.arguments.push_back(
        read_number_from(is_conditional ? 1 : info_of(builtin).precedence + 1));
    if (is_conditional && call.arguments.back() != no_term)
      call.arguments.push_back(in_.expect(":") ? read_number_from(1) : no_term);
    return add(std::move(call));
  }

  TermId read_unary() {
    for (const Builtin builtin : {Builtin::negate, Builtin::bit_not, Builtin::logical_not}) {
      const char* sign = in_.position();
      if (!in_.consume(info_of(builtin).name)) continue;
      const TermId operand = read_number_from(info_of(builtin).precedence);
      if (operand == no_term || builtin != Builtin::negate || rule_[operand].kind != Kind::number)
        return add(
            {.kind = Kind::call, .sort = Sort::number, .arguments = {operand}, .builtin = builtin});
      Numeric& number = rule_.terms[operand].number;
      const bool is_large = number.format() == NumberFormat::unsigned_integer(64);
      if (is_large && number.bits() << 1 != 0) return error_at(sign, "the number is out of range");
      number = is_large ? Numeric(std::numeric_limits<std::int64_t>::min()) : -number;
      return operand;
    }
    if (in_.consume("(")) {
      const TermId inner = read_expression();
      return inner != no_term && in_.expect(")") ? inner : no_term;
    }
    if (is_digit(in_.peek())) return read_number();
    const char* start = in_.position();
    const std::string_view word = in_.identifier();
    if (word.empty() || is_keyword(word))
      return error_at(start, "expected an op, a name or a number");
    if (const std::optional<Numeric> number = named_number(word))
      return add({.kind = Kind::number, .sort = Sort::number, .number = *number});
    if (in_.consume("(")) return read_call(word, start);
    const auto found = binders_.find(word);
    if (word == "_") return error_at(start, "'_' binds nothing, so it stands only in a pattern");
    if (found == binders_.end()) return error_at(start, "the pattern does not bind '", word, "'");
    return add({.kind = Kind::variable,
                .sort = rule_[found->second].sort,
                .text = std::string(word),
                .binder = found->second});
  }

  TermId read_number() {
    const char* start = in_.position();
    const std::string_view text = in_.rest();
    const char* const last = text.data() + text.size();
    const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
    std::uint64_t bits = 0;
    double real = 0;
    const auto integer = std::from_chars(start + (is_hex ? 2 : 0), last, bits, is_hex ? 16 : 10);
    const auto decimal = is_hex ? integer : std::from_chars(start, last, real);
    const bool is_float = decimal.ptr > integer.ptr;
    const auto [end, problem] = is_float ? decimal : integer;
    if (problem == std::errc::result_out_of_range)
      return error_at(start, "the number is out of range");
    if (problem != std::errc{} || (end != last && continues_identifier(*end)))
      return error_at(start, "expected a number");
    if (!is_float && !is_hex && *start == '0' && end != start + 1)
      return error_at(start, "write the number without a leading 0, which in C means octal");
    in_.seek(end);
    return add({.kind = Kind::number,
                .sort = Sort::number,
                .number = is_float ? Numeric(real) : Numeric(bits)});
  }

  TermId read_literal(Sort sort) {
    if (sort == Sort::type) sort = type_sort();
    const char* start = in_.position();
    std::vector<std::uint64_t> words(sort.info->size / 8 + 1);
    auto* bytes = reinterpret_cast<std::byte*>(words.data());
    if (!sort.info->parse(in_, bytes)) return error_at(start, "expected ", describe(sort));
    TextWriter text;
    sort.info->print(text, bytes);
    return add({.kind = Kind::attribute,
                .sort = sort,
                .text = text.take(),
                .enum_bits = is_enum(*sort.info) ? words[0] : 0});
  }

  TermId read_call(std::string_view name, const char* start) {
    RuleTerm call{.kind = Kind::call, .sort = Sort::number, .builtin = find_builtin(name, false)};
    if (call.builtin == Builtin::type) call.sort = type_sort();
    if (const auto found = functions_.find(name); !call.builtin && found != functions_.end()) {
      call.function = found->second.function;
      call.sort = call.function->result;
      rule_.owners.push_back(found->second.owner);
    } else if (!call.builtin) {
      if (name.find('.') != name.npos)
        return error_at(start, "an op cannot stand in a computation");
      return error_at(start, "unknown function '", name, "'; an op is named with its dialect");
    }
    const std::size_t arity =
        call.builtin ? info_of(*call.builtin).arity : call.function->parameters.size();
    const auto wrong_count = [&](const char* at) {
      return error_at(at, '\'', name, "' takes ", arity, arity == 1 ? " argument" : " arguments");
    };
    const bool is_read = in_.list(")", [&] {
      const std::size_t i = call.arguments.size();
      if (i == arity) {
        call.arguments.push_back(wrong_count(in_.position()));
      } else {
        call.arguments.push_back(call.function ? read_as(call.function->parameters[i])
                                               : read_argument(info_of(*call.builtin).takes));
      }
      return call.arguments.back() != no_term;
    });
    if (!is_read) return no_term;
    return call.arguments.size() == arity ? add(std::move(call)) : wrong_count(start);
  }

  TermId read_argument(BuiltinInfo::Takes takes) {
    const char* start = in_.position();
    const TermId id = read_expression();
    const bool is_value =
        takes == BuiltinInfo::value ||
        (takes == BuiltinInfo::format && id != no_term && rule_[id].sort != Sort::number);
    return checked(id, is_value ? Sort::value : Sort::number, start);
  }

  const KnownFunctions& functions_;
  int depth_ = 0;
};

}  // namespace graft::detail
