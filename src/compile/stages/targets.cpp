// The stock loop passes are instantiated here alone, so their front end for text is here too.
#include <graft/ir/diagnostic.hpp>
#include <graft/loop/parse.hpp>
#include <graft/runtime/error.hpp>
#include <graft/target/cuda.hpp>
#include <graft/target/host.hpp>

#include "compile/loop_text.hpp"

[[gnu::cold]] std::string graft::runtime::run_loop_passes(std::string_view file,
                                                          std::string_view text,
                                                          std::span<const std::string> passes,
                                                          const Target& target) {
  using detail::concat;
  loop::ParseError error;
  auto funcs = loop::parse_funcs(text, error);
  if (!funcs) throw Error(concat(file, ':', error.line, ':', error.column, ": ", error.message));
  std::vector<loop::NamedPass> known = stock_loop_passes(target);
  known.push_back({"verify", [&](const loop::Func& func) {
                     if (const auto fault = loop::find_fault(func))
                       throw Error(concat(file, ": kernel ", func.name, ' ', *fault));
                     return success();
                   }});
  for (const std::string& name : passes) {
    const auto pass = std::ranges::find(known, name, &loop::NamedPass::name);
    if (pass == known.end()) {
      std::string names;
      for (const loop::NamedPass& each : known)
        names += concat(names.empty() ? "" : ", ", each.name);
      throw Error(concat("unknown loop pass '", name, "'; there are ", names));
    }
    for (loop::Func& func : *funcs) {
      if (failed(pass->run(func))) throw Error(concat("pass '", name, "' failed on ", func.name));
    }
  }
  std::string printed;
  for (const loop::Func& func : *funcs)
    printed += (printed.empty() ? "" : "\n") + loop::to_string(func);
  return printed;
}

std::vector<graft::loop::NamedPass> graft::runtime::stock_loop_passes(const Target& target) {
  std::vector<loop::NamedPass> passes = target.kind.loop_passes(target);
  for (loop::NamedPass& pass : Target::Kind::cuda.loop_passes(target)) {
    if (std::ranges::count(passes, pass.name, &loop::NamedPass::name) == 0)
      passes.push_back(std::move(pass));
  }
  return passes;
}
