// Selects the rules that `opt prove` names, and runs the prover on them.
#include "opt/prove.hpp"

#include <graft/check/prove.hpp>

#include "opt/rules.hpp"
#include "system/output.hpp"

namespace graft::opt {

LogicalResult prove_each(Context& context, const PatternSet& rules,
                         const std::vector<unsigned>& widths, double seconds,
                         FunctionRef<void(const ProofLine&)> report) {
  const ProveOptions options{widths.empty() ? ProveOptions().widths : widths, seconds};
  return prove(context, rules, options, [&](const Proof& proof) {
    report({proof.rule, proof.verdict_name(), proof.detail});
  });
}

int prove_command(const ProveArguments& arguments, OptRegistry& registry) {
  const PatternSet compiled = compiled_rules(registry);
  const PatternSet all =
      arguments.files.empty() ? compiled : load_rules(registry.context, arguments.files, compiled);
  std::vector<detail::BoundPattern> chosen = all.in_order();
  std::erase_if(chosen, [&](const detail::BoundPattern& pattern) {
    const detail::SharedRule rule = detail::descriptor_of(pattern);
    const auto allows = [](const std::vector<std::string>& list, std::string_view name) {
      return list.empty() || std::ranges::count(list, name) != 0;
    };
    return !rule || !allows(arguments.dialects, detail::dialect_of(*rule)) ||
           !allows(arguments.names, rule->name);
  });
  for (const std::string& name : arguments.names) {
    if (std::ranges::count(chosen, name, &detail::BoundPattern::name) == 0)
      throw std::runtime_error("there is no rule named " + detail::spell_rule_name(name));
  }
  if (chosen.empty()) throw std::runtime_error("there is no rule to prove");

  ProveOptions options;
  if (!arguments.widths.empty()) options.widths = arguments.widths;
  options.seconds = arguments.seconds.value_or(options.seconds);
  const auto proofs =
      prove(registry.context, PatternSet().add(chosen), options,
            [](const Proof& proof) { runtime::write_output("-", proof.str() + '\n'); });
  return proofs && std::ranges::all_of(*proofs, &Proof::is_proved) ? 0 : 1;
}

}  // namespace graft::opt
