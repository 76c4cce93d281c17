// The `prove` command, and an entry to the prover for code that does not include its headers.
#pragma once

#include <graft/opt.hpp>

#include "opt/arguments.hpp"

namespace graft::opt {

/// A `Proof` as plain text, for code that need not compile the prover.
struct ProofLine {
  std::string rule;
  std::string_view verdict;
  std::string detail;
};

/// Calls `prove`, and reports each result. Uses the default widths if `widths` is empty.
LogicalResult prove_each(Context& context, const PatternSet& rules,
                         const std::vector<unsigned>& widths, double seconds,
                         FunctionRef<void(const ProofLine&)> report);

/// Writes a line for each rule, and returns the exit status.
int prove_command(const ProveArguments& arguments, OptRegistry& registry);

}  // namespace graft::opt
