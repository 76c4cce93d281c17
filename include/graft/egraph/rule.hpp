// Applies one rule to an e-graph: finds its pattern among the classes, and adds its replacement.
#pragma once

#include <graft/egraph/equalities.hpp>
#include <graft/egraph/index.hpp>
#include <graft/rewrite/interpreter.hpp>

namespace graft::detail {

/// The state and the budgets that the rules share during a round.
struct Round {
  Equalities& equalities;
  const ClassIndex& index;
  NodeKinds& kinds;
  bool assume_defined;
  std::size_t most_nodes;
  std::int64_t steps_left;
  bool made_progress = false;

  bool is_out_of_budget() const { return steps_left <= 0 || equalities.graph.size() >= most_nodes; }

  /// Returns the constant in that class, or null if there is none.
  const ClassIndex::Entry* constant_in(NodeId id) const {
    const ClassIndex::Entry& first = index[id].front();
    return kinds[first.kind].arity == 0 && kinds[first.kind].prototype ? &first : nullptr;
  }
  std::array<Value, max_children> constant_children(const ENode& node) const {
    std::array<Value, max_children> constants;
    for (std::size_t i = 0; i < kinds[node.kind].arity; ++i) {
      if (const auto* constant = constant_in(node.children[i]))
        constants[i] = kinds[constant->kind].prototype.result();
    }
    return constants;
  }
  bool is_defined(const ENode& node) const {
    const NodeKind& kind = kinds[node.kind];
    return kind.is_always_defined || NodeKinds::is_defined(kind, constant_children(node));
  }
};

class EGraphRule final : RuleEvaluator {
 public:
  using Entry = ClassIndex::Entry;

  /// Whether all the rule's ops fit an e-graph, and no C++ function computes one of its values.
  static bool is_usable(const RuleDescriptor& rule) {
    return !rule.is_opaque && std::ranges::all_of(rule.terms, [&](const RuleTerm& term) {
      if (term.kind == Kind::op) return fits_egraph(*term.op);
      if (term.kind == Kind::named)
        return is_any_of(rule[term.arguments[1]].kind, Kind::op, Kind::constant);
      return term.sort != Sort::values && (term.kind != Kind::call || term.sort != Sort::value);
    });
  }

  EGraphRule(SharedRule shared, NodeKinds& kinds, Context& context)
      : RuleEvaluator(*shared, context),
        shared_(std::move(shared)),
        registers_(rule().terms.size()) {
    std::vector<bool> is_bound(rule().terms.size(), false);
    for (const TermId id : rule().preorder) {
      const RuleTerm& term = rule()[id];
      if (term.kind == Kind::op || term.kind == Kind::constant)
        atoms_.push_back(plan_atom(id, kinds, is_bound));
      has_tests_ |=
          term.type != no_term || (term.sort != Sort::value && term.kind != Kind::wildcard);
    }
    has_tests_ |= rule().condition != no_term;
    result_ = plan_replacement(rule().replacement);
    keeps_inputs_ = keeps_inputs(rule().pattern);
  }

  using RuleEvaluator::failed_call;
  std::string_view name() const { return rule().name; }
  std::uint32_t root_op() const { return atoms_[0].op; }
  /// How many new equalities and refinements the rule has added.
  std::uint64_t applications = 0;

  /// Applies the rule to each match at `root` that has a fresh node. Earlier rounds saw the others.
  void apply(Round& round, const Entry& root) {
    round_ = &round;
    if (root.is_fresh || atoms_.size() > 1) try_entry(0, root, root.is_fresh);
  }

 private:
  /// What the pattern requires of one child of a matched node.
  struct Child {
    TermId term = no_term;      // The term of its atom, or a wildcard.
    TermId variable = no_term;  // The binder of its variable, if it has one.
    bool is_repeat = false;
  };
  /// An op or a constant of the pattern.
  struct Atom {
    TermId term;
    std::uint32_t op, arity = 0;
    std::array<Child, max_children> children{};
    TermId known_first = no_term;  // A bound variable that the first child must equal.
  };
  /// An op or a constant of the replacement.
  struct Step {
    TermId term;
    std::array<TermId, max_children> children{no_term, no_term, no_term};
    /// Whether nothing in the step is computed. Its kind then depends only on `types`, which seldom
    /// change between matches, so `kind` is cached.
    bool is_fixed = true;
    std::array<Type, max_children + 1> types{};
    std::optional<std::uint32_t> kind{};
  };
  /// The class and the type that a term is bound to, and for an atom the node that it matched.
  struct Register {
    NodeId id = 0;
    Type type;
    const Entry* entry = nullptr;
  };

