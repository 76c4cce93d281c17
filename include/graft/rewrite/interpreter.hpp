// Applies a rule by interpreting its descriptor. Rules that were read from text run this way.
#pragma once

#include <graft/rewrite/evaluator.hpp>
#include <graft/rewrite/pattern_set.hpp>

namespace graft::detail {

/// Reads the operand, operands or attribute of `op` that `field` describes.
[[gnu::always_inline]] inline Datum read_field(Operation op, const OpDescriptor& descriptor,
                                               const FieldInfo& field) {
  if (field.attribute != nullptr)
    return load_datum(*field.attribute, op.impl()->attributes() + field.position);
  const Segment segment = operand_segment(op.impl(), descriptor.layout, field.position);
  if (field.arity == Arity::one) return operand_at(op, segment.begin);
  return op.operands().slice(segment.begin, segment.size);
}

class RuleInterpreter final : RuleEvaluator {
 public:
  static LogicalResult apply(const void* rule, Operation root, PatternRewriter& rewriter) {
    RuleInterpreter interpreter(*static_cast<const RuleDescriptor*>(rule), root, rewriter);
    interpreter.match_from(0);
    return interpreter.failed_call().empty() ? interpreter.result_
                                             : rewriter.fail(root, interpreter.failed_call());
  }

 private:
  /// Limits backtracking, since each commutative op doubles the ways to match a pattern.
  static constexpr std::uint32_t most_swaps = 1 << 14;

  RuleInterpreter(const RuleDescriptor& rule, Operation root, PatternRewriter& rewriter)
      : RuleEvaluator(rule, root.context()), root_(root), rewriter_(rewriter) {}

  bool refuse(std::string_view why) { return succeeded(rewriter_.decline(why)); }

  /// Matches the terms from index `place` of the preorder onwards, and then replaces the root.
  bool match_from(std::size_t place) {
    for (; place < rule().preorder.size(); ++place) {
      const TermId id = rule().preorder[place];
      const RuleTerm& term = rule()[id];
      if (term.binder == id) continue;
      if (term.kind == Kind::constant && term.is_plain_integer) {
        if (!match_integer(id, term)) return false;
        ++place;
        continue;
      }
      if (term.kind != Kind::op) {
        if (!match_other(id, term)) return false;
        continue;
      }
      const Operation op = place == 0 ? root_ : value_at(id).defining_op();
      if (place != 0 &&
          (!op || op.impl()->info->id != term.op_id || value_at(id).index() != term.result))
        return succeeded(
            rewriter_.decline(std::string_view("expected a result of "), term.op->spec.name));
      load_arguments(op, term);
      const auto [left, right] = term.swappable;
      if (left == no_term) continue;
      const Value first = operand_at(op, 0), second = operand_at(op, 1);
      if (first == second) continue;
      if (match_from(place + 1)) return true;
      if (++swaps_ > most_swaps) return refuse("the pattern has too many orders to try");
      slot(left).emplace<Value>(second);
      slot(right).emplace<Value>(first);
    }
    return replace();
  }

  [[gnu::always_inline]] void load_arguments(Operation op, const RuleTerm& term) {
    if (term.has_plain_operands) {
      for (std::size_t i = 0; i < term.arguments.size(); ++i)
        slot(term.arguments[i]).emplace<Value>(operand_at(op, i));
      return;
    }
    for (const TermId argument : term.arguments)
      slot(argument) = read_field(op, *term.op, term.op->fields[rule()[argument].field]);
  }

  [[gnu::always_inline]] bool match_integer(TermId id, const RuleTerm& term) {
    std::int64_t value = 0;
    if (!term.constants->read_integer(value_at(id), value)) return refuse("expected a constant");
    return static_cast<std::uint64_t>(value) == rule()[term.arguments[0]].number.bits() ||
           refuse("a constant or an attribute has another value");
  }

  bool match_other(TermId id, const RuleTerm& term) {
    switch (term.kind) {
      case Kind::constant:
        slot(term.arguments[0]) = term.constants->read(value_at(id));
        return slot(term.arguments[0]).index() != 0 || refuse("expected a constant");
      case Kind::named: slot(term.arguments[0]) = slot(term.arguments[1]) = slot(id); return true;
      case Kind::list: {
        const ValueRange values = std::get<ValueRange>(slot(id));
        if (values.size() != term.arguments.size())
          return refuse("expected another number of operands");
        for (std::size_t i = 0; i < values.size(); ++i) slot(term.arguments[i]) = values[i];
        return true;
      }
      default:
        if (term.kind == Kind::variable && term.sort == Sort::value &&
            value_at(id) == value_at(term.binder))
          return true;
        return accepts(id).is_true() ||
               refuse(term.kind == Kind::variable ? "a repeated variable meets two different things"
                                                  : "a constant or an attribute has another value");
    }
  }

