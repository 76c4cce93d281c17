// Reads rules from text. docs/rules.md has the syntax.
//
//   rule sub-twice: arith.subi(arith.subi(x, c1), c2) => arith.subi(x, c1 + c2)
//   rule mul-one:   arith.muli(x, c) => x when c == 1
#pragma once

#include <graft/rewrite/interpreter.hpp>
#include <graft/rewrite/parse_expression.hpp>
#include <graft/rewrite/print_rules.hpp>
#include <graft/text/source.hpp>
#include <set>

namespace graft {

/// The options of `parse_rules`.
struct RuleParseOptions {
  /// The file's name, for locations.
  std::string_view name = "<rules>";
  /// The text may call the `named_function`s that these rules call.
  PatternSet functions_from{};
};

namespace detail {

/// Reads one rule.
class RuleParser : ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  [[gnu::noinline]] SharedRule read(FunctionRef<bool(std::string_view)> is_taken) {
    if (!read_name(is_taken) || !in_.expect(":") || !read_pattern() || !in_.expect("=>") ||
        !read_replacement() || !read_suffixes()) {
      return nullptr;
    }
    rule_.complete();
    return std::make_shared<RuleDescriptor>(std::move(rule_));
  }

 private:
  static constexpr std::string_view cannot_compute =
      "a pattern cannot compute; bind a name, and test it after 'when'";

  bool refuse(const char* position, const auto&... parts) {
    return succeeded(in_.error_at(position, parts...));
  }

  bool read_name(FunctionRef<bool(std::string_view)> is_taken) {
    if (!in_.keyword("rule")) return refuse(in_.position(), "expected 'rule'");
    const char* start = in_.position();
    if (in_.peek() == '"') {
      rule_.name = in_.quoted().value_or("");
    } else {
      rule_.name.assign(in_.rest().begin(),
                        std::ranges::find_if_not(in_.rest(), continues_rule_name));
      in_.seek(start + rule_.name.size());
    }
    if (rule_.name.empty()) return refuse(start, "expected the rule's name");
    return !is_taken(rule_.name) ||
           refuse(start, "there is already a rule named ", spell_rule_name(rule_.name));
  }

  bool read_pattern() {
    const char* start = in_.position();
    if (look_ahead().second != '(') return refuse(start, "a rule's pattern must be an op");
    rule_.pattern = read_type_of(read_op(nullptr));
    if (rule_.pattern == no_term) return false;
    const RuleTerm& root = rule_[rule_.pattern];
    if (root.result != 0) return refuse(start, "a rule replaces all the results of its op");
    if (root.type != no_term && !has_one_result(*root.op))
      return refuse(start, "only an op of one result can be given a type");
    rebind();
    is_in_pattern_ = false;
    return true;
  }

  bool read_replacement() {
    const char* start = in_.position();
    const OpDescriptor& root = *rule_[rule_.pattern].op;
    const auto found = binders_.find(look_ahead().first);
    const bool is_list =
        in_.peek() == '[' || (found != binders_.end() && rule_[found->second].sort == Sort::values);
    is_whole_op_ = true;
    rule_.replacement = is_list ? read_values(&root) : read_value(&root);
    if (rule_.replacement == no_term) return false;

    const RuleTerm& made = rule_[rule_.replacement];
    const bool ends_block = made.kind == Kind::op && has_any(made.op->spec.traits, terminator);
    if (ends_block != has_any(root.spec.traits, terminator))
      return refuse(start, "a terminator replaces a terminator, and nothing else does");
    const FieldCount wanted = root.layout.results;
    FieldCount given{made.kind == Kind::list ? static_cast<std::uint32_t>(made.arguments.size())
                                             : 1};
    if (made.kind == Kind::op && made.result == 0) given = made.op->layout.results;
    const bool takes_first = made.kind == Kind::op && wanted.fields == 1 && given.fields > 1;
    const bool is_open =
        wanted.flexible + given.flexible != 0 || (is_list && made.kind != Kind::list);
    return is_open || takes_first || given.fields == wanted.fields ||
           refuse(start, '\'', root.spec.name, "' has ", wanted.fields, " results, but this gives ",
                  given.fields);
  }

  bool read_suffixes() {
    if (in_.keyword("when")) {
      rule_.condition = read_as(Sort::number);
      if (rule_.condition == no_term) return false;
    }
    if (in_.keyword("benefit")) {
      const FailureOr<int> benefit = in_.integer<int>();
      if (!benefit) return false;
      rule_.benefit = *benefit;
    }
    return in_.at_end() || look_ahead().first == "rule" ||
           refuse(in_.position(), rule_.condition == no_term ? "expected 'when', or " : "expected ",
                  "the next 'rule'");
  }

