#include <doctest/doctest.h>

#include <graft/loop/parse.hpp>
#include <graft/target/host.hpp>
#include <random>

using namespace graft::loop;
using graft::failed;
using graft::LogicalResult;
using graft::ScalarOp;
using graft::succeeded;

namespace {

Func parse(const std::string& text) {
  ParseError error;
  auto funcs = parse_funcs(text, error);
  REQUIRE_MESSAGE(funcs.has_value(), error.message, " at ", text.substr(error.offset, 30));
  return std::move(funcs->front());
}

Func kernel(const std::string& body) {
  return parse("kernel k { size n size m input x: f32[n] output y: f32[n] " + body + " }");
}

/// An index, and how to compute it without the simplifier.
struct Sample {
  Expr expr;
  std::function<std::int64_t(const detail::ExprMap<std::int64_t>&)> value;
};

Sample random_index(std::mt19937& random, const Exprs& leaves, const Exprs& divisors, int depth) {
  const auto leaf = [](Expr e) {
    return Sample{e, [e](const auto& at) {
                    return detail::evaluate_index(e, [&](Expr v) { return at.at(v); });
                  }};
  };
  if (depth == 0) return leaf(leaves[random() % leaves.size()]);
  const Sample a = random_index(random, leaves, divisors, depth - 1);
  const Sample b = random_index(random, leaves, divisors, static_cast<int>(random() % depth));
  const Sample d = leaf(divisors[random() % divisors.size()]);
  using graft::detail::floor_div;
  using graft::detail::floor_mod;
  switch (random() % 9) {
    case 0: return {a.expr - b.expr, [=](const auto& at) { return a.value(at) - b.value(at); }};
    case 1:
      return {a.expr / d.expr, [=](const auto& at) { return floor_div(a.value(at), d.value(at)); }};
    case 2:
      return {a.expr % d.expr, [=](const auto& at) { return floor_mod(a.value(at), d.value(at)); }};
    case 3:
      return {min(a.expr, b.expr),
              [=](const auto& at) { return std::min(a.value(at), b.value(at)); }};
    case 4:
      return {max(a.expr, b.expr),
              [=](const auto& at) { return std::max(a.value(at), b.value(at)); }};
    case 5:
      return {select(less(a.expr, b.expr), d.expr, a.expr), [=](const auto& at) {
                return a.value(at) < b.value(at) ? d.value(at) : a.value(at);
              }};
    case 6: return {a.expr / d.expr * d.expr + a.expr % d.expr, a.value};
    default:
      return {a.expr * d.expr + b.expr,
              [=](const auto& at) { return a.value(at) * d.value(at) + b.value(at); }};
  }
}

}  // namespace

TEST_CASE("simplified indices keep their values and lie in their ranges") {
  std::mt19937 random(3);
  for (int round = 0; round < 1500; ++round) {
    Func func;
    const Expr n = func.add_size();
    const Expr m = func.add_size();
    const auto number = [&](int value) { return index(*func.pool, value); };
    const Exprs extents{number(2), number(3), number(4), number(12), n,
                        m,         n * 4,     n * m,     n + m,      (n + m) * n};
    Exprs axes;
    for (int i = 0; i < 3; ++i) axes.push_back(make_axis("i", extents[random() % extents.size()]));
    const Sample sample =
        random_index(random, {axes[0], axes[1], axes[2], axes[0], n, number(5), number(-3)},
                     extents, 1 + round % 4);
    for (int point = 0; point < 12; ++point) {
      detail::ExprMap<std::int64_t> at{{n, 1 + random() % 6}, {m, 1 + random() % 6}};
      const auto value_of = [&](Expr e) {
        return detail::evaluate_index(e, [&](Expr v) { return at.at(v); });
      };
      for (const Expr axis : axes) {
        const std::int64_t extent = value_of(axis.extent());
        at[axis] = random() % 3 == 0 ? extent - 1 : static_cast<std::int64_t>(random()) % extent;
      }
      const std::int64_t expected = sample.value(at);
      REQUIRE_MESSAGE(value_of(sample.expr) == expected, to_string(sample.expr));
      REQUIRE(detail::range_of(sample.expr).low <= expected);
      REQUIRE(expected <= detail::range_of(sample.expr).high);
    }
  }
}

TEST_CASE("a reshape and its inverse cancel, at any size") {
  Func func;
  const Expr s = func.add_size();
  const Expr p = make_axis("p", func.add_size() * s * 12);
  const Exprs at = detail::delinearize(p, {func.sizes[1], s, index(*func.pool, 12)});
  CHECK((at[0] * s + at[1]) * 12 + at[2] == p);
  const Expr i = make_axis("i", s);
  CHECK((p * s + i) / s == p);
  CHECK((p * s + i) % s == i);
}

TEST_CASE("a stride that is a sum of sizes cancels") {
  Func func;
  const Expr queries = func.add_size();
  const Expr keys = func.add_size() + queries;
  const Expr row = make_axis("row", queries * 9), key = make_axis("key", keys);
  CHECK((row * keys + key) / (queries * keys) == row / queries);
  CHECK((row * keys + key) % (queries * keys) == row % queries * keys + key);
}

TEST_CASE("axes are split where an index divides them, and joined where they move together") {
  Func func = kernel("space (p < n * 6, q < 1, r < 4) { y[p * 4 + r + q] = x[rem(p, 3) * 4 + r] }");
  detail::simplify_axes(func.body[0]);
  CHECK(to_string(func) ==
        to_string(kernel("space (i0 < n * 2, i1 < 12) { y[i0 * 12 + i1] = x[i1] }")));
}

