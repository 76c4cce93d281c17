// Reads and prints rules as text, and registers the pass `saturate`.
#include "opt/rules.hpp"

#include <graft/egraph/saturate.hpp>
#include <graft/rewrite/parse_rules.hpp>

#include "system/output.hpp"

namespace graft::opt {
namespace {

/// The fields of `SaturateOptions`, and whether to use the built-in (`stock`) rules too.
struct SaturatePassOptions {
  std::uint32_t nodes = SaturateOptions{}.nodes, rounds = SaturateOptions{}.rounds;
  bool assume_defined = false, explain = false;
  bool stock = true;
  GRAFT_FIELDS(SaturatePassOptions, nodes, rounds, assume_defined, explain, stock);
};

}  // namespace

PatternSet compiled_rules(const OptRegistry& registry) {
  return PatternSet(registry.canonicalization).add(registry.other_rules);
}

PatternSet read_rules(Context& context, const std::string& name, std::string_view text,
                      const PatternSet& functions_from) {
  DiagnosticCapture errors(context);
  FailureOr<PatternSet> rules = parse_rules(context, text, {name, functions_from});
  if (rules) return std::move(*rules);
  std::string message = with_source(errors.diagnostics().back(), name, text);
  throw RulesError(message.erase(message.find_last_not_of('\n') + 1));
}

PatternSet load_rules(Context& context, const std::vector<std::string>& paths,
                      const PatternSet& functions_from) {
  PatternSet all;
  for (const std::string& path : paths)
    all.add(read_rules(context, path == "-" ? "<stdin>" : path, runtime::read_input(path),
                       functions_from));
  return all;
}

std::string rules_as_text(const PatternSet& rules, std::string_view dialect) {
  return print_rules(rules, dialect);
}

void register_saturate(OptRegistry& registry) {
  registry.passes.add<SaturatePassOptions>(
      "saturate",
      "Find the cheapest form that the rules allow; stock=false takes only those of --rules",
      [&registry](PassPipeline& pipeline, const SaturatePassOptions& options) {
        PatternSet rules = registry.loaded_rules;
        if (options.stock) rules.add(registry.canonicalization);
        pipeline.add(Saturate(std::move(rules), {options.nodes, options.rounds,
                                                 options.assume_defined, options.explain}));
      });
}

}  // namespace graft::opt