  static bool has_one_result(const OpDescriptor& op) {
    return op.layout.results.fields == 1 && op.layout.results.flexible == 0;
  }

  // In the functions below, `holder` is the nearest enclosing op that declares a constant op.

  TermId read_value(const OpDescriptor* holder) {
    return nested([&] {
      const char* start = in_.position();
      const bool is_whole = std::exchange(is_whole_op_, false);
      const auto [word, next] = look_ahead();
      if (word.find('.') != word.npos) {
        const TermId id = read_op(holder);
        if (id != no_term && !is_whole && rule_[id].op->layout.results.fields == 0)
          return error_at(start, '\'', word, "' has no result");
        return read_type_of(id);
      }
      if (is_in_pattern_ && next == '@' && !word.empty()) {
        if (names_constant(word))
          return error_at(start, '\'', word, "' would match a constant; use another name");
        const TermId name = bind(Sort::value);
        return add({Kind::named,
                    Sort::value,
                    {name, name != no_term && in_.expect("@") ? read_value(holder) : no_term}});
      }
      if (!is_in_pattern_) return read_computed_value(holder);
      const bool is_name = !word.empty() && next != '(' && !named_number(word);
      if (is_name && !names_constant(word)) return read_type_of(bind(Sort::value));
      const ConstantAccess* constants = constants_of(holder, start);
      if (constants == nullptr) return no_term;
      return read_type_of(add({.kind = Kind::constant,
                               .sort = Sort::value,
                               .arguments = {read_matched(constants->sort)},
                               .constants = constants}));
    });
  }

  TermId read_computed_value(const OpDescriptor* holder) {
    const char* start = in_.position();
    const bool has_other_constants = holder != nullptr && holder->constants != nullptr &&
                                     holder->constants().sort.kind > Sort::number;
    const TermId id = has_other_constants && !binders_.contains(look_ahead().first)
                          ? read_as(holder->constants().sort)
                          : read_expression();
    if (id == no_term || rule_[id].sort == Sort::value) return id;
    if (rule_[id].sort == Sort::values) return checked(id, Sort::value, start);
    const ConstantAccess* constants = constants_of(holder, start);
    if (constants == nullptr) return no_term;
    return read_type_of(add({.kind = Kind::constant,
                             .sort = Sort::value,
                             .arguments = {checked(id, constants->sort, start)},
                             .constants = constants}));
  }

  const ConstantAccess* constants_of(const OpDescriptor* holder, const char* position) {
    if (holder != nullptr && holder->constants != nullptr &&
        holder->constants().sort != Sort::other)
      return &holder->constants();
    refuse(position, "no op around this constant has `using Constant = ...;`");
    return nullptr;
  }

  TermId read_values(const OpDescriptor* holder) {
    is_whole_op_ = false;
    if (!in_.consume("[")) {
      const auto [word, next] = look_ahead();
      if (word.empty() || names_constant(word) || word.find('.') != word.npos)
        return error_at(in_.position(),
                        "expected a list of values, such as [x, y], or a name for it");
      return is_in_pattern_ ? bind(Sort::values) : read_as(Sort::values);
    }
    RuleTerm list{Kind::list, Sort::values};
    const auto read_element = [&] {
      return list.arguments.emplace_back(read_value(holder)) != no_term;
    };
    return in_.list("]", read_element) ? add(std::move(list)) : no_term;
  }

  /// Reads a variable of the pattern, or `_`. The first occurrence of a name binds it.
  TermId bind(Sort sort) {
    const char* start = in_.position();
    const std::string_view word = in_.identifier();
    if (word == "_") return add({Kind::wildcard, sort});
    if (is_keyword(word) || named_number(word))
      return error_at(start, '\'', word, "' cannot be a name");
    const TermId binder = binders_.try_emplace(word, rule_.terms.size()).first->second;
    if (binder != rule_.terms.size() && rule_[binder].sort != sort) {
      return error_at(
          start, '\'', word, "' stands for ", describe(sort), " here, but for ",
          sort.kind == rule_[binder].sort.kind ? "another kind" : describe(rule_[binder].sort),
          " before");
    }
    if (!is_any_of(in_.peek(), ',', ')', ']', ':', '@', '\0', '='))
      return error_at(in_.position(), next_is_operator() ? cannot_compute : "expected ',' or ')'");
    return add({.kind = Kind::variable, .sort = sort, .text = std::string(word), .binder = binder});
  }
  bool next_is_operator() {
    return std::string_view("+-*/%&|^<>!?").find(in_.peek()) != std::string_view::npos;
  }

