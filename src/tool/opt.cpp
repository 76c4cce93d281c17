// `graft opt` and `graft prove`, and the rules that the other commands load.
#include <graft/dialect/size.hpp>
#include <graft/loop/simplify.hpp>
#include <graft/opt.hpp>
#include <graft/rewrite/term_rules_as_ops.hpp>
#include <graft/shape/simplifier_laws.hpp>

#include "compile/stages/tensor_passes.hpp"
#include "opt/rules.hpp"
#include "tool/commands.hpp"

namespace graft::tool {

int opt_command(int argc, const char* const* argv) {
  const bool proves = argc > 1 && std::string_view(argv[1]) == "prove";
  return opt_main(argc, argv, [proves](OptRegistry& registry) {
    Context& context = registry.context;
    runtime::register_tensor_dialects(context, registry.passes);
    context.load<size::Dialect>();
    registry.other_rules.add(runtime::tensor_rules())
        .add(as_op_rules<std::int64_t>(detail::laws::simplifier, context, "size"));
    // The elements of loops mean what those of `prim` ops do.
    if (proves)
      registry.other_rules.add(
          as_op_rules<Numeric>(loop::detail::element_rules, context, "prim", "loop."));
  });
}

std::shared_ptr<const PatternSet> load_tensor_rules(const std::vector<std::string>& paths) {
  Context context;
  PassRegistry unused;
  runtime::register_tensor_dialects(context, unused);
  return std::make_shared<PatternSet>(opt::load_rules(context, paths, runtime::tensor_rules()));
}

}  // namespace graft::tool
