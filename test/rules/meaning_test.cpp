// The three statements of arithmetic must agree: on bits, in SMT-LIB, and in the interpreter.
#include <doctest/doctest.h>

#include <graft/check/choices.hpp>
#include <graft/check/solvers.hpp>
#include <graft/shape/dim_expr.hpp>
#include <graft/tensor/meaning.hpp>

namespace meanings {
using namespace graft;
using detail::Solvers;

Numeric edge_number(NumberFormat format, Choices& choices) {
  if (format.is_float()) return Numeric(choices.edge_value<double>()).converted(format);
  return Numeric::from_bits(format,
                            choices.edge_value<std::int64_t>(format.is_unbounded() ? 8 : 0));
}

std::vector<Numeric> all_primitives(const Numeric& a, const Numeric& b) {
  std::vector<Numeric> all{a + b,  a - b, a * b,  a / b,           -a,
                           a == b, a < b, a <= b, identical(a, b), is_negative(a)};
  if (a.format().is_float()) {
    all.insert(all.end(),
               {sqrt(a), floor(a), ceil(a), round(a), choose(is_nan(a), 0, a).as_signed()});
  } else {
    all.push_back(a % b);
  }
  if (a.format().is_unbounded()) return all;
  if (!a.format().is_float()) all.insert(all.end(), {a & b, a | b, a ^ b, ~a, a << b, a >> b});
  using F = NumberFormat;
  for (const F to : {F::truth(), F::signed_integer(1), F::signed_integer(16),
                     F::unsigned_integer(8), F::signed_integer(64), F::unsigned_integer(64),
                     F::ieee(16), F::bfloat16(), F::ieee(32), F::ieee(64)})
    all.push_back(a.converted(to));
  return all;
}

Solvers::Outcome decide(const std::vector<detail::SmtQuery>& queries, double seconds) {
  static const Solvers solvers;
  REQUIRE(!solvers.empty());
  std::size_t stuck = 0;
  return solvers.decide(queries, seconds, [](std::size_t, const auto&) { return true; }, stuck);
}

TEST_CASE("a solver computes each primitive as Graft does") {
  using F = NumberFormat;
  Choices choices = Choices::random(1);
  for (const F format : {F::signed_integer(1), F::signed_integer(8), F::unsigned_integer(8),
                         F::signed_integer(64), F::unsigned_integer(64), F::unbounded(),
                         F::ieee(16), F::bfloat16(), F::ieee(32), F::ieee(64)}) {
    detail::SmtTerms terms;
    Numeric differs = false;
    for (int i = 0; i < 12; ++i) {
      const Numeric a = edge_number(format, choices), b = edge_number(format, choices);
      // The same numbers as terms, which the solver has to work on.
      const auto hidden = [&](const Numeric& number) {
        const std::array operands{Numeric::from_bits(F::truth(), 1), number,
                                  Numeric::from_bits(format, number.bits() ^ 1)};
        return terms.record(detail::Primitive::choose, format, operands);
      };
      const std::vector<Numeric> known = all_primitives(a, b),
                                 spelt = all_primitives(hidden(a), hidden(b));
      for (std::size_t k = 0; k < known.size(); ++k)
        differs = differs || !identical(known[k], spelt[k]);
    }
    CAPTURE(+format.width);
    CHECK(!terms.is_incomplete());
    CHECK(!differs.is_known());
    CHECK(decide({terms.query(differs)}, 300) == Solvers::Outcome::none_can_hold);
  }
}

TEST_CASE("the meaning of each ScalarOp is what the interpreter computes") {
  Choices choices = Choices::random(2);
  for (const TensorType& tensor : TensorType::examples()) {
    const NumberFormat format = tensor.number_format();
    for (int i = 0; i < 4000; ++i) {
      const auto op = static_cast<ScalarOp>(choices.below(static_cast<int>(ScalarOp::log)));
      if (op == ScalarOp::select || !is_defined_on(op, tensor.element)) continue;
      const std::array operands{edge_number(format, choices), edge_number(format, choices)};
      const std::array bits{operands[0].bits(), operands[1].bits()};
      const auto to = op == ScalarOp::cast        ? choices.one_of(TensorType::examples()).element
                      : detail::is_comparison(op) ? ElementType::boolean
                                                  : tensor.element;
      const auto count = static_cast<std::size_t>(arity(op));
      MeaningContext context(number_format(to));
      const Numeric meant = op == ScalarOp::cast ? detail::meaning_of_cast(to, operands[0])
                                                 : detail::meaning_of(op, tensor.element, context,
                                                                      {operands.data(), count});
      const ElementBits computed = op == ScalarOp::cast
                                       ? evaluate_cast(tensor.element, to, bits[0])
                                       : evaluate(op, tensor.element, {bits.data(), count});
      const bool agrees = identical(meant.converted(number_format(to)),
                                    Numeric::from_bits(number_format(to), computed))
                              .is_true();
      if (!agrees && context.undefined().is_false())
        FAIL(name_of(op), " of ", name_of(tensor.element), ": ", bits[0], ", ", bits[1]);
    }
  }
}

/// A DimExpr as the simplifier has left it.
Numeric value_of(DimExpr dim, const std::array<std::pair<DimExpr, Numeric>, 2>& symbols) {
  if (dim.kind() == DimKind::symbol) return symbols[dim == symbols[0].first ? 0 : 1].second;
  if (dim.kind() == DimKind::floor_div)
    return value_of(dim.lhs(), symbols) / value_of(dim.rhs(), symbols);
  if (dim.kind() == DimKind::floor_mod)
    return value_of(dim.lhs(), symbols) % value_of(dim.rhs(), symbols);
  if (dim.kind() == DimKind::min)
    return min(value_of(dim.lhs(), symbols), value_of(dim.rhs(), symbols));
  if (dim.kind() == DimKind::max)
    return max(value_of(dim.lhs(), symbols), value_of(dim.rhs(), symbols));
  Numeric sum = Numeric::from_bits(NumberFormat::unbounded(), 0);
  const DimExpr::Polynomial polynomial = dim.polynomial();
  for (const auto& term : polynomial.terms()) {
    Numeric product = term.coefficient;
    for (const DimExpr factor : term.factors) product = product * value_of(factor, symbols);
    sum = sum + product;
  }
  return sum;
}

TEST_CASE("what the simplifier makes of random sizes is equal to them for all sizes") {
  detail::DimTable table;
  Choices choices = Choices::random(3);
  std::vector<detail::SmtQuery> queries;
  while (queries.size() < 150) {
    detail::SmtTerms terms;
    using Both = std::pair<DimExpr, Numeric>;
    const std::array symbols{Both{table.symbol("n"), terms.unknown(NumberFormat::unbounded())},
                             Both{table.symbol("m"), terms.unknown(NumberFormat::unbounded())}};
    const std::function<Both(int)> draw = [&](int depth) -> Both {
      if (depth == 0) return choices.one_of(symbols);
      const auto [dim, value] = draw(depth - 1);
      const std::int64_t k = choices.one_of({2, 3, 4, 6, 12});
      switch (choices.below(7)) {
        case 0: return {dim * k, value * k};
        case 1: return {dim - k / 2, value - k / 2};
        case 2: return {min(dim, k), min(value, k)};
        case 3: return {floor_mod(dim, k), value % k};
        case 4: return {floor_div(dim, k), value / k};
        default: {
          const auto [other, addend] = draw(static_cast<int>(choices.below(depth)));
          return {dim * k + other, value * k + addend};
        }
      }
    };
    const auto [dim, value] = draw(3);
    const std::int64_t k = choices.one_of({2, 3, 4, 12});
    const Numeric differs = value_of(floor_div(dim, k), symbols) != value / k ||
                            value_of(floor_mod(dim, k), symbols) != value % k;
    queries.push_back(terms.query(symbols[0].second >= 0 && symbols[1].second >= 0 && differs));
  }
  CHECK(decide(queries, 300) == Solvers::Outcome::none_can_hold);
}

}  // namespace meanings
