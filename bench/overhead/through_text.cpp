#include "through_text.hpp"

#include <graft/rewrite/parse_rules.hpp>

graft::PatternSet overhead::through_text(graft::Context& context, const graft::PatternSet& rules) {
  // The names of rules in text must differ, so each gets a number.
  std::string text = print_rules(rules);
  for (std::size_t at = 0; (at = text.find(": ", at)) != text.npos; at = text.find('\n', at))
    text.insert(at, std::to_string(at));
  return parse_rules(context, text).value();
}
