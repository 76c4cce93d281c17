// Two rules on floats that look alike. Only one is right, and `check_rules` shows why.
#include <graft/check/rules.hpp>
#include <iostream>

using namespace graft;
using namespace graft::variables;

struct Const {
  static constexpr OpSpec spec{"real.const", pure | constant_like};
  double value;
  Result<FloatType> result{};
  GRAFT_FIELDS(Const, value, result);
};

struct Mul {
  static constexpr OpSpec spec{"real.mul", pure | same_types | commutative};
  using Constant = Const;
  Operand<FloatType> lhs, rhs;
  Result<FloatType> result{};
  GRAFT_FIELDS(Mul, lhs, rhs, result);

  double evaluate(double a, double b) const { return a * b; }
};

// clang-format off
constexpr auto rules = patterns(
    rule("mul-one",  op<Mul>(x, 1.0), x),
    rule("mul-zero", op<Mul>(x, 0.0), 0.0));
// clang-format on

int main() {
  const auto f64 = [](Context& context) { return context.type(FloatType{64}); };
  const RuleReport report = check_rules(rules, ByFolding<Const>{{f64}});
  std::cout << report.str();
}
