// The drivers' options. They have their own header so that code which only names them compiles
// quickly.
#pragma once

#include <array>
#include <cstdint>
#include <graft/support/fields.hpp>
#include <string_view>

namespace graft {

class AnalysisCache;
class RewriteMonitor;

/// The options of every driver. A pass gets them from `PassState::rewrite_options`.
struct RewriteOptions {
  RewriteMonitor* monitor = nullptr;
  AnalysisCache* analyses = nullptr;  ///< If null, the driver keeps its own.
  /// After this many rewrites the run is taken not to converge, and fails with the names of the
  /// patterns that were still firing. 0 means a million, plus 50 for each op.
  std::uint64_t fuel = 0;
};

/// Which ops may be rewritten, besides those that the driver starts with.
enum class Strictness : std::uint8_t { any_op, existing_and_new_ops, existing_ops };
constexpr std::array<std::string_view, 3> enum_names(Strictness) {
  return {"any_op", "existing_and_new_ops", "existing_ops"};
}

/// The options of the greedy driver, and of a pattern pass in a textual pipeline.
struct GreedyRewriteConfig {
  /// Starts from the first op and goes in preorder. Otherwise the driver starts from the last op.
  bool top_down = true;
  bool fold = true;
  /// A sweep visits every op, and again each op next to a change. Sweeps repeat until one changes
  /// nothing, or until there have been this many; 0 is no limit.
  std::uint32_t max_sweeps = 0;
  Strictness strictness = Strictness::any_op;
  GRAFT_FIELDS(GreedyRewriteConfig, top_down, fold, max_sweeps, strictness);
};

}  // namespace graft
