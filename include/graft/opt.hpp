// A ready-made `opt` command for your own dialects, in the library `graft::opt`.
//
//   int main(int argc, char** argv) {
//     return graft::opt_main(argc, argv, [](graft::OptRegistry& registry) {
//       registry.context.load<toy::Dialect>();
//       registry.canonicalization.add(toy::rules);
//     });
//   }
#pragma once

#include <graft/pass/registry.hpp>
#include <graft/rewrite.hpp>

namespace graft {

struct OptRegistry;
namespace detail {
using AddPatterns = void (*)(OptRegistry&, const std::string&, const std::string&,
                             const PatternSet&);
}  // namespace detail

/// The dialects, passes and rules that the command offers. It starts with the dialects `builtin`,
/// `func`, `arith`, `cf`, `scf`, `memref` and `ub`, their rules, and the passes in
/// `graft/transform`.
struct OptRegistry {
  Context& context;
  PassRegistry passes;
  PatternSet canonicalization;

  /// Registers a pass that applies `patterns` greedily, with the options of GreedyRewriteConfig.
  /// The driver is the library's, and so adds nothing to the caller's compile time.
  void add_patterns(const std::string& name, const std::string& summary,
                    const PatternSet& patterns) {
    other_rules.add(patterns);
    impl(*this, name, summary, patterns);
  }

  /// Set by `opt_main`. It is a function pointer so that a plugin need not link to anything.
  detail::AddPatterns impl;

  /// Rules that `canonicalize` does not apply, but that `--reference` lists and `prove` proves.
  PatternSet other_rules{};
  /// The rules from `--rules`, which are tried before all others. They are read after the setup and
  /// the plugins have run.
  PatternSet loaded_rules{};
};

/// Runs the `opt` command, or proves rules as `graft prove` does if the first argument is `prove`.
/// Returns the exit status: 0 for success; 1 for refused input, a failed pass or a rule that is not
/// proved; 2 for wrong usage.
int opt_main(int argc, const char* const* argv, FunctionRef<void(OptRegistry&)> setup);

namespace detail {
/// Changes whenever the layout of anything that a plugin shares with its host does.
inline constexpr int plugin_version = 4;
}  // namespace detail

}  // namespace graft

/// Makes a shared library a plugin for `--load`:
///
///   GRAFT_PLUGIN(registry) { registry.context.load<toy::Dialect>(); }
#define GRAFT_PLUGIN(registry)                                           \
  extern "C" [[gnu::visibility("default")]] int graft_plugin_version() { \
    return ::graft::detail::plugin_version;                              \
  }                                                                      \
  extern "C" [[gnu::visibility("default")]] void graft_register_plugin(  \
      ::graft::OptRegistry& registry)
