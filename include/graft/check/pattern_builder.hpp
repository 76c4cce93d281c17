// Builds an instance of a rule's pattern: ops that the pattern matches, on new arguments of their
// block. `check_rules` chooses the types, attributes and constants at random, and the prover tries
// all.
#pragma once

#include <graft/rewrite/evaluator.hpp>

namespace graft::detail {

/// Subclasses make the choices. After `build_pattern`, the evaluator's slots are filled as after a
/// match.
class PatternBuilder : public RuleEvaluator, protected AttributeSource {
 public:
  PatternBuilder(const RuleDescriptor& rule, Builder& builder)
      : RuleEvaluator(rule, builder.context()),
        builder_(builder),
        is_started_(rule.terms.size(), false) {}

  /// Returns the root op, or null if the choices do not fit together.
  Operation build_pattern() {
    const Operation root = build_op(rule().pattern);
    root_types.clear();
    for (const Value result : root ? root.results() : ValueRange())
      root_types.push_back(result.type());
    return root;
  }

  /// The condition that the constants must meet for the pattern to match.
  Numeric matches = true;

 protected:
  virtual Type choose_type() = 0;
  virtual Numeric choose_constant(TermId id, NumberFormat format) = 0;
  virtual bool swaps_operands() = 0;
  /// Whether to choose an attribute that the pattern leaves out, and not take its default.
  virtual bool varies(const AttributeInfo& attribute, TermId op) = 0;
  /// Called for each new argument of the block.
  virtual void added_input(TermId /*id*/, Value /*input*/) {}

  Builder& builder() const { return builder_; }

 private:
  Value input(TermId id) {
    const Value value = builder_.insertion_point().block.add_argument(choose_type());
    added_input(id, value);
    return value;
  }

  /// Returns the `named` term that gives the variable a pattern, or `no_term`.
  TermId definition_of(TermId binder) const {
    for (const TermId id : rule().preorder) {
      if (rule()[id].kind == Kind::named && rule()[rule()[id].arguments[0]].binder == binder)
        return id;
    }
    return no_term;
  }

  Value build_value(TermId id) {
    if (slot(id).index() == Sort::value) return value_at(id);
    if (is_started_[id]) return {};  // It would have to contain itself.
    is_started_[id] = true;
    const RuleTerm& term = rule()[id];
    Value value;
    if (term.kind == Kind::op) {
      const Operation op = build_op(id);
      if (op && term.result < op.num_results()) value = op.result(term.result);
    } else if (term.kind == Kind::constant) {
      value = build_constant(id);
    } else if (term.kind == Kind::named) {
      const TermId binder = rule()[term.arguments[0]].binder;
      if (definition_of(binder) != id) skip();  // One value would have to match two patterns.
      value = build_value(term.arguments[1]);
      slot(binder) = value;
    } else if (term.kind == Kind::wildcard) {
      value = input(id);
    } else if (const TermId named = definition_of(term.binder); named != no_term) {
      value = build_value(named);
    } else {
      value = term.binder == id ? input(id) : build_value(term.binder);
    }
    slot(id) = value;
    return value;
  }

  /// Fills the slot of a leaf of the pattern with the value that it requires, or else with the
  /// result of `choose`.
  Datum settle(TermId id, FunctionRef<Datum()> choose) {
    if (rule()[id].kind == Kind::named) skip();
    const RuleTerm& term = rule()[id];
    if (term.kind == Kind::variable && slot(term.binder).index() == 0) slot(term.binder) = choose();
    const bool is_free =
        term.kind == Kind::wildcard || term.kind == Kind::named || term.sort == Sort::other;
    return slot(id) = is_free ? choose() : compute(id);
  }
  /// Converts a number to `format`, and adds to `matches` that the conversion is exact.
  Datum narrowed(TermId id, const Datum& datum, NumberFormat format) {
    if (datum.index() != Sort::number) return datum;
    const Numeric held = std::get<Numeric>(datum).converted(format);
    matches = matches && same_number(held, std::get<Numeric>(datum));
    return slot(id) = held;
  }

  Value build_constant(TermId id) {
    const ConstantAccess* constants = rule()[id].constants;
    if (constants == nullptr || constants->sort == Sort::other) return {};
    const Type type = choose_type();
    const NumberFormat format = constants->format(type);
    if (constants->sort == Sort::number && !format) return {};
    const TermId leaf = rule()[id].arguments[0];
    const Datum wanted = settle(leaf, [&]() -> Datum {
      if (constants->sort == Sort::number) return choose_constant(leaf, format);
      return arbitrary_attribute(*constants->sort.info);
    });
    const Datum held = narrowed(leaf, wanted, format);
    if (held.index() != constants->sort.kind || matches.is_false()) return {};
    return create_constant(builder_, *constants, type, held);
  }