  Atom plan_atom(TermId id, NodeKinds& kinds, std::vector<bool>& is_bound) const {
    const RuleTerm& term = rule()[id];
    if (term.kind == Kind::constant) return {id, kinds.number_of(term.constants->op, false)};
    Atom atom{id, kinds.number_of(term.op_id, term.op->layout.operands.fields != 0)};
    for (TermId argument : term.arguments) {
      if (rule()[argument].sort != Sort::value) continue;
      Child& child = atom.children[atom.arity++];
      const bool is_named = rule()[argument].kind == Kind::named;
      child.variable = rule()[is_named ? rule()[argument].arguments[0] : argument].binder;
      if (is_named) argument = rule()[argument].arguments[1];
      if (rule()[argument].kind != Kind::variable) child.term = argument;
      if (child.variable == no_term) continue;
      child.is_repeat = is_bound[child.variable];
      is_bound[child.variable] = true;
      if (atom.arity == 1 && child.is_repeat && term.swappable[0] == no_term)
        atom.known_first = child.variable;
    }
    return atom;
  }

  /// Appends the steps that build the term `id`. Returns the term whose register will hold the
  /// value.
  TermId plan_replacement(TermId id) {
    const RuleTerm& term = rule()[id];
    if (term.kind == Kind::variable) return term.binder;
    Step step{id};
    step.is_fixed = term.type == no_term;
    // As in the evaluator, a constant comes after the values that may give it its type.
    for (const bool constants : {false, true}) {
      std::size_t position = 0;
      for (const TermId argument : term.arguments) {
        const RuleTerm& each = rule()[argument];
        if (each.sort != Sort::value) {
          step.is_fixed &= each.kind == Kind::number || each.kind == Kind::attribute;
          continue;
        }
        if ((each.kind == Kind::constant && each.type == no_term) == constants)
          step.children[position] = plan_replacement(argument);
        ++position;
      }
    }
    steps_.push_back(step);
    return id;
  }

  /// Whether the replacement uses every input of this part of the pattern.
  bool keeps_inputs(TermId id) const {
    const RuleTerm& term = rule()[id];
    if (term.sort != Sort::value || term.kind == Kind::constant) return true;
    const TermId binder = rule()[term.kind == Kind::named ? term.arguments[0] : id].binder;
    const auto uses = [&](const Step& step) {
      return std::ranges::count(step.children, binder) != 0;
    };
    if (binder != no_term && (result_ == binder || std::ranges::any_of(steps_, uses))) return true;
    if (term.kind == Kind::named) return keeps_inputs(term.arguments[1]);
    return term.kind == Kind::op &&
           std::ranges::all_of(term.arguments, [&](TermId each) { return keeps_inputs(each); });
  }

  [[gnu::always_inline]] bool bind_children(const Atom& atom, const Entry& entry,
                                            std::uint32_t flip) {
    const NodeKind& kind = round_->kinds[entry.kind];
    for (std::uint32_t i = 0; i < atom.arity; ++i) {
      const Child& child = atom.children[i];
      const Register met{entry.children[i ^ flip], kind.operand_types[i]};
      if (child.is_repeat) {
        if (registers_[child.variable].id != met.id) return false;
      } else if (child.variable != no_term) {
        registers_[child.variable] = met;
      }
      if (child.term != no_term) registers_[child.term] = met;
    }
    return true;
  }

  void try_entry(std::size_t place, const Entry& entry, bool has_fresh) {
    const Atom& atom = atoms_[place];
    registers_[atom.term].entry = &entry;
    const bool has_two_orders =
        (entry.kind & ENode::commutes) != 0 && entry.children[0] != entry.children[1];
    for (std::uint32_t flip = 0; flip <= (has_two_orders ? 1U : 0U); ++flip) {
      if (!bind_children(atom, entry, flip)) continue;
      if (place + 1 == atoms_.size()) {
        replace();
      } else {
        match_from(place + 1, has_fresh);
      }
    }
  }

  void match_from(std::size_t place, bool has_fresh) {
    const Atom& atom = atoms_[place];
    const NodeId first = atom.known_first != no_term ? registers_[atom.known_first].id : 0;
    const std::span<const Entry> entries =
        round_->index.with(registers_[atom.term].id, atom.op, first);
    round_->steps_left -= 1 + std::ssize(entries);
    for (const Entry& entry : entries) {
      if (round_->is_out_of_budget()) return;
      const bool is_fresh = has_fresh || entry.is_fresh;
      if (is_fresh || place + 1 < atoms_.size()) try_entry(place, entry, is_fresh);
    }
  }

  const NodeKind& kind_at(TermId atom) const { return round_->kinds[registers_[atom].entry->kind]; }
  Type root_type() const { return kind_at(rule().pattern).type; }

  /// Fills the evaluator's slots as a match on real ops would. Returns false if a leaf does not
  /// match, or the condition does not hold.
  [[gnu::noinline]] bool load_slots() {
    root_types = {root_type()};
    for (const TermId id : rule().preorder) {
      const RuleTerm& term = rule()[id];
      if (term.sort != Sort::value) {
        if (!accepts(id).is_true()) return false;
      } else if (term.kind == Kind::constant) {
        slot(id) = kind_at(id).prototype.result();
        slot(term.arguments[0]) = term.constants->read(value_at(id));
        if (slot(term.arguments[0]).index() == 0) return false;
      } else if (term.kind != Kind::named && id != rule().pattern) {
        const TermId holder = term.kind == Kind::variable ? term.binder : id;
        slot(id) = round_->kinds.placeholder(registers_[holder].type, holder);
      }
      for (const TermId argument : term.kind == Kind::op ? term.arguments : std::vector<TermId>()) {
        const FieldInfo& field = term.op->fields[rule()[argument].field];
        if (field.attribute != nullptr)
          slot(argument) = read_field(kind_at(id).prototype, *term.op, field);
      }
    }
    return applies().is_true();
  }

