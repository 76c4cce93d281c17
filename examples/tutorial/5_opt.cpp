// Step 5: an opt command, for running and testing each pass on text.
#include <graft/opt.hpp>
#include <graft/pass/pattern_pass.hpp>

#include "2_rules.hpp"
#include "3_analysis.hpp"
#include "4_lowering.hpp"

int main(int argc, char** argv) {
  return graft::opt_main(argc, argv, [](graft::OptRegistry& registry) {
    using namespace calc;
    registry.context.load<calc::Dialect>();
    attach_bounds(registry.context);
    registry.canonicalization.add(rules);
    registry.passes.add(PatternRewritePass("decide", patterns(DecideIf{}), without_folding));
    registry.passes.add(Lower(), "Convert calc to arith");
  });
}
