// Compiles the rules of `arith` in a file of their own, so that they build in parallel.
#include <graft/dialect/arith_rules.hpp>

#include "opt/standard.hpp"

graft::PatternSet graft::opt::arith_rules() { return arith::canonicalization; }