  Datum arbitrary_attribute(const AttributeInfo& info) {
    std::vector<std::uint64_t> words(info.size / 8 + 1);
    info.make_sample(*this, context(), reinterpret_cast<std::byte*>(words.data()));
    return load_datum(info, context().impl().interner.intern(words.data(), info.size)->bytes());
  }

  bool build_values(TermId id) {
    const RuleTerm& term = rule()[id];
    if (term.kind == Kind::variable && slot(term.binder).index() == Sort::values) {
      slot(id) = slot(term.binder);
      return true;
    }
    std::vector<Value> values;
    values.reserve(term.arguments.size());
    if (term.kind == Kind::list) {
      for (const TermId element : term.arguments) values.push_back(build_value(element));
    } else {
      skip();
      for (std::size_t count = 1 + below(3); count > 0; --count) values.push_back(input(id));
    }
    slot(id) = ValueRange(lists_.emplace_back(std::move(values)));
    if (term.kind == Kind::variable) slot(term.binder) = slot(id);
    return std::ranges::count(lists_.back(), Value()) == 0;
  }

  // Ops are built before leaves, so that a type mismatch is found early.
  bool build_operands(const RuleTerm& term) {
    for (const bool leaves : {false, true}) {
      for (const TermId id : term.arguments) {
        const Kind kind = rule()[id].kind;
        if ((kind != Kind::op && kind != Kind::named) != leaves) continue;
        if (rule()[id].sort == Sort::value && !build_value(id)) return false;
        if (rule()[id].sort == Sort::values && !build_values(id)) return false;
      }
    }
    return true;
  }

  bool choose_attributes(TermId id, std::byte* attributes) {
    const RuleTerm& term = rule()[id];
    if (term.defaults != nullptr) term.defaults(context(), attributes);
    for (std::size_t i = 0; i < term.op->fields.size(); ++i) {
      const FieldInfo& field = term.op->fields[i];
      if (field.attribute == nullptr || field.attribute->is_buffer) continue;
      const auto choose = [&] { return arbitrary_attribute(*field.attribute); };
      const auto argument =
          std::ranges::find(term.arguments, i, [&](TermId each) { return rule()[each].field; });
      const bool has_default = term.defaults != nullptr || field.attribute->has_default;
      if (argument == term.arguments.end() && has_default && !varies(*field.attribute, id))
        continue;
      const Datum datum =
          argument == term.arguments.end()
              ? choose()
              : narrowed(*argument, settle(*argument, choose), field.attribute->format);
      if (datum.index() != sort_of(field).kind || matches.is_false()) return false;
      if (datum.index() == Sort::number && !std::get<Numeric>(datum).is_known()) {
        needs_known();
        return false;
      }
      store_datum(*field.attribute, datum, attributes + field.position);
    }
    return true;
  }

  Operation build_op(TermId id) {
    const RuleTerm& term = rule()[id];
    if (!is_flat(*term.op) || !build_operands(term)) return {};
    OpParts parts(context(), *term.op, term.op_id);
    if (!choose_attributes(id, parts.attributes())) return {};
    const auto [left, right] = term.swappable;
    const bool swaps = left != no_term && swaps_operands();
    for (TermId argument : term.arguments) {
      const FieldInfo& field = term.op->fields[rule()[argument].field];
      if (field.kind != FieldKind::operand) continue;
      if (swaps) argument = argument == left ? right : left;
      const Datum& operand = slot(argument);
      parts.add_operands(field, operand.index() == Sort::value
                                    ? ValueRange(&std::get<Value>(operand), 1)
                                    : std::get<ValueRange>(operand));
    }
    std::vector<Type> types;
    if (term.op->infer == nullptr && !has_any(term.op->spec.traits, same_types)) {
      for (const FieldInfo& field : term.op->fields) {
        if (field.kind != FieldKind::result) continue;
        const bool is_implied = field.constraint != nullptr && field.constraint->names_one_type;
        types.push_back(is_implied ? Type() : choose_type());
      }
    }
    return parts.create(builder_, {}, types);
  }

  Builder& builder_;
  std::vector<bool> is_started_;
  std::vector<std::vector<Value>> lists_;
};

}  // namespace graft::detail
