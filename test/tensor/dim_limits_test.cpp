// Every claim about a DimExpr against exact arithmetic, with numbers near the limits of int64.
#include <doctest/doctest.h>

#include <boost/multiprecision/cpp_int.hpp>
#include <graft/loop/build.hpp>
#include <graft/loop/print.hpp>
#include <graft/shape/constraint.hpp>
#include <random>

namespace {
using namespace graft;
using Exact = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                            boost::multiprecision::et_off>;

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max(), least = -most - 1;
constexpr auto edges = std::to_array<std::int64_t>(
    {0, 1, 2, 3, 200, 1LL << 31, (1LL << 56) - 1, 1LL << 56, -1, -2, -200, -(1LL << 56) - 1,
     1LL << 58, 1LL << 62, -(1LL << 62), most - 1, most, least + 1, least});
constexpr std::size_t extent_edges = 8;  // The first ones.
constexpr std::size_t point_count = 40;

Exact exact_floor_div(const Exact& a, const Exact& b) {
  if (b == 0) return 0;
  const Exact quotient = a / b;
  return quotient * b != a && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

/// An expression, how it was written, and its exact value at each point.
template <class E>
struct Sample {
  E expr;
  std::string text;
  std::vector<Exact> values;
  std::vector<bool> fits = std::vector<bool>(point_count, true);  ///< In int64, all the way.
};

template <class E>
class Sampler {
 public:
  std::vector<Sample<E>> leaves;
  std::function<E(std::int64_t)> constant;
  std::function<E(std::size_t op, E, E)> apply;
  std::mt19937 random{11};

  std::int64_t edge(std::size_t count = edges.size()) { return edges[random() % count]; }

  Sample<E> next(int depth) {
    if (depth == 0 && random() % 2 == 0) return leaves[random() % leaves.size()];
    if (depth == 0) {
      const std::int64_t value = edge();
      return {constant(value), std::to_string(value), std::vector<Exact>(point_count, value)};
    }
    const Sample<E> a = next(depth - 1);
    const Sample<E> b = next(static_cast<int>(random() % depth));
    const std::size_t op = random() % 7;
    const char* name = std::array{" + ", " - ", " * ", " / ", " % ", " min ", " max "}[op];
    Sample<E> result{apply(op, a.expr, b.expr), '(' + a.text + name + b.text + ')', {}};
    for (std::size_t i = 0; i < point_count; ++i) {
      const Exact &x = a.values[i], &y = b.values[i];
      const Exact quotient = exact_floor_div(x, y);
      const Exact value = std::array{
          x + y,          x - y,         x * y, quotient, y == 0 ? Exact(0) : x - quotient * y,
          std::min(x, y), std::max(x, y)}[op];
      result.values.push_back(value);
      result.fits[i] = a.fits[i] && b.fits[i] && value >= least && value <= most &&
                       ((op != 3 && op != 4) || y > 0);
    }
    return result;
  }
};

}  // namespace

TEST_CASE("bounds and proofs on DimExprs hold near the limits of int64") {
  detail::DimTable table;
  std::vector<DimBindings> points(point_count);
  Sampler<DimExpr> sampler;
  sampler.constant = [](std::int64_t value) { return DimExpr(value); };
  sampler.apply = [](std::size_t op, DimExpr a, DimExpr b) {
    if (op < 3) return op == 0 ? a + b : op == 1 ? a - b : a * b;
    using enum DimKind;
    return detail::make_atom(std::array{floor_div, floor_mod, min, max}[op - 3], a, b);
  };
  for (const std::string name : {"n", "m", "$k"}) {
    auto& leaf = sampler.leaves.emplace_back(Sample<DimExpr>{table.symbol(name), name, {}});
    for (DimBindings& point : points) {
      const std::int64_t value = sampler.edge(name == "$k" ? edges.size() : extent_edges);
      leaf.values.emplace_back(value);
      point.bind(leaf.expr, value);
    }
  }

  int proofs = 0;
  for (int round = 0; round < 3000; ++round) {
    const auto a = sampler.next(1 + round % 3);
    const auto b = sampler.next(round % 5 / 2);
    const bool below = provably_le(a.expr, b.expr);
    const bool differs = provably_different(a.expr, b.expr);
    const DimBounds bounds = a.expr.bounds();
    const bool is_exact = !a.expr.overflowed();
    proofs += below ? 1 : 0;
    bool holds = !is_exact || detail::parse_dim(table, to_string(a.expr)) == a.expr;
    for (std::size_t i = 0; i < point_count; ++i) {
      const Exact& value = a.values[i];
      const detail::Wide evaluated = a.expr.evaluate_exactly(points[i]);
      holds = holds && (!below || value <= b.values[i]) && (!differs || value != b.values[i]) &&
              (bounds.low == least || bounds.low <= value) &&
              (bounds.high == most || value <= bounds.high) &&
              (!detail::is_finite(evaluated) || Exact(evaluated) == value);
    }
    REQUIRE_MESSAGE(holds, a.text, " as ", to_string(a.expr), ", beside ", b.text);
  }
  CHECK(proofs > 300);
}

TEST_CASE("ranges and comparisons of loop indices hold near the limits of int64") {
  loop::Pool pool;
  Sampler<loop::Expr> sampler;
  sampler.constant = [&](std::int64_t value) { return loop::index(pool, value); };
  sampler.apply = [](std::size_t op, loop::Expr a, loop::Expr b) {
    using enum ScalarOp;
    return loop::apply(std::array{add, sub, mul, div, rem, min, max}[op], {a, b});
  };
  for (const std::int64_t extent : {std::int64_t{3}, std::int64_t{200}, std::int64_t{1} << 56}) {
    const loop::Expr axis = loop::make_axis("i", loop::index(pool, extent));
    auto& leaf = sampler.leaves.emplace_back(Sample<loop::Expr>{axis, axis.name(), {}});
    for (std::size_t i = 0; i < point_count; ++i)
      leaf.values.emplace_back(std::min(sampler.edge(extent_edges), extent - 1));
  }

  for (int round = 0; round < 3000; ++round) {
    const auto a = sampler.next(1 + round % 3);
    const auto b = sampler.next(round % 5 / 2);
    const auto less = loop::less(a.expr, b.expr).as_integer();
    const DimBounds range = loop::detail::range_of(a.expr);
    // Index arithmetic is taken to overflow nowhere.
    if (std::ranges::count(a.fits, false) + std::ranges::count(b.fits, false) != 0) continue;
    bool holds = true;
    for (std::size_t i = 0; i < point_count; ++i) {
      const Exact& value = a.values[i];
      holds = holds && (!less || (*less != 0) == (value < b.values[i])) && range.low <= value &&
              value <= range.high;
    }
    REQUIRE_MESSAGE(holds, a.text, " as ", loop::to_string(a.expr), ", beside ", b.text);
  }
}

TEST_CASE("a size that overflows proves nothing, and meets no constraint") {
  detail::DimTable table;
  const DimExpr n = table.symbol("n");
  for (const DimExpr size : {DimExpr(most) + 1, -DimExpr(least), n * most * 2, n + most + most}) {
    CHECK(size.overflowed());
    CHECK((size - 5).overflowed());
    CHECK(min(size, n).overflowed());
    CHECK(!provably_le(size, size));
    CHECK(Constraint{Relation::equal, size, size, ""}.is_disproved());
  }
  CHECK(!detail::parse_dim(table, "9223372036854775807*n + n"));
  CHECK((detail::parse_dim(table, "n - 9223372036854775808") == n + least));
}