  /// Reads the pattern for an attribute or a constant's value: a variable, a literal, or an
  /// expression of literals, which is folded.
  TermId read_matched(Sort sort) {
    const char* start = in_.position();
    const auto [word, next] = look_ahead();
    if (word == "_" || names_constant(word)) return bind(sort);
    const std::size_t first = rule_.terms.size();
    const TermId id = read_as(sort);
    if (id == no_term || rule_[id].kind == Kind::number || rule_[id].kind == Kind::attribute)
      return id;
    if (std::any_of(rule_.terms.begin() + first, rule_.terms.end(), [](const RuleTerm& term) {
          return term.kind == Kind::variable || term.function;
        })) {
      return error_at(start, cannot_compute);
    }
    RuleEvaluator evaluator(rule_, in_.context());
    const Datum value = evaluator.compute(id);
    if (value.index() != Sort::number || evaluator.undefined.is_true())
      return error_at(start, "this cannot be computed");
    const Numeric number = std::get<Numeric>(value);
    rule_.terms.resize(first, {Kind::wildcard});
    const Numeric integer =
        number.format().is_signed() ? Numeric(number.to_integer()) : Numeric(number.bits());
    return add({.kind = Kind::number,
                .sort = Sort::number,
                .number = number.format().is_float() ? Numeric(number.to_double()) : integer});
  }

  /// Reads an optional `: type` after the term `id`.
  TermId read_type_of(TermId id) {
    if (id == no_term || !in_.consume(":")) return id;
    const TermId type = read_as(type_sort());
    rule_.terms[id].type = type;
    return type != no_term ? id : no_term;
  }

  TermId read_op(const OpDescriptor* holder) {
    const char* start = in_.position();
    const std::string_view name = in_.identifier();
    const OpInfo* info = in_.context().impl().find_op(name);
    if (info == nullptr || info->descriptor == nullptr)
      return error_at(start, "unknown op '", name, "'");
    const OpDescriptor& op = *info->descriptor;
    if (!is_in_pattern_ && !is_flat(op))
      return error_at(start, "a rule cannot build '", name, "', which has regions or successors");
    if (op.constants != nullptr) holder = &op;

    std::vector<TermId> fields(op.fields.size(), no_term);
    if (!in_.expect("(") || !in_.list(")", [&] { return read_argument(op, holder, fields); }))
      return no_term;
    RuleTerm term{.kind = Kind::op, .sort = Sort::value, .op = &op, .op_id = info->id};
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const FieldInfo& field = op.fields[i];
      if (fields[i] != no_term) {
        rule_.terms[fields[i]].field = static_cast<std::uint8_t>(i);
        term.arguments.push_back(fields[i]);
      } else if (field.kind == FieldKind::operand || is_leading_enum(op, i)) {
        return error_at(start, "too few arguments: ", usage(op));
      } else if (!is_in_pattern_ && field.attribute != nullptr && !field.attribute->has_default) {
        return error_at(start, "a new '", name, "' needs its attribute '", field.name, "'");
      }
    }
    if (in_.rest().starts_with('#') && in_.consume("#")) {
      const char* number = in_.position();
      const FailureOr<std::uint32_t> result = in_.integer<std::uint32_t>();
      if (!result || (*result >= op.layout.results.fields && op.layout.results.flexible == 0))
        return error_at(number, '\'', name, "' has no such result");
      term.result = *result;
    }
    return add(std::move(term));
  }

  /// Moves each variable's binder to the occurrence that matching meets first. Matching follows the
  /// order of the fields, which may differ from the text's.
  void rebind() {
    std::map<TermId, TermId> first;
    rule_.walk(rule_.pattern, [&](TermId id) {
      if (rule_[id].kind == Kind::variable) first.try_emplace(rule_[id].binder, id);
    });
    for (RuleTerm& term : rule_.terms) {
      if (term.kind == Kind::variable) term.binder = first.at(term.binder);
    }
    for (auto& [name, binder] : binders_) binder = first.at(binder);
  }

  static std::string usage(const OpDescriptor& op) {
    std::vector<std::string> placed, named;
    for (std::size_t i = 0; i < op.fields.size(); ++i) {
      const FieldInfo& field = op.fields[i];
      if (is_leading_enum(op, i)) {
        placed.emplace_back(field.name);
      } else if (field.kind == FieldKind::operand) {
        placed.push_back(field.arity == Arity::one ? std::string(field.name)
                                                   : concat('[', field.name, ']'));
      } else if (field.attribute != nullptr && !field.attribute->has_default) {
        named.push_back(concat(field.name, " = ..."));
      }
    }
    placed.insert(placed.end(), named.begin(), named.end());
    return concat("write ", op.spec.name, '(', TextWriter().list(placed).view(), ')');
  }

