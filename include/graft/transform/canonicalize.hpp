#pragma once

#include <graft/pass/pattern_pass.hpp>

namespace graft {

/// Folds, erases dead ops and applies the dialects' simplifications, which the caller supplies.
class Canonicalize : public PatternRewritePass {
 public:
  explicit Canonicalize(PatternSet rules = {}, GreedyRewriteConfig config = {})
      : PatternRewritePass("canonicalize", std::move(rules), config, 1) {}
};

}  // namespace graft
