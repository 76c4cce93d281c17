// Rules as text, for the commands and for Python. Their parser and printer are compiled once, here.
#pragma once

#include <graft/opt.hpp>

namespace graft::opt {

/// An error in a text of rules. The message has the location, the cause and a caret.
struct RulesError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Returns all the registry's rules and patterns, except those loaded from files.
PatternSet compiled_rules(const OptRegistry& registry);

/// Parses rules, which may call the named functions of `functions_from`. Throws `RulesError`.
PatternSet read_rules(Context& context, const std::string& name, std::string_view text,
                      const PatternSet& functions_from);
/// Reads the rules of several files, in the order given.
PatternSet load_rules(Context& context, const std::vector<std::string>& paths,
                      const PatternSet& functions_from);
std::string rules_as_text(const PatternSet& rules, std::string_view dialect = {});

/// Adds the pass `saturate`.
void register_saturate(OptRegistry& registry);

}  // namespace graft::opt
