// The loop passes are instantiated here alone, so their text front end is here too.
#include <graft/loop/parse.hpp>
#include <graft/pipeline/lower.hpp>
#include <graft/runtime/error.hpp>

#include "runtime/loop_text.hpp"

[[gnu::cold]] std::string graft::runtime::run_loop_passes(std::string_view file,
                                                          std::string_view text,
                                                          std::span<const std::string> passes,
                                                          const Target& target) {
  loop::ParseError error;
  auto funcs = loop::parse_funcs(text, error);
  if (!funcs)
    throw Error(detail::concat(file, ':', error.line, ':', error.column, ": ", error.message));
  for (const std::string& name : passes) {
    const auto* pass =
        std::ranges::find(loop::detail::standard_passes, name, &loop::detail::NamedPass::name);
    if (pass == loop::detail::standard_passes.end()) {
      std::string known;
      for (const loop::detail::NamedPass& each : loop::detail::standard_passes)
        known += detail::concat(known.empty() ? "" : ", ", each.name);
      throw Error(detail::concat("unknown loop pass '", name, "'; there are ", known));
    }
    for (loop::Func& func : *funcs) {
      if (failed(pass->run(func, target)))
        throw Error(detail::concat("pass '", name, "' failed on ", func.name));
    }
  }
  std::string printed;
  for (const loop::Func& func : *funcs)
    printed += (printed.empty() ? "" : "\n") + loop::to_string(func);
  return printed;
}
