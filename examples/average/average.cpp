// The smallest compiler: one op and one rule, in an `opt` command that proves and optimises.
#include <graft/opt.hpp>

using namespace graft;
using namespace graft::variables;

struct Average {
  static constexpr OpSpec spec{"my.average", pure | commutative | same_types};
  Operand<I32> lhs, rhs;
  Result<I32> result{};
  GRAFT_FIELDS(Average, lhs, rhs, result);
  Numeric meaning(Numeric a, Numeric b) const { return (a & b) + ((a ^ b) >> 1); }
};
constexpr auto rules = patterns(rule("average-self", op<Average>(x, x), x));

int main(int argc, char** argv) {
  return opt_main(argc, argv, [](OptRegistry& registry) {
    registry.context.load<Average>();
    registry.canonicalization.add(rules);
  });
}
