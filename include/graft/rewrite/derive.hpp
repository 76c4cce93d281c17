// Builds the RuleDescriptor of a rule that is written in C++, from the calls that describe.hpp
// makes.
#pragma once

#include <graft/rewrite/descriptor.hpp>
#include <graft/rewrite/pattern_set.hpp>

namespace graft::detail {

class RuleDeriver final : public RuleSink {
 public:
  using Kind = RuleTerm::Kind;
  /// Returns the op that an expression tree's node of that name stands for.
  using FindOp = std::function<const OpDescriptor&(std::string_view)>;

  [[gnu::noinline]] static RuleDescriptor derive(const PatternEntry& entry, DescribeRule describe,
                                                 const void* object, FindOp find_op = {}) {
    RuleDeriver deriver;
    deriver.find_op_ = std::move(find_op);
    deriver.rule_.name = entry.name;
    deriver.rule_.benefit = entry.benefit;
    deriver.rule_.is_compiled = true;
    describe(object, deriver);
    return std::move(deriver.rule_);
  }

 private:
  TermId op(const OpDescriptor& op, StoreDefaults defaults, std::size_t result,
            Terms arguments) override {
    RuleTerm term{.kind = Kind::op,
                  .sort = Sort::value,
                  .op = &op,
                  .op_id = hash_name(op.spec.name),
                  .result = static_cast<std::uint32_t>(result),
                  .defaults = defaults};
    for (TermId argument : arguments) {
      const FieldInfo& field = op.fields[term.arguments.size()];
      if (field.kind == FieldKind::operand && field.arity != Arity::variadic)
        argument = as_value(argument);
      if (field.arity == Arity::optional) argument = list({argument});
      if (rule_[argument].kind == Kind::wildcard) rule_.terms[argument].sort = sort_of(field);
      rule_.is_opaque |= rule_[argument].sort != sort_of(field) || sort_of(field) == Sort::other;
      rule_.terms[argument].field = static_cast<std::uint8_t>(term.arguments.size());
      term.arguments.push_back(argument);
    }
    return rule_.add(std::move(term));
  }
  TermId node(std::string_view name, Terms arguments) override {
    return op(find_op_(name), nullptr, 0, arguments);
  }
  TermId list(Terms elements) override {
    RuleTerm term{.kind = Kind::list, .sort = Sort::values};
    for (const TermId element : elements) term.arguments.push_back(as_value(element));
    return rule_.add(std::move(term));
  }

  TermId variable(int id, Sort sort, bool is_plain_number) override {
    Binding& binding = bindings_.at(id);
    if (binding.term == no_term) {
      binding = {static_cast<TermId>(rule_.terms.size()), sort, is_plain_number};
    } else if (sort != Sort::other && sort != binding.sort) {
      rule_.is_opaque = true;
    }
    constexpr std::string_view values = "xyzwuv";
    const bool is_value = binding.sort == Sort::value || binding.sort == Sort::values;
    const std::string name = is_value && id < 6 ? std::string(1, values[id])
                             : id == 8          ? "c"
                                                : concat('c', id > 8 ? id - 8 : id + 5);
    return rule_.add({.kind = Kind::variable,
                      .sort = binding.sort,
                      .text = is_value && id >= 8 ? name + "s" : name,
                      .binder = binding.term});
  }
  TermId wildcard() override { return rule_.add({Kind::wildcard, Sort::value}); }
  TermId named(Terms both) override {
    return rule_.add({Kind::named, rule_[*both.begin()].sort, both});
  }
  TermId constant(TermId value, TermId like) override {
    const TermId type = like != no_term ? builtin(Builtin::type, nullptr, {like}) : no_term;
    return rule_.add(
        {.kind = Kind::constant, .sort = Sort::value, .arguments = {value}, .type = type});
  }
  TermId number(Numeric value) override {
    return rule_.add({.kind = Kind::number, .sort = Sort::number, .number = value});
  }
  TermId attribute(Sort sort, std::string_view text, std::uint64_t bits) override {
    rule_.is_opaque |= sort == Sort::other;
    return rule_.add(
        {.kind = Kind::attribute, .sort = sort, .text = std::string(text), .enum_bits = bits});
  }

  TermId builtin(Builtin builtin, const RuleFunction* function, Terms arguments) override {
    const RuleTerm& first = rule_[*arguments.begin()];
    if (builtin == Builtin::logical_and && first.kind == Kind::number && first.number.is_true())
      return arguments.begin()[1];
    const TermId id =
        function != nullptr
            ? call(*function, arguments)
            : add_call(builtin == Builtin::type ? Sort::type : Sort::number, arguments);
    rule_.terms[id].builtin = builtin;
    return id;
  }
  TermId call(const RuleFunction& function, Terms arguments) override {
    const TermId id = add_call(function.result, arguments);
    rule_.terms[id].function = function;
    rule_.is_opaque |= function.call == nullptr;
    return id;
  }

