// A rule as data: the one form behind rules in C++, in text and in Python. It is printed, applied,
// tested, proved and used in e-graphs. It belongs to no context.
//
//   addi(addi(x, c1), c2) => addi(x, c1 + c2)
//
// has the terms   op(op(variable, constant(variable)), constant(variable))
// and             op(variable, constant(call(variable, variable))).
#pragma once

#include <graft/rewrite/describe.hpp>
#include <memory>

namespace graft::detail {

/// One node of a rule's pattern, replacement or condition.
struct RuleTerm {
  enum class Kind : std::uint8_t {
    op,         ///< Its arguments are some of its fields, in their order.
    list,       ///< The values of a variadic field, or what replaces several results.
    variable,   ///< `binder` is its first occurrence.
    wildcard,   //
    named,      ///< A variable and a pattern, which both match the same value.
    constant,   ///< The result of a constant op. Its argument is the value that the op holds.
    number,     //
    attribute,  ///< A literal attribute or type, as `text`.
    call        ///< A call of `function` if that is set, and otherwise of `builtin`.
  };

  Kind kind;
  Sort sort{};
  std::vector<TermId> arguments{};
  std::uint8_t field = 0;  ///< The index of this term among the fields of the enclosing op.
  TermId type = no_term;   ///< The type of its value, if the rule states one.
  std::string text{};      ///< The text of a literal attribute, or the name of a variable.

  const OpDescriptor* op = nullptr;
  std::uint64_t op_id = 0;
  std::uint32_t result = 0;
  StoreDefaults defaults = nullptr;  ///< If null, an attribute that is left out is all zeros.

  TermId binder = no_term;
  const ConstantAccess* constants = nullptr;
  TermId like = no_term;  ///< A new constant has the type of this term's value, or else the root's.
  Numeric number{};
  std::uint64_t enum_bits = 0;  ///< The stored form of a literal enum.
  std::optional<Builtin> builtin{};
  std::optional<RuleFunction> function{};

  // `RuleDescriptor::complete` derives the following fields for the terms of the pattern.

  /// The two arguments of a commutative op that may change places.
  std::array<TermId, 2> swappable{no_term, no_term};
  bool has_plain_operands = false;  ///< The op's arguments are exactly its operands.
  bool is_plain_integer = false;    ///< The constant is an integer, and must equal a literal.
};

inline bool is_enum(const AttributeInfo& attribute) {
  return attribute.description == "enum" && !attribute.is_optional;
}

/// Returns the sort of a field's argument in a rule. An optional operand is a list of at most one.
inline Sort sort_of(const FieldInfo& field) {
  if (field.attribute != nullptr) return Sort(*field.attribute);
  return field.arity == Arity::one ? Sort::value : Sort::values;
}

/// Whether the field is an enum declared before an operand, which rule text writes by position.
inline bool is_leading_enum(const OpDescriptor& op, std::size_t field) {
  return op.fields[field].attribute != nullptr && is_enum(*op.fields[field].attribute) &&
         std::ranges::count(op.fields.subspan(field), FieldKind::operand, &FieldInfo::kind) != 0;
}

/// Whether `name` is `c`, alone or followed by digits. Such a variable matches a constant.
inline bool names_constant(std::string_view name) {
  return name.starts_with('c') && std::ranges::all_of(name.substr(1), is_digit);
}

struct RuleDescriptor {
  using Kind = RuleTerm::Kind;

  std::string name;
  int benefit = 1;
  std::vector<RuleTerm> terms;
  TermId pattern = no_term, replacement = no_term, condition = no_term;
  /// The terms of the pattern, in preorder.
  std::vector<TermId> preorder;
  /// Whether the rule is written in C++. Such a rule applies even where its replacement would be
  /// ill-typed; a rule in text does not.
  bool is_compiled = false;
  /// Whether some part has a C++ type that a Datum cannot hold. Then only the compiled form can
  /// run.
  bool is_opaque = false;
  bool has_tests = false;  ///< Whether it has a condition, or its pattern states a type.
  /// Keeps alive the objects that hold the functions which the rule calls.
  std::vector<std::shared_ptr<const void>> owners;

  const RuleTerm& operator[](TermId id) const { return terms[id]; }
  TermId add(RuleTerm term) {
    terms.push_back(std::move(term));
    return static_cast<TermId>(terms.size() - 1);
  }

  /// Calls `visit` on `root` and all terms below it, in preorder. Stated types are not visited.
  template <class Visit>
  void walk(TermId root, const Visit& visit) const {
    if (root == no_term) return;
    visit(root);
    for (const TermId argument : terms[root].arguments) walk(argument, visit);
  }

  /// Fills in the derived fields. Call it once all terms have been added.
  [[gnu::noinline]] void complete() {
    walk(pattern, [&](TermId id) { preorder.push_back(id); });
    has_tests = condition != no_term;
    for (const TermId id : preorder) {
      RuleTerm& term = terms[id];
      has_tests |= term.type != no_term;
      if (term.kind == Kind::op) survey_operands(term);
      if (term.kind != Kind::constant || term.constants == nullptr) continue;
      const RuleTerm& held = terms[term.arguments[0]];
      term.is_plain_integer = held.kind == Kind::number && held.number.format().is_signed() &&
                              term.constants->plain.is_signed();
    }
    walk(replacement, [&](TermId id) {
      for (const TermId argument : terms[id].arguments) {
        if (terms[argument].kind == Kind::constant)
          terms[argument].like = type_source_of(id, argument);
      }
    });
  }

 private:
  void survey_operands(RuleTerm& term) const {
    const FieldCount operands = term.op->layout.operands;
    if (operands.flexible != 0) return;
    term.has_plain_operands = term.arguments.size() == operands.fields;
    if (!has_any(term.op->spec.traits, commutative) || operands.fields != 2) return;
    for (const TermId id : term.arguments) {
      const FieldInfo& field = term.op->fields[terms[id].field];
      if (field.kind == FieldKind::operand) term.swappable[field.position] = id;
    }
  }

  // Returns the term whose type a new constant takes: its last sibling that is a value. In text the
  // sibling must have the same type constraint, so that a select's condition is not picked; failing
  // that, it is the matched constant from which the new one is computed.
  TermId type_source_of(TermId parent, TermId constant) const {
    const RuleTerm& around = terms[parent];
    if (parent == replacement && around.kind == Kind::list) return no_term;
    const auto constraint_of = [&](TermId id) {
      const bool matters = !is_compiled && around.kind == Kind::op;
      return matters ? around.op->fields[terms[id].field].constraint : nullptr;
    };
    TermId model = no_term;
    for (const TermId id : around.arguments) {
      const RuleTerm& term = terms[id];
      const bool has_type = term.kind != Kind::constant || term.type != no_term;
      if (term.sort == Sort::value && has_type && constraint_of(id) == constraint_of(constant))
        model = term.kind == Kind::variable ? term.binder : id;
    }
    if (is_compiled) return model;
    walk(constant, [&](TermId id) {
      for (const TermId matched : preorder) {
        if (model == no_term && terms[matched].kind == Kind::constant &&
            terms[id].kind == Kind::variable && terms[matched].arguments[0] == terms[id].binder)
          model = matched;
      }
    });
    return model;
  }
};

/// A descriptor with shared ownership, as a PatternSet holds it for an interpreted rule.
using SharedRule = std::shared_ptr<const RuleDescriptor>;

}  // namespace graft::detail