  /// Builds the step's op to find its kind.
  [[gnu::noinline]] std::optional<std::uint32_t> find_kind(const Step& step) {
    NodeKinds& kinds = round_->kinds;
    if (!has_tests_) load_slots();
    for (const Step* earlier = steps_.data(); earlier != &step; ++earlier)
      slot(earlier->term) = kinds.placeholder(registers_[earlier->term].type, earlier->term);
    const RuleTerm& term = rule()[step.term];
    const QuietDiagnostics quiet(context());
    Builder builder = kinds.builder();
    const TrialEdits trial(builder.insertion_point());
    Operation op;
    if (term.kind == Kind::op) {
      for (const TermId argument : term.arguments) {
        if (rule()[argument].kind == Kind::variable && rule()[argument].sort == Sort::value)
          slot(argument) = compute(argument);
      }
      op = create_op(builder, step.term);
    } else if (const auto [type, datum] = compute_constant(step.term); type) {
      if (const Value constant = term.constants->create(builder, type, datum))
        op = constant.defining_op();
    }
    if (!op || !fits_egraph(*op.impl()->info->descriptor)) return std::nullopt;
    return kinds.of(op);
  }

  /// Updates the step's kind unless the cached one is valid. Returns false if the op cannot be
  /// built.
  [[gnu::always_inline]] bool resolve_kind(Step& step) {
    std::array<Type, max_children + 1> types{{{}, {}, {}, root_type()}};
    for (std::size_t i = 0; i < max_children && step.children[i] != no_term; ++i)
      types[i] = registers_[step.children[i]].type;
    if (const TermId like = rule()[step.term].like; like != no_term)
      types[0] = registers_[like].type;
    if (!step.is_fixed || types != step.types) [[unlikely]] {
      step.types = types;
      step.kind = find_kind(step);
    }
    if (step.kind) registers_[step.term].type = round_->kinds[*step.kind].type;
    return step.kind.has_value();
  }

  void replace() {
    if (has_tests_ && !load_slots()) return;
    for (Step& step : steps_) {
      if (!resolve_kind(step)) return;
    }
    if (registers_[result_].type != root_type()) return;
    Equalities& equalities = round_->equalities;
    for (const Step& step : steps_)
      registers_[step.term].id = equalities.add({*step.kind, children_of(step)});
    round_->steps_left -= std::ssize(steps_);
    const NodeId root = registers_[rule().pattern].entry->id;
    if (!equalities.relate(root, registers_[result_].id, round_->assume_defined || is_equation(),
                           [&] { return reason(); }))
      return;
    round_->made_progress = true;
    ++applications;
  }

  Children children_of(const Step& step) const {
    Children children{};
    for (std::size_t i = 0; i < max_children && step.children[i] != no_term; ++i)
      children[i] = registers_[step.children[i]].id;
    return children;
  }

  /// Whether the match is an equality, and not just a refinement. It is if the pattern is defined
  /// unless an input is poison, and the replacement propagates poison from every input. The other
  /// direction holds because every rule refines.
  bool is_equation() const {
    const auto is_defined = [&](const Atom& atom) {
      return round_->is_defined(*registers_[atom.term].entry);
    };
    const auto is_strict = [&](const Step& step) { return round_->kinds[*step.kind].is_strict; };
    return keeps_inputs_ && std::ranges::all_of(atoms_, is_defined) &&
           std::ranges::all_of(steps_, is_strict);
  }

  [[gnu::noinline]] MergeHistory::Reason reason() const {
    MergeHistory::Reason reason{name(), {}};
    for (const Atom& atom : atoms_) {
      Children met{}, named{};
      for (std::size_t i = 0; i < atom.arity; ++i) {
        const auto [term, variable, is_repeat] = atom.children[i];
        const Register& held = registers_[term != no_term ? term : variable];
        met[i] = held.entry != nullptr ? held.entry->id : held.id;
        named[i] = variable != no_term ? registers_[variable].id : met[i];
      }
      reason.premises.push_back({registers_[atom.term].entry->id, met});
      if (named != met) reason.premises.push_back({registers_[atom.term].entry->id, named});
    }
    for (const Step& step : steps_)
      reason.premises.push_back({registers_[step.term].id, children_of(step)});
    return reason;
  }

  // `one_use` always holds here: a use count only affects cost, which extraction weighs.
  Numeric has_one_use(TermId, Value) override { return true; }

  SharedRule shared_;
  std::vector<Atom> atoms_;
  std::vector<Step> steps_;
  std::vector<Register> registers_;
  TermId result_ = no_term;
  bool has_tests_ = false, keeps_inputs_ = false;
  Round* round_ = nullptr;
};

}  // namespace graft::detail
