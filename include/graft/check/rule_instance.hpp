// Evaluates both sides of one instance of a rule, in which all types and attributes are chosen.
// With symbolic inputs that gives the formulas to prove, and with concrete ones it confirms a
// counter-example.
#pragma once

#include <graft/check/pattern_builder.hpp>
#include <graft/rewrite/print_rules.hpp>

namespace graft::detail {

/// Enumerates all sequences of choices, as an odometer does. A run that stops early skips all
/// sequences that start with its choices.
class ChoiceScript {
 public:
  std::size_t below(std::size_t count) {
    if (next_ == choices_.size()) choices_.push_back({0, count});
    return choices_[next_++].taken;
  }
  void rewind() { next_ = 0; }
  /// Moves to the next sequence. Returns false after the last.
  bool advance() {
    choices_.resize(std::exchange(next_, 0));
    while (!choices_.empty() && ++choices_.back().taken == choices_.back().count)
      choices_.pop_back();
    return !choices_.empty();
  }

 private:
  struct Choice {
    std::size_t taken, count;
  };
  std::vector<Choice> choices_;
  std::size_t next_ = 0;
};

/// A free variable of an instance: an input, whether it is poison, a constant, or the result of an
/// opaque function.
struct Unknown {
  TermId term;
  bool is_poison = false;
  auto operator<=>(const Unknown&) const = default;
};
using UnknownValues = FunctionRef<Numeric(Unknown, NumberFormat)>;

class RuleInstance final : PatternBuilder {
 public:
  enum class Status : std::uint8_t { no_instance, ill_typed, evaluated };

  /// Builds and evaluates the instance. `builder` must be in an empty block, and `values` must
  /// outlive this object.
  RuleInstance(const RuleDescriptor& rule, Builder& builder, std::span<const Type> types,
               ChoiceScript& script, UnknownValues values, bool is_symbolic)
      : PatternBuilder(rule, builder),
        types_(types),
        script_(script),
        values_(values),
        is_symbolic_(is_symbolic) {
    script.rewind();
    status = evaluate();
    if (failed_call().empty()) return;
    status = Status::no_instance;
    note_gap("it ", failed_call());
  }

  Status status = Status::no_instance;
  /// Why a proof of this instance would not cover all that the rule applies to. Empty if it would.
  std::string gap;
  /// The two conditions for a wrong rule: that the replacement is undefined where the pattern is
  /// defined, and that it gives a different result.
  Numeric adds_undefined, changes_result;
  /// The type of the first input, or of the root's result if there is no input.
  Type main_type;

  /// Why the replacement is ill-typed.
  const std::string& problem() const { return problem_; }
  bool is_counter_example() const {
    return status != Status::no_instance && (adds_undefined.is_true() || changes_result.is_true());
  }

  /// Returns the text of a counter-example: the values, and what each side gives.
  std::string describe() {
    std::vector<std::string> parts;
    for (const TermId id : rule().preorder) describe_term(id, parts);
    std::string text = concat(parts.empty() ? "" : "at ", TextWriter().list(parts).view(), ": ");
    if (status == Status::ill_typed) return text + problem_;
    const auto spell = [](const Computed& side) {
      return side.poison.is_true() ? "poison" : spell_held(side.value);
    };
    text += "the pattern gives " + spell(before_) + ", but the replacement ";
    return text + (adds_undefined.is_true() ? "is undefined" : "gives " + spell(after_));
  }

 private:
  struct Computed {
    Numeric value, poison;
  };

  Status evaluate() {
    QuietDiagnostics problems(context());
    const Operation root = build_pattern();
    if (!root) return Status::no_instance;
    Numeric pattern_undefined, replacement_undefined;
    if (!run(builder().insertion_point().block.front(), pattern_undefined))
      return Status::no_instance;
    if (!main_type) main_type = root.result().type();
    before_ = computed_[root.result()];
    const Numeric holds = matches && applies();
    if (holds.is_false()) return Status::no_instance;

    std::vector<Value> values;
    if (!build_replacement(builder(), values)) {
      if (undefined.is_true() || !gap.empty()) return Status::no_instance;
      problem_ = problems.first_message();
      if (problem_.empty() && !values.empty() && values[0])
        problem_ = concat("the replacement is of type ", values[0].type(), ", not ", root_types[0]);
      if (problem_.empty()) problem_ = "the replacement cannot be built";
      changes_result = holds;
      return Status::ill_typed;
    }
    if (!run(root.next(), replacement_undefined)) return Status::no_instance;
    after_ = computed_[values[0]];
    const Numeric matters = holds && !undefined && !pattern_undefined;
    adds_undefined = matters && replacement_undefined;
    changes_result =
        matters && !before_.poison && (after_.poison || !identical(before_.value, after_.value));
    return Status::evaluated;
  }

  /// Evaluates the ops from `first` on. Returns false if one has no exact `meaning`.
  bool run(Operation first, Numeric& is_undefined) {
    for (Operation op = first; op; op = op.next()) {
      if (op.num_results() == 1 && computed_.contains(op.result())) continue;
      const Meaning* meaning = op.interface<Meaning>();
      if (meaning == nullptr) return note_gap('\'', op.name(), "' has no `meaning`");
      std::array<Numeric, MeaningContext::max_operands> operands, poison;
      for (std::size_t i = 0; i < op.num_operands(); ++i) {
        if (!has_format(op.operand(i).type())) return false;
        operands[i] = computed_[op.operand(i)].value;
        poison[i] = computed_[op.operand(i)].poison;
      }
      if (!has_format(op.result().type())) return false;
      MeaningContext facts(number_format(op.result().type()), poison);
      const Numeric value = meaning->compute(op, facts, {operands.data(), op.num_operands()});
      if (facts.is_inexact())
        return note_gap("the flags of '", op.name(), "' allow inexact results");
      computed_[op.result()] = {value.converted(facts.result_format()), facts.poison()};
      is_undefined = is_undefined || facts.undefined();
    }
    return true;
  }

