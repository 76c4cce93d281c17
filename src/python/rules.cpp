// Binds the parser and the prover of textual rules, for `graft.Rules` and `graft.prove`.
#include "opt/rules.hpp"

#include <nanobind/stl/tuple.h>

#include <graft/dialect/size.hpp>

#include "codegen/or_throw.hpp"
#include "compile/stages/tensor_passes.hpp"
#include "opt/prove.hpp"
#include "python/workspace.hpp"
#include "system/interrupt.hpp"

namespace graft::python {
namespace {

/// Returns `rules` followed by the rules parsed from `text`. Those may call the named functions of
/// Graft's own rules.
PatternSet with_text(const PatternSet& rules, const nb::bytes& text, const std::string& name) try {
  Workspace scratch;
  scratch.context.load<size::Dialect>();
  const PatternSet stock = opt::compiled_rules(scratch.registry).add(runtime::tensor_rules());
  return PatternSet(rules).add(
      opt::read_rules(scratch.context, name, {text.c_str(), text.size()}, stock));
} catch (const opt::RulesError& error) {
  throw Error(error.what());
}

}  // namespace

void bind_rules(nb::module_& module) {
  nb::class_<PatternSet>(module, "RuleSet")
      .def(nb::init<>())
      .def("with_text", with_text)
      .def("__len__", &PatternSet::size)
      .def("__str__", [](const PatternSet& rules) { return to_python(opt::rules_as_text(rules)); });

  module.def(
      "prove", [](const PatternSet& rules, const std::vector<unsigned>& widths, double seconds) {
        std::vector<opt::ProofLine> lines;
        {
          Workspace scratch;
          const runtime::InterruptScope interruptible(handle_signals);
          const WithoutGil released;
          (void)runtime::or_throw(scratch.context, [&] {
            return opt::prove_each(scratch.context, rules, widths, seconds,
                                   [&](const opt::ProofLine& line) { lines.push_back(line); });
          });
        }
        std::vector<std::tuple<nb::str, std::string_view, nb::str>> proofs;
        proofs.reserve(lines.size());
        for (const opt::ProofLine& line : lines)
          proofs.emplace_back(to_python(line.rule), line.verdict, to_python(line.detail));
        return proofs;
      });
}

}  // namespace graft::python
