// Reads the `expected-...` comments of a file, and matches them with its diagnostics.
#include "opt/expectations.hpp"

#include <algorithm>
#include <graft/ir/text_reader.hpp>
#include <graft/support/lines.hpp>
#include <map>

namespace graft::opt {
namespace {

struct Expectation {
  Severity severity;
  std::string_view text;
  std::int64_t line;  // The diagnostic's line, or 0 if it has no location in the file.
  Location written;
  bool met = false;
};

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(detail::take_line(text));
  return lines;
}

bool is_only_an_expectation(std::string_view line) {
  return line.find("expected-") != line.npos &&
         line.substr(line.find_first_not_of(" \t")).starts_with("//");
}

/// Reads the optional `@...` after `expected-error`, and moves `index` to the line that it names.
/// Returns false if it is malformed.
bool read_place(TextReader& in, const std::vector<std::string_view>& lines, std::int64_t& index,
                bool& unknown) {
  if (!in.consume("@")) return true;
  unknown = in.keyword("unknown");
  if (unknown) return true;
  const bool above = in.keyword("above");
  if (above || in.keyword("below")) {
    do {
      index += above ? -1 : 1;
    } while (index >= 0 && index < std::ssize(lines) && is_only_an_expectation(lines[index]));
    return true;
  }
  in.consume("+");
  const FailureOr<std::int32_t> offset = in.integer<std::int32_t>();
  index += offset.value_or(0);
  return offset.has_value();
}

}  // namespace

LogicalResult check_expectations(Context& context, std::string_view name, std::string_view text,
                                 std::uint32_t first_line,
                                 const std::vector<Diagnostic>& diagnostics) {
  bool agrees = true;
  const std::vector<std::string_view> lines = lines_of(detail::without_byte_order_mark(text));
  std::vector<Expectation> expectations;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::size_t at = lines[i].find("expected-", lines[i].find("//"));
    if (at == text.npos) continue;
    for (const Severity severity :
         {Severity::error, Severity::warning, Severity::remark, Severity::note}) {
      TextReader in(context, lines[i].substr(at + std::string_view("expected-").size()));
      if (!in.keyword(name_of(severity))) continue;
      const Location written = context.location(name, first_line + i, at + 1);
      auto index = static_cast<std::int64_t>(i);
      bool unknown = false;
      if (read_place(in, lines, index, unknown) && in.consume("{{") &&
          in.rest().rfind("}}") != text.npos) {
        expectations.push_back({severity, in.rest().substr(0, in.rest().rfind("}}")),
                                unknown ? 0 : first_line + index, written});
      } else {
        agrees =
            succeeded(context.error(written, "write this as expected-", severity, " @+1 {{text}}"));
      }
    }
  }

  std::multimap<std::int64_t, Expectation*> unmet;  // By line.
  for (Expectation& each : expectations) unmet.emplace(each.line, &each);
  for (const Diagnostic& diagnostic : diagnostics) {
    const std::int64_t line = diagnostic.location.name() == name ? diagnostic.location.line() : 0;
    const auto [first, last] = unmet.equal_range(line);
    const auto match = std::find_if(first, last, [&](const auto& entry) {
      return entry.second->severity == diagnostic.severity &&
             diagnostic.message.find(entry.second->text) != text.npos;
    });
    if (match != last) {
      match->second->met = true;
      unmet.erase(match);
    } else if (diagnostic.severity != Severity::note) {
      agrees = succeeded(context.error(diagnostic.location, "unexpected ", diagnostic.severity,
                                       ": ", diagnostic.message));
    }
  }
  for (const Expectation& each : expectations) {
    if (!each.met)
      agrees = succeeded(context.error(each.written, "the expected ", each.severity, " \"",
                                       each.text, "\" did not come"));
  }
  return success(agrees);
}

}  // namespace graft::opt