  template <class... Parts>
  bool note_gap(const Parts&... parts) {
    if (gap.empty()) gap = concat(parts...);
    return false;
  }
  bool has_format(Type type) {
    return number_format(type) || note_gap(type, " has no `number_format`");
  }

  std::size_t below(std::size_t count) override { return script_.below(count); }
  std::uint64_t number(NumberFormat format) override {
    note_gap("an attribute that is a number was tried at a few values only");
    constexpr std::array samples{0, 1, -1, 2, 7};
    return Numeric(samples[below(samples.size())]).converted(format).bits();
  }
  void skip() override { note_gap("an attribute or a list has too many values to try"); }
  void needs_known() override { note_gap("an attribute depends on a constant"); }
  Type choose_type() override { return types_[below(types_.size())]; }
  Numeric choose_constant(TermId id, NumberFormat format) override { return values_({id}, format); }
  bool swaps_operands() override { return false; }

  /// Flags that only add poison make the pattern less defined, so they matter only in ops that the
  /// replacement can keep.
  bool varies(const AttributeInfo& attribute, TermId op) override {
    if (!attribute.only_promises) return true;
    bool is_kept = false;
    for (const TermId id : rule().preorder) {
      if (rule()[id].kind == Kind::named)
        rule().walk(id, [&](TermId inside) { is_kept |= inside == op; });
    }
    return is_kept;
  }

  void added_input(TermId id, Value input) override {
    if (!main_type) main_type = input.type();
    if (const NumberFormat format = number_format(input.type()))
      computed_[input] = {values_({id}, format), values_({id, true}, NumberFormat::truth())};
  }

  /// A symbolic constant is built as a zero, and its real value is kept in `computed_`.
  Value create_constant(Builder& at, const ConstantAccess& constants, Type type,
                        const Datum& datum) override {
    const auto* number = std::get_if<Numeric>(&datum);
    const bool is_unknown = number != nullptr && !number->is_known();
    const Value made =
        constants.create(at, type, is_unknown ? Numeric::from_bits(number->format(), 0) : datum);
    if (made && number != nullptr && number_format(type))
      computed_[made] = {number->converted(number_format(type)), false};
    return made;
  }

  Numeric has_one_use(TermId call, Value) override {
    return values_({call}, NumberFormat::truth());
  }

  /// A function of a value, a type or a symbolic number is opaque, so its result is a new unknown.
  Datum invoke(TermId call, std::span<const Datum> arguments) override {
    const bool is_open = std::ranges::any_of(arguments, [](const Datum& each) {
      const auto* number = std::get_if<Numeric>(&each);
      return number != nullptr ? !number->is_known() : each.index() != Sort::attribute;
    });
    if (!is_open || !is_symbolic_) return RuleEvaluator::invoke(call, arguments);
    const NumberFormat format = rule()[call].function->result_format;
    if (format) return values_({call}, format.width == 1 ? NumberFormat::truth() : format);
    note_gap("it calls a C++ function that gives no number");
    return {};
  }

  static std::string spell_held(const Numeric& number) {
    return spell_number(number.format().width == 1 ? number.converted(NumberFormat::truth())
                                                   : number);
  }

  void describe_term(TermId id, std::vector<std::string>& parts) {
    const RuleTerm& term = rule()[id];
    const bool is_constant = term.kind == Kind::constant;
    const TermId leaf = is_constant ? term.arguments[0] : id;
    if (term.kind == Kind::op && id != rule().pattern) describe_flags(id, parts);
    if (rule()[leaf].kind != Kind::wildcard && rule()[leaf].binder != leaf) return;
    const std::string_view name =
        rule()[leaf].kind == Kind::wildcard ? std::string_view("_") : rule()[leaf].text;
    if (slot(id).index() == Sort::value) {
      const Computed& held = computed_[value_at(id)];
      parts.push_back(concat(name, ": ", value_at(id).type(), " = ",
                             held.poison.is_true() ? "poison" : spell_held(held.value)));
      if (is_constant) described_.push_back(leaf);
    } else if (const auto* attribute = std::get_if<StoredAttribute>(&slot(id))) {
      TextWriter out;
      attribute->info->print(out << name << " = ", attribute->bytes);
      parts.push_back(out.take());
    } else if (slot(id).index() == Sort::number && std::ranges::count(described_, id) == 0) {
      parts.push_back(concat(name, " = ", spell_held(std::get<Numeric>(slot(id)))));
    }
  }
  /// Describes the attributes that the pattern leaves open, unless they are all zeros.
  void describe_flags(TermId id, std::vector<std::string>& parts) {
    const Operation op = value_at(id).defining_op();
    const std::span<const FieldInfo> fields = rule()[id].op->fields;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].attribute == nullptr || !fields[i].attribute->has_default) continue;
      const std::span bytes(op.impl()->attributes() + fields[i].position,
                            fields[i].attribute->size);
      if (std::ranges::count(bytes, std::byte{}) == std::ssize(bytes)) continue;
      TextWriter out;
      fields[i].attribute->print(out << op.name() << " with ", bytes.data());
      parts.push_back(out.take());
    }
  }

  std::span<const Type> types_;
  ChoiceScript& script_;
  UnknownValues values_;
  bool is_symbolic_;
  SideTable<Value, Computed> computed_;
  Computed before_, after_;
  std::string problem_;
  std::vector<TermId> described_;
};

}  // namespace graft::detail
