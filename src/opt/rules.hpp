// Rules in text, for the commands and for Python. These are compiled once, here.
#pragma once

#include <graft/opt.hpp>

namespace graft::opt {

/// A mistake in a text of rules. The message has the place, the cause and a caret.
struct RulesError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// All the rules and patterns that the registry has, other than those loaded from files.
PatternSet compiled_rules(const OptRegistry& registry);

/// Throws RulesError.
PatternSet read_rules(Context& context, const std::string& name, std::string_view text,
                      const PatternSet& functions_from);
/// Of several files, in their order.
PatternSet load_rules(Context& context, const std::vector<std::string>& paths,
                      const PatternSet& functions_from);
std::string rules_as_text(const PatternSet& rules, std::string_view dialect = {});

/// Adds the pass `saturate`.
void register_saturate(OptRegistry& registry);

}  // namespace graft::opt
