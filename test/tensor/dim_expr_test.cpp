#include <doctest/doctest.h>

#include <graft/check/search.hpp>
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

namespace {

/// A DimExpr, its value at one point, and how it was written.
struct Written {
  DimExpr dim;
  __int128 value;
  std::string text;
};

class DimTrial {
 public:
  explicit DimTrial(Choices& choices) : choices_(choices) {
    for (const std::string name : {"n", "m"}) {
      const std::int64_t size =
          choices.one_of<std::int64_t>({1, 0, 2, 3, 7, 64, 1LL << 31, 1LL << 56});
      symbols_.push_back({table_.symbol(name), size, name + '=' + std::to_string(size)});
      point_.bind(symbols_.back().dim, size);
    }
  }

  detail::Trial run(const detail::SizeSimplifier::Rule& rule) {
    const Written a = next(2);
    const Written b = choices_.below(4) == 3 ? a : next(1);
    const Written quotient = atom(DimKind::floor_div, a, b), rest = atom(DimKind::floor_mod, a, b);
    if (!defined_ || a.dim.overflowed() || b.dim.overflowed() || b.dim == 0) return {};
    if (rule.needs_positive_divisor && !provably_le(1, b.dim)) return {};
    const auto result = rule.apply(a.dim.polynomial(), b.dim.polynomial());
    if (!result) return {};
    return {{std::string(rule.name)},
            fault(quotient, DimExpr(result->quotient)) + fault(rest, DimExpr(result->remainder))};
  }

  /// All the rules together, with those of min, max and broadcast.
  detail::Trial run_all() {
    const Written whole = next(3);
    return defined_ ? detail::Trial{{"all"}, fault(whole, whole.dim)} : detail::Trial{};
  }

 private:
  std::string fault(const Written& wanted, DimExpr got) const {
    if (got.overflowed() || !detail::is_finite(got.evaluate_exactly(point_))) return "";
    return got.evaluate(point_) == wanted.value ? ""
                                                : wanted.text + " is not " + to_string(got) + '\n';
  }

  Written next(int depth) {
    const std::size_t kind = choices_.below(depth == 0 ? 3 : 11);
    if (kind == 0) return choices_.one_of(symbols_);
    if (kind < 3) {
      const std::int64_t value =
          kind == 1 ? choices_.one_of({1, 0, 2, 4, 6}) : choices_.edge_value<std::int64_t>();
      return {value, value, std::to_string(value)};
    }
    const Written a = next(depth - 1);
    const Written b = next(depth - 1);
    if (kind == 3) return checked(a.dim + b.dim, a.value + b.value, a, "+", b);
    if (kind == 4) return checked(a.dim - b.dim, a.value - b.value, a, "-", b);
    if (kind == 5) return checked(a.dim * b.dim, a.value * b.value, a, "*", b);
    using enum DimKind;
    return atom(std::array{floor_div, floor_mod, min, max, broadcast}[kind - 6], a, b);
  }

  Written atom(DimKind kind, const Written& a, const Written& b) {
    const __int128 x = a.value, y = b.value, rest = y == 0 ? 0 : (x % y + y) % y;
    const DimExpr dim = detail::make_atom(kind, a.dim, b.dim);
    switch (kind) {
      case DimKind::floor_div: return checked(dim, y == 0 ? 0 : (x - rest) / y, a, "/", b);
      case DimKind::floor_mod: return checked(dim, rest, a, "%", b);
      case DimKind::min: return checked(dim, std::min(x, y), a, "min", b);
      case DimKind::max: return checked(dim, std::max(x, y), a, "max", b);
      default:
        defined_ &= x >= 0 && y >= 0 && (x == y || x == 1 || y == 1);
        return checked(dim, x == 1 ? y : x, a, "broadcast", b);
    }
  }

  /// Sizes do not overflow.
  Written checked(DimExpr dim, __int128 value, const Written& a, const char* op, const Written& b) {
    const auto narrow = static_cast<std::int64_t>(value);
    defined_ &= narrow == value;
    return {dim, narrow, '(' + a.text + ' ' + op + ' ' + b.text + ')'};
  }

  Choices& choices_;
  detail::DimTable table_;
  std::vector<Written> symbols_;
  DimBindings point_;
  bool defined_ = true;
};

}  // namespace

TEST_CASE("each rule on DimExprs keeps the value, at the limits of integers too") {
  RuleReport report;
  for (const auto& rule : detail::SizeSimplifier::division_rules) {
    report.unchecked.emplace_back(rule.name);
    detail::search([&](Choices& choices) { return DimTrial(choices).run(rule); },
                   {.instances = 2000}, report);
  }
  report.unchecked.emplace_back("all");
  detail::search([&](Choices& choices) { return DimTrial(choices).run_all(); }, {.instances = 5000},
                 report);
  CHECK(report.str() == "");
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
  CHECK(canonical("floor_div(6*n + 4*m, 12)") == "floor_div(2*m + 3*n, 6)");
  CHECK(canonical("floor_mod(floor_mod(n, 12), 4)") == "floor_mod(n, 4)");
  CHECK(canonical("floor_mod(floor_mod(n, 4*m), 4)") ==
        "floor_mod(floor_mod(n, 4*m), 4)");  // m may be 0.
  CHECK(canonical("min(n, 9223372036854775807)") == "n");
  CHECK(canonical("floor_div(9223372036854775807, n)") == "floor_div(9223372036854775807, n)");
  CHECK(ceil_div(5, std::numeric_limits<std::int64_t>::max()).value() == 1);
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
