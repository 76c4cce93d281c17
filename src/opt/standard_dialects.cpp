// Registers the standard dialects, with their canonicalization and lowering.
#include <graft/dialect/arith.hpp>
#include <graft/dialect/cf.hpp>
#include <graft/dialect/func.hpp>
#include <graft/dialect/memref_rules.hpp>
#include <graft/dialect/scf_rules.hpp>
#include <graft/dialect/scf_to_cf.hpp>
#include <graft/rewrite/conversion.hpp>

#include "opt/standard.hpp"

namespace graft::opt {

void load_standard_dialects(Context& context) {
  context.load<ModuleOp, CastOp, func::Dialect, arith::Dialect, cf::Dialect, scf::Dialect,
               memref::Dialect, ub::Dialect>();
}

void register_standard_dialects(OptRegistry& registry) {
  load_standard_dialects(registry.context);
  registry.canonicalization.add(arith_rules())
      .add(cf::canonicalization)
      .add(scf::canonicalization)
      .add(memref::canonicalization);
  registry.passes.add(scf::LowerToCf(), "Lower scf to the branches of cf");
}

}  // namespace graft::opt
