// Converts rules on expression trees to rules on ops, so that they can be printed and proved.
//
//   rule("add-zero", x + 0, x)    =>    rule add-zero: dialect.add(x, 0) => x
#pragma once

#include <graft/rewrite/derive.hpp>
#include <graft/rewrite/interpreter.hpp>
#include <graft/rewrite/term_rules.hpp>

namespace graft {

/// Returns the rules of `table` as rules on ops. A node stands for the loaded op `dialect.NAME`,
/// where `name_of(kind)` gives NAME. `Number` is the type of the trees' constants. `prefix` is put
/// before each rule's name.
template <class Number, class... Rules>
PatternSet as_op_rules(const PatternTable<Rules...>& table, Context& context,
                       std::string_view dialect, std::string_view prefix = {}) {
  using namespace detail;
  const auto kept = std::make_shared<const PatternTable<Rules...>>(table);
  const auto objects = boost::hana::unpack(kept->patterns, [](const Rules&... rule) {
    return std::array<const void*, sizeof...(Rules)>{&rule...};
  });
  constexpr std::array<DescribeRule, sizeof...(Rules)> describers{
      syntax::describe_rule<syntax::TreeConstant<Number>, Rules>...};
  const auto find_op = [&](std::string_view name) -> const OpDescriptor& {
    const OpInfo* info = context.impl().find_op(concat(dialect, '.', name));
    require(info != nullptr && info->descriptor != nullptr,
            "as_op_rules: no loaded op has the name of a node");
    return *info->descriptor;
  };
  std::vector<BoundPattern> rules(sizeof...(Rules));
  for (const PatternEntry& entry : kept->entries) {
    RuleDescriptor rule =
        RuleDeriver::derive(entry, describers[entry.index], objects[entry.index], find_op);
    require(!rule.is_opaque, "as_op_rules: a rule computes with a type that no attribute has");
    rule.name.insert(0, prefix);
    rule.owners.push_back(kept);
    rules[entry.index] = interpreted(std::make_shared<RuleDescriptor>(std::move(rule)));
  }
  return PatternSet().add(rules);
}

}  // namespace graft
