#include <doctest/doctest.h>

#include <graft/shape/dim_expr.hpp>
#include <random>

namespace {
using namespace graft;

/// A DimExpr beside its values, computed with plain integers, at a few points.
struct Sampled {
  DimExpr dim;
  std::array<std::int64_t, 12> values;
};

class RandomDims {
 public:
  explicit RandomDims(detail::DimTable& table) {
    for (const std::string_view name : {"a", "b", "odd 'name\"", "$k"}) {
      Sampled& leaf = leaves_.emplace_back(Sampled{table.symbol(name), {}});
      for (std::size_t i = 0; i < points.size(); ++i) {
        leaf.values[i] = draw(i % 2 == 0 ? 3 : 30) - (name == "$k" ? draw(20) : 0);
        points[i].bind(leaf.dim, leaf.values[i]);
      }
    }
  }

  Sampled next(int depth) {
    if (depth == 0 && draw(2) == 0) return leaves_[draw(4)];
    Sampled result{draw(12) - 3, {}};
    result.values.fill(result.dim.value());
    if (depth == 0) return result;
    const Sampled a = next(depth - 1);
    const Sampled b = next(draw(depth));
    const int op = draw(7);
    result.dim = std::array{a.dim + b.dim,           a.dim - b.dim,           a.dim * b.dim,
                            floor_div(a.dim, b.dim), floor_mod(a.dim, b.dim), min(a.dim, b.dim),
                            max(a.dim, b.dim)}[op];
    for (std::size_t i = 0; i < points.size(); ++i) {
      const std::int64_t x = a.values[i];
      const std::int64_t y = b.values[i];
      const std::int64_t rest = y == 0 ? 0 : (x % y + y) % y;
      result.values[i] =
          std::array{x + y, x - y,          x * y,         y == 0 ? 0 : (x - rest) / y,
                     rest,  std::min(x, y), std::max(x, y)}[op];
    }
    return result;
  }

  std::array<DimBindings, 12> points;

 private:
  int draw(int limit) { return static_cast<int>(random_() % limit); }
  std::mt19937 random_{7};
  std::vector<Sampled> leaves_;
};
}  // namespace

TEST_CASE("simplifying, bounding, comparing and printing a DimExpr keep its value") {
  detail::DimTable table;
  RandomDims dims(table);
  for (int round = 0; round < 600; ++round) {
    const Sampled sample = dims.next(1 + round % 4);
    const Sampled other = dims.next(1);
    const std::string text = to_string(sample.dim);
    CAPTURE(text);
    REQUIRE((detail::parse_dim(table, text) == sample.dim));
    const bool below = provably_le(sample.dim, other.dim);
    for (std::size_t i = 0; i < dims.points.size(); ++i) {
      REQUIRE(sample.dim.evaluate(dims.points[i]) == sample.values[i]);
      REQUIRE(sample.dim.bounds().low <= sample.values[i]);
      REQUIRE(sample.dim.bounds().high >= sample.values[i]);
      if (below) REQUIRE(sample.values[i] <= other.values[i]);
    }
  }
}

TEST_CASE("DimExprs reach their canonical forms") {
  detail::DimTable table;
  const auto canonical = [&](std::string_view text) {
    const auto dim = detail::parse_dim(table, text);
    return dim ? to_string(*dim) : "error";
  };
  CHECK(canonical("(z + 1)*(a - 1)") == "a - z + a*z - 1");
  CHECK(canonical("floor_div(6*n + 4, 2)") == "3*n + 2");
  CHECK(canonical("floor_div(floor_div(n + 1, 2) + 1, 2)") == "floor_div(n + 3, 4)");
  CHECK(canonical("floor_mod(4*n + 5, 4)") == "1");
  CHECK(canonical("min(n, 9223372036854775807)") == "n");
  CHECK(canonical("min(floor_div(n, 2), n)") == "floor_div(n, 2)");
  CHECK(canonical("max(min(n, 512), n)") == "n");
  CHECK(canonical("max($k, 0)") == "max($k, 0)");
  CHECK(canonical("broadcast(broadcast(n, m), n)") == "broadcast(m, n)");
  CHECK(canonical("broadcast(n, 3) + broadcast(1, n)") == "n + 3");
  CHECK(canonical("floor_div(m*n, n)") == "floor_div(m*n, n)");  // n may be 0.
  for (const char* bad : {"", "n +", "min(n)", "pow(n, 2)", "'n", "3x", "(n", "n m"}) {
    CHECK(canonical(bad) == "error");
  }
  CHECK(canonical(std::string(100000, '(')) == "error");
}
