// Registers the standard passes, and loads plugins.
#include "opt/standard.hpp"

#include <dlfcn.h>

#include <graft/transform/optimize.hpp>
#include <stdexcept>

#include "opt/rules.hpp"

namespace graft::opt {
namespace {

PatternSet all_canonicalization(const OptRegistry& registry) {
  return PatternSet(registry.loaded_rules).add(registry.canonicalization);
}

}  // namespace

void register_standard(OptRegistry& registry) {
  registry.impl = [](OptRegistry& self, const std::string& name, const std::string& summary,
                     const PatternSet& patterns) {
    self.passes.add<GreedyRewriteConfig>(
        name, summary, [name, patterns](PassPipeline& pipeline, const GreedyRewriteConfig& config) {
          pipeline.add(PatternRewritePass(name, patterns, config));
        });
  };
  registry.passes.add<GreedyRewriteConfig>(
      "canonicalize", "Fold, simplify and erase dead ops",
      [&registry](PassPipeline& pipeline, const GreedyRewriteConfig& config) {
        pipeline.add(Canonicalize(all_canonicalization(registry), config));
      });
  registry.passes.add<GreedyRewriteConfig>(
      "apply-rules", "Apply only the rules of --rules",
      [&registry](PassPipeline& pipeline, const GreedyRewriteConfig& config) {
        pipeline.add(PatternRewritePass("apply-rules", registry.loaded_rules, config));
      });
  register_saturate(registry);
  registry.passes.add(Cse(), "Merge equal ops");
  registry.passes.add(Dce(), "Erase dead ops and unreachable blocks");
  registry.passes.add<InlineOptions>(
      "inline", "Inline calls",
      [](PassPipeline& pipeline, const InlineOptions& options) { pipeline.add(Inline(options)); });
  registry.passes.add(SymbolDce(), "Erase private symbols that nothing leads to");
  registry.passes.add(Mem2Reg(), "Turn memory slots into values");
  registry.passes.add(Sccp(), "Propagate constants along the branches that can be taken");
  registry.passes.add(Gvn(), "Merge equal values, forward loads and erase dead stores");
  registry.passes.add(SimplifyCfg(), "Merge blocks, drop needless arguments and thread jumps");
  registry.passes.add(FoldComparisons(), "Decide comparisons by ranges and earlier branches");
  registry.passes.add(Licm(), "Hoist invariant ops out of loops");
  registry.passes.add(RotateLoops(), "Move the tests of loops to their ends");
  registry.passes.add<UnrollOptions>("unroll-loops", "Unroll short loops of known length",
                                     [](PassPipeline& pipeline, const UnrollOptions& options) {
                                       pipeline.add(UnrollLoops(options));
                                     });
  registry.passes.add(SinkOps(), "Move ops to the blocks that need them");
  registry.passes.add(EliminateTailCalls(), "Turn tail recursion into loops");
  registry.passes.add("optimize", "The whole scalar pipeline", [&registry](PassPipeline& pipeline) {
    add_optimize_passes(pipeline, all_canonicalization(registry));
  });
  register_standard_dialects(registry);
}

void load_plugin(OptRegistry& registry, const std::string& path) {
  // Without a slash, dlopen would search the system's folders and not this one.
  const std::string file = path.find('/') == path.npos ? "./" + path : path;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw std::runtime_error(std::string("cannot load the plugin: ") + dlerror());
  const auto version = reinterpret_cast<int (*)()>(dlsym(library, "graft_plugin_version"));
  const auto entry =
      reinterpret_cast<void (*)(OptRegistry&)>(dlsym(library, "graft_register_plugin"));
  if (version == nullptr || entry == nullptr)
    throw std::runtime_error("'" + path + "' has no GRAFT_PLUGIN");
  if (version() != detail::plugin_version)
    throw std::runtime_error("'" + path + "' was built for another version of Graft");
  entry(registry);
}

}  // namespace graft::opt
