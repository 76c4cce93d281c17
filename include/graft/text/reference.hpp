// Reference pages in Markdown, made from the declarations.
#pragma once

#include <algorithm>
#include <graft/ir.hpp>
#include <string>

namespace graft {
namespace detail {

inline std::string describe_field(const FieldInfo& field) {
  constexpr std::string_view kinds[]{"operand", "result", "attribute", "region", "successor"};
  const bool optional = field.arity == Arity::optional ||
                        (field.attribute != nullptr && field.attribute->has_default);
  return concat(optional                         ? "optional "
                : field.arity == Arity::variadic ? "variadic "
                                                 : "",
                kinds[static_cast<int>(field.kind)], " | ",
                field.attribute != nullptr    ? field.attribute->description
                : field.constraint != nullptr ? field.constraint->description
                : holds_values(field.kind)    ? "any type"
                                              : "");
}

inline void describe_op(TextWriter& out, const OpDescriptor& op) {
  constexpr std::pair<Traits, std::string_view> trait_names[]{
      {pure, "pure"},
      {reads, "reads"},
      {writes, "writes"},
      {allocates, "allocates"},
      {effects_of_regions, "effects_of_regions"},
      {commutative, "commutative"},
      {same_types, "same_types"},
      {constant_like, "constant_like"},
      {terminator, "terminator"},
      {return_like, "return_like"},
      {trap_like, "trap_like"},
      {branch_like, "branch_like"},
      {loop_like, "loop_like"},
      {speculatable, "speculatable"},
      {poison_like, "poison_like"},
      {isolated, "isolated"},
      {no_terminator, "no_terminator"},
      {single_block, "single_block"},
      {graph_regions, "graph_regions"},
      {symbol_table, "symbol_table"}};
  std::vector<std::string_view> traits;
  for (const auto& [trait, name] : trait_names) {
    if (has_any(op.spec.traits, trait)) traits.push_back(name);
  }
  out << "\n## `" << op.spec.name << "`\n";
  if (!op.spec.summary.empty()) out << '\n' << op.spec.summary << '\n';
  std::vector<std::string> facts;
  if (!traits.empty())
    facts.push_back(concat("Traits: `", TextWriter().list(traits, "`, `").view(), "`."));
  if (!op.interface_names.empty()) {
    facts.push_back(
        concat("Interfaces: `", TextWriter().list(op.interface_names, "`, `").view(), "`."));
  }
  if (op.fold != nullptr) facts.emplace_back("It folds.");
  if (!facts.empty()) (out << '\n').list(facts, " ") << '\n';
  if (op.syntax != nullptr && !op.syntax->format_text.empty())
    out << "\nSyntax: `` " << op.syntax->format_text << " ``\n";
  if (!op.fields.empty()) out << "\n| Field | Kind | Accepts |\n|---|---|---|\n";
  for (const FieldInfo& field : op.fields)
    out << "| `" << field.name << "` | " << describe_field(field) << " |\n";
}

}  // namespace detail

/// Returns the Markdown page of the loaded ops and types of `dialect`, sorted by name. `rules` is
/// text from `print_rules`, which ends the page. Fails if the dialect is not loaded.
[[gnu::noinline]] inline FailureOr<std::string> dialect_reference(Context& context,
                                                                  std::string_view dialect,
                                                                  std::string_view rules = {}) {
  const auto select = [prefix = std::string(dialect) + '.'](auto members) {
    std::erase_if(members,
                  [&](const auto* member) { return !member->spec.name.starts_with(prefix); });
    std::sort(members.begin(), members.end(),
              [](const auto* a, const auto* b) { return a->spec.name < b->spec.name; });
    return members;
  };
  const auto types = select(context.impl().types());
  const auto ops = select(context.impl().ops());
  if (ops.empty() && types.empty())
    return context.error({}, "no dialect named '", dialect, "' is loaded");

  TextWriter out;
  out << "# The `" << dialect << "` dialect\n\nGenerated from the declarations by `--reference "
      << dialect << "`.\n";
  for (const detail::TypeDescriptor* type : types) {
    out << "\n## `!" << type->spec.name << "`\n";
    if (!type->spec.summary.empty()) out << '\n' << type->spec.summary << '\n';
    if (!type->field_names.empty()) out << "\nFields: `" << type->field_names << "`.\n";
  }
  for (const detail::OpDescriptor* op : ops) detail::describe_op(out, *op);
  if (!rules.empty()) out << "\n## Rules\n\n```\n" << rules << "```\n";
  return out.take();
}

}  // namespace graft
