#include "opt/standard.hpp"

#include <dlfcn.h>

#include <graft/dialect/arith_rules.hpp>
#include <graft/dialect/func.hpp>
#include <graft/rewrite/conversion.hpp>
#include <graft/transform/canonicalize.hpp>
#include <graft/transform/cse.hpp>
#include <graft/transform/dce.hpp>
#include <graft/transform/inline.hpp>
#include <stdexcept>

namespace graft::opt {

void register_standard(OptRegistry& registry) {
  registry.context.load<ModuleOp, CastOp, func::Dialect, arith::Dialect>();
  registry.canonicalization.add(arith::canonicalization);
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
        pipeline.add(Canonicalize(registry.canonicalization, config));
      });
  registry.passes.add(Cse(), "Merge equal ops");
  registry.passes.add(Dce(), "Erase dead ops and unreachable blocks");
  registry.passes.add<InlineOptions>(
      "inline", "Inline calls",
      [](PassPipeline& pipeline, const InlineOptions& options) { pipeline.add(Inline(options)); });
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
