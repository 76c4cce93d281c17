#include <graft/dialect/arith_rules.hpp>

#include "opt/standard.hpp"

graft::PatternSet graft::opt::arith_rules() { return arith::canonicalization; }