  /// Whether the next word is a value of that enum.
  bool names_enumerator(const AttributeInfo& attribute) {
    const auto [word, next] = look_ahead();
    std::uint64_t bits = 0;
    TextReader trial(in_.context(), word);
    return is_enum(attribute) && is_any_of(next, ',', ')') && !word.empty() &&
           !binders_.contains(word) && attribute.parse(trial, reinterpret_cast<std::byte*>(&bits));
  }

  /// Returns the index of the field that the next argument is for. Consumes a leading `name =`.
  std::optional<std::size_t> next_field(const OpDescriptor& op, const std::vector<TermId>& fields) {
    const char* start = in_.position();
    const std::string_view word = in_.identifier();
    if (!word.empty() && in_.peek() == '=' && !in_.rest().starts_with("==") && in_.consume("=")) {
      const auto found = std::ranges::find(op.fields, word, &FieldInfo::name);
      const auto index = static_cast<std::size_t>(found - op.fields.begin());
      if (found == op.fields.end() || found->attribute == nullptr) {
        refuse(start, '\'', op.spec.name, "' has no attribute '", word, "'");
      } else if (fields[index] != no_term) {
        refuse(start, "the attribute '", word, "' is given twice");
      } else if (sort_of(*found) == Sort::other) {
        refuse(start, "a rule cannot use the bytes of '", word, "'");
      } else {
        return index;
      }
      return std::nullopt;
    }
    in_.seek(start);
    bool has_operand = false;
    for (std::size_t i = 0; i < fields.size(); ++i)
      has_operand |= fields[i] != no_term && op.fields[i].kind == FieldKind::operand;
    for (std::size_t i = 0; i < fields.size() && !has_operand; ++i) {
      if (fields[i] == no_term && op.fields[i].attribute != nullptr &&
          (is_leading_enum(op, i) || names_enumerator(*op.fields[i].attribute)))
        return i;
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i] == no_term && op.fields[i].kind == FieldKind::operand) return i;
    }
    refuse(start, "too many arguments: ", usage(op));
    return std::nullopt;
  }

  bool read_argument(const OpDescriptor& op, const OpDescriptor* holder,
                     std::vector<TermId>& fields) {
    const std::optional<std::size_t> index = next_field(op, fields);
    if (!index) return false;
    const Sort sort = sort_of(op.fields[*index]);
    if (sort == Sort::value) {
      fields[*index] = read_value(holder);
    } else if (sort == Sort::values) {
      fields[*index] = read_values(holder);
    } else {
      fields[*index] = is_in_pattern_ ? read_matched(sort) : read_as(sort);
    }
    return fields[*index] != no_term;
  }

  bool is_in_pattern_ = true;
  bool is_whole_op_ = false;  // The next value is the whole replacement, which may have no result.
};

/// Returns the named functions that the set's rules call.
inline KnownFunctions functions_of(const PatternSet& patterns) {
  KnownFunctions functions;
  for (const SharedRule& rule : rules_of(patterns)) {
    for (const RuleTerm& term : rule->terms) {
      if (term.function && !term.function->name.empty() && term.function->call != nullptr)
        functions.try_emplace(term.function->name, KnownFunction{*term.function, rule});
    }
  }
  return functions;
}

}  // namespace detail

/// Parses rules from `text`. Their ops must be loaded in `context`. The rules then work in any
/// context, and may outlive this one and the text.
[[gnu::noinline]] inline FailureOr<PatternSet> parse_rules(Context& context, std::string_view text,
                                                           const RuleParseOptions& options = {}) {
  text = detail::without_byte_order_mark(text);
  if (failed(detail::check_encoding(context, options.name, text))) return failure();
  const detail::KnownFunctions functions = detail::functions_of(options.functions_from);
  const detail::ReaderEnvironment only_known_types;
  TextReader in(context, text, &only_known_types);
  std::vector<detail::BoundPattern> rules;
  std::set<std::string, std::less<>> names;
  const auto is_taken = [&](std::string_view name) { return !names.emplace(name).second; };
  while (!in.at_end()) {
    const detail::SharedRule rule = detail::RuleParser(in, functions).read(is_taken);
    if (!rule || in.error_position() != nullptr) {
      return context.error(detail::locate(context, options.name, text, in.error_position()),
                           in.error_message());
    }
    rules.push_back(detail::interpreted(rule));
  }
  return std::move(PatternSet().add(rules));
}

}  // namespace graft