TEST_CASE("scheduled functions print and parse back") {
  Func func = parse(R"(kernel softmax { size n input x: f16[n * 100] output y: f16[n * 100]
    space (i < n) reduce (r < 100) {
      $0 = exp(sub(x[i * 100 + r if lt(r, 90)], reduce<max>(x[i * 100 + r])))
      y[i * 100 + r] = div($0, add(reduce<sum>($0), -1e-05:f16))
    } })");
  CHECK(to_string(parse(to_string(func))) == to_string(func));
  REQUIRE(succeeded(optimize(func, {.vector_bytes = 32})));
  const std::string text = to_string(parse(to_string(func)));
  CHECK(text.find("across_lanes<max>") != std::string::npos);
  CHECK(to_string(parse(text)) == text);
}

TEST_CASE("bad text gets the place and the cause") {
  const auto error_of = [](const std::string& body) {
    const std::string text = "kernel k { input x: f32[4] output y: f32[4] " + body;
    ParseError error;
    CHECK(failed(parse_funcs(text, error)));
    return error.message + " @" + text.substr(error.offset, 3);
  };
  CHECK(error_of("y[0] = z[0] }") == "'z' is not defined here @z[0");
  CHECK(error_of("y[0] = 1:i32 }") == "'y' holds f32, not i32 @y[0");
  CHECK(error_of("y[0] = add(x[0]) }") == "'add' does not take these operands @add");
  CHECK(error_of("x[0] = x[1] }") == "an input cannot be written @x[0");
  CHECK(error_of("y[0] = x[0]") == "the text ends too soon @");
  CHECK(error_of("y[" + std::string(5000, '(')) == "expressions nest too deeply @(((");
}

TEST_CASE("a failed pass stops its manager at every scope") {
  Func func = kernel("for i < n { y[i] = neg(x[i]) } y[0] = x[0]");
  const auto check = [&](auto manager) {
    int failing = 0;
    int later = 0;
    const auto count_and_fail = [&](auto&) {
      ++failing;
      return graft::failure();
    };
    manager.add(count_and_fail).add([&](auto&) { ++later; });
    CHECK(failed(manager.run(func)));
    CHECK(failing == 1);
    CHECK(later == 0);
  };
  check(FuncPassManager());
  check(BlockPassManager());
  check(StmtPassManager());
  check(ExprPassManager());

  bool ran = false;
  const auto refuse = [](Stmt&) { return graft::failure(); };
  CHECK(
      failed(graft::pipeline(graft::each_stmt(refuse), graft::each_func([&](Func&) { ran = true; }))
                 .run<IR>(func)));
  CHECK(!ran);
}

TEST_CASE("edits made by running on a block are seen by the next run on its function") {
  struct Stream final : StmtPass {
    LogicalResult run(Stmt& stmt) override {
      if (Store* s = stmt.as<Store>()) s->streaming = true;
      return graft::success();
    }
  };
  Func func = kernel("for i < n { y[i] = x[i] } y[0] = x[0]");
  REQUIRE(succeeded(StmtPassManager().add(Stream()).run(func.body[0].as<For>()->body)));
  std::string seen;
  const auto note = [&](Stmt& stmt) {
    seen += stmt.as<For>() ? "loop " : stmt.as<Store>()->streaming ? "stream " : "store ";
  };
  REQUIRE(succeeded(StmtPassManager().add(note).run(func)));
  CHECK(seen == "stream loop store ");
}

TEST_CASE("an ExprPass reaches every subexpression and can replace the root") {
  Func func = kernel("if lt(neg(x[0]), x[1]) { y[0] = neg(add(x[2], neg(x[3]))) }");
  const auto neg_to_abs = [](Expr& e) {
    if (e.is(ScalarOp::neg)) e = apply(ScalarOp::abs, {e[0]});
  };
  REQUIRE(succeeded(ExprPassManager().add(neg_to_abs).run(func)));
  CHECK(to_string(func) ==
        to_string(kernel("if lt(abs(x[0]), x[1]) { y[0] = abs(add(x[2], abs(x[3]))) }")));
}

TEST_CASE("folding nested ifs keeps an inner else under the outer condition") {
  const auto folded = [](const std::string& body) {
    Func func = kernel(body);
    CHECK(succeeded(graft::each_stmt(detail::fold_nested_ifs).run<IR>(func)));
    return to_string(func);
  };
  CHECK(folded("if lt(n, 4) { if lt(m, 2) { y[0] = x[0] } }") ==
        to_string(kernel("if and(lt(n, 4), lt(m, 2)) { y[0] = x[0] }")));
  for (const char* kept : {"if lt(n, 4) { if lt(m, 2) { y[0] = x[0] } else { y[0] = x[1] } }",
                           "if lt(0, n) { if lt(x[0], 1:f32) { y[0] = x[0] } }"}) {
    CHECK(folded(kept) == to_string(kernel(kept)));
  }
}

TEST_CASE("invariants leave a loop, but loads stay in one that may be empty") {
  Func func = kernel(
      "parallel t < 1 { for i < m { y[i] = x[0] } for j < 4 { y[j] = mul(x[j], sqrt(x[1])) } }");
  detail::name_values(func);
  CHECK(to_string(func) == to_string(kernel(R"(parallel t < 1 {
    for i < m { let v0 = x[0] y[i] = v0 }
    let v1 = x[1] let v2 = sqrt(v1)
    for j < 4 { let v3 = x[j] y[j] = mul(v3, v2) } })")));
}