  bool replace() {
    root_types.clear();
    for (const Value result : root_.results()) root_types.push_back(result.type());
    if (rule().has_tests && !applies().is_true()) return refuse("the condition does not hold");
    undefined = false;
    for (Type& type : root_types) type = rewriter_.converted(type);
    const RuleTerm& replacement = rule()[rule().replacement];
    const bool needs_no_trial =
        is_any_of(replacement.kind, Kind::variable, Kind::constant) && replacement.type == no_term;
    if (root_types.size() != 1 || replacement.sort != Sort::value || !needs_no_trial)
      return replace_on_trial();
    const Value value = replacement.kind == Kind::variable ? use(value_at(replacement.binder))
                                                           : build(rewriter_, rule().replacement);
    if (!value || value.type() != root_types[0] || !failed_call().empty())
      return refuse("the replacement does not fit the types");
    result_ = rewriter_.replace(root_, value);
    return true;
  }

  /// Builds the replacement tentatively, and erases the new ops again if it turns out ill-typed.
  [[gnu::noinline]] bool replace_on_trial() {
    boost::container::small_vector<Value, 2> values;
    {
      QuietDiagnostics problems(context());
      TrialEdits trial(rewriter_.insertion_point());
      // The casts that a conversion has made for the operands are in use elsewhere too.
      if (rewriter_.is_converting()) trial.keep();
      if (!build_replacement(rewriter_, values)) {
        const std::string why = problems.first_message();
        return refuse(undefined.is_true() ? "a constant cannot be computed"
                      : why.empty()       ? "the replacement does not fit the types"
                                          : std::string_view(why));
      }
      trial.keep();
    }
    if (!failed_call().empty()) return true;
    result_ = values.size() == 1 ? rewriter_.replace(root_, values[0])
                                 : rewriter_.replace(root_, ValueRange(values));
    return true;
  }

  Value use(Value value) override { return rewriter_.converted(value); }

  Operation root_;
  PatternRewriter& rewriter_;
  LogicalResult result_ = failure();
  std::uint32_t swaps_ = 0;
};

/// Wraps a descriptor as a pattern, with the guard that `choose_guard` would give a compiled rule.
[[gnu::noinline]] inline BoundPattern interpreted(const SharedRule& shared) {
  using Kind = RuleTerm::Kind;
  const RuleDescriptor& rule = *shared;
  const RuleTerm& root = rule[rule.pattern];
  BoundPattern pattern{
      {{rule.name, rule.benefit, root.op_id, nullptr, RuleInterpreter::apply}, &rule},
      shared,
      nullptr,
      &rule};
  if (root.op->layout.operands.flexible != 0) return pattern;
  const bool swaps = root.swappable[0] != no_term;
  std::vector<TermId> binders;
  for (const TermId id : root.arguments) {
    const FieldInfo& field = root.op->fields[rule[id].field];
    if (field.kind != FieldKind::operand || pattern.guard.has_key) continue;
    const RuleTerm& operand = rule[rule[id].kind == Kind::named ? rule[id].arguments[1] : id];
    binders.push_back(operand.binder);
    if (operand.kind == Kind::op) pattern.guard = {operand.op_id, field.position, swaps};
    if (operand.kind != Kind::constant) continue;
    const RuleTerm& held = rule[operand.arguments[0]];
    // A literal can be a key for floats only if every float type holds it exactly: up to 256.
    const bool is_key =
        held.kind == Kind::number && held.number.format().is_signed() &&
        (operand.constants->plain.is_signed() || abs(held.number).to_double() <= 256);
    if (is_key || pattern.guard.defining_op == 0)
      pattern.guard = {operand.constants->op, field.position, swaps, is_key};
    if (!is_key) continue;
    pattern.key = held.number.to_integer();
    pattern.read_key = operand.constants->read_integer;
  }
  if (pattern.guard.defining_op == 0 && binders.size() >= 2 && binders[0] != no_term &&
      binders[0] == binders[1]) {
    pattern.guard.defining_op = Guard::same_operands;
  }
  return pattern;
}

}  // namespace graft::detail
