// An `opt` command that also knows the peephole dialect and its rules.
#include <graft/opt.hpp>

#include "dialect.hpp"

int main(int argc, char** argv) {
  return graft::opt_main(argc, argv, [](graft::OptRegistry& registry) {
    registry.context.load<peephole::Dialect>();
    registry.canonicalization.add(peephole::rules);
  });
}
