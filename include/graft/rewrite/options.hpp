// The settings of the drivers, apart from the drivers so that naming them compiles quickly.
#pragma once

#include <array>
#include <cstdint>
#include <graft/support/fields.hpp>
#include <string_view>

namespace graft {

class AnalysisCache;
class RewriteMonitor;

/// What every driver takes. A pass gets its own from `PassState::rewrite_options`.
struct RewriteOptions {
  RewriteMonitor* monitor = nullptr;
  AnalysisCache* analyses = nullptr;  ///< If null, the driver keeps its own.
  /// After this many rewrites the run is taken not to converge, and fails with the names of the
  /// patterns that were still firing. 0 is a million, and 50 for each op.
  std::uint64_t fuel = 0;
};

/// Which ops may be rewritten, besides those that the driver starts with.
enum class Strictness : std::uint8_t { any_op, existing_and_new_ops, existing_ops };
constexpr std::array<std::string_view, 3> enum_names(Strictness) {
  return {"any_op", "existing_and_new_ops", "existing_ops"};
}

/// The fields are also the options of a pattern pass in a textual pipeline.
struct GreedyRewriteConfig {
  /// Start from the first op, with each op before those inside it; otherwise from the last.
  bool top_down = true;
  bool fold = true;
  /// A sweep visits every op, and again each op next to a change. Sweeps repeat until one changes
  /// nothing, or until there have been this many; 0 is no limit.
  std::uint32_t max_sweeps = 0;
  Strictness strictness = Strictness::any_op;
  GRAFT_FIELDS(GreedyRewriteConfig, top_down, fold, max_sweeps, strictness);
};

}  // namespace graft