  void finish(TermId pattern, TermId replacement, TermId condition) override {
    rule_.pattern = pattern;
    rule_.replacement =
        rule_[replacement].sort == Sort::values ? replacement : as_value(replacement);
    if (rule_[condition].kind != Kind::number || !rule_[condition].number.is_true())
      rule_.condition = condition;
    rule_.is_opaque |= rule_[condition].sort != Sort::number;
    find_constant_ops(pattern, nullptr);
    find_constant_ops(rule_.replacement, rule_[pattern].op);
    has_one_type_ = std::ranges::all_of(rule_.terms, [](const RuleTerm& term) {
      return term.kind != Kind::op || has_any(term.op->spec.traits, same_types);
    });
    widen(rule_.replacement, false);
    if (rule_.condition != no_term) widen(rule_.condition, false);
    rule_.complete();
  }

  TermId add_call(Sort sort, Terms arguments) {
    for (const TermId argument : arguments) {
      rule_.is_opaque |= rule_[argument].kind == Kind::op || rule_[argument].kind == Kind::constant;
    }
    return rule_.add({Kind::call, sort, arguments});
  }
  TermId as_value(TermId term) {
    return rule_[term].sort == Sort::value ? term : constant(term, no_term);
  }

  /// Gives each constant under `id` its constant op. `holder` is the nearest enclosing op that
  /// declares one with `using Constant`.
  void find_constant_ops(TermId id, const OpDescriptor* holder) {
    RuleTerm& term = rule_.terms[id];
    if (term.kind == Kind::op && term.op->constants != nullptr) holder = term.op;
    if (term.kind == Kind::constant && holder != nullptr && holder->constants != nullptr)
      term.constants = &holder->constants();
    if (term.kind == Kind::constant) {
      rule_.is_opaque |= term.constants == nullptr || term.constants->sort == Sort::other ||
                         term.constants->sort != rule_[term.arguments[0]].sort;
    }
    for (const TermId argument : term.arguments) find_constant_ops(argument, holder);
  }

  // C++ computes on plain numbers in 64 bits, but a descriptor computes in their own types. This
  // wraps them in `wide` so that both agree, except where only the result's low bits are used,
  // which agree already.
  void widen(TermId id, bool only_low_bits_count) {
    using enum Builtin;
    const std::optional<Builtin> builtin = rule_[id].function ? std::nullopt : rule_[id].builtin;
    const bool keeps_low_bits =
        builtin && is_any_of(*builtin, negate, bit_not, mul, add, sub, bit_and, bit_xor, bit_or);
    const bool computes = keeps_low_bits || (builtin && is_any_of(*builtin, floor_div, floor_mod,
                                                                  log2, is_power_of_two));
    const bool stays_narrow = only_low_bits_count && keeps_low_bits;
    for (std::size_t i = 0; i < rule_[id].arguments.size(); ++i) {
      const TermId argument = rule_[id].arguments[i];
      widen(argument, rule_[id].kind == Kind::constant ? wraps_to_pattern_type(id) : stays_narrow);
      if (!computes || stays_narrow || !is_plain_number(argument)) continue;
      const TermId widened = this->builtin(wide, nullptr, {argument});
      rule_.terms[id].arguments[i] = widened;
    }
  }
  bool wraps_to_pattern_type(TermId constant) const {
    return has_one_type_ && rule_[constant].constants != nullptr &&
           !rule_[constant].constants->plain.is_float();
  }
  bool is_plain_number(TermId id) const {
    return rule_[id].kind == Kind::variable &&
           std::ranges::any_of(bindings_, [&](const Binding& binding) {
             return binding.term == rule_[id].binder && binding.is_plain_number;
           });
  }

  struct Binding {
    TermId term = no_term;
    Sort sort{};
    bool is_plain_number = false;
  };

  RuleDescriptor rule_;
  FindOp find_op_;
  std::array<Binding, 32> bindings_{};
  bool has_one_type_ = false;
};

/// Returns the descriptor of a rule, or null for a pattern that is not a rule.
[[gnu::noinline]] inline SharedRule descriptor_of(const BoundPattern& pattern) {
  if (pattern.descriptor != nullptr) return {pattern.owner, pattern.descriptor};
  if (pattern.describe == nullptr) return nullptr;
  auto rule = std::make_shared<RuleDescriptor>(
      RuleDeriver::derive(pattern, pattern.describe, pattern.object));
  rule->owners.push_back(pattern.owner);
  return rule;
}

/// Returns the descriptors of the set's rules, in the order in which they were added.
inline std::vector<SharedRule> rules_of(const PatternSet& patterns) {
  std::vector<SharedRule> rules;
  for (const BoundPattern& pattern : patterns.in_order()) {
    if (SharedRule rule = descriptor_of(pattern)) rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace graft::detail
