// The host's special schedules, each against the interpreter at the sizes around its limits.
#include <graft/loop/print.hpp>
#include <graft/lower/kernels.hpp>

#include "pipeline/fused.hpp"

using namespace graft;
using ops::Expr;
using test::Fused;

namespace {

struct Scheduled : Fused {
  ops::Exprs outputs;

  /// With infinities and NaN too. Gives the kernels' loops.
  std::string check(const std::vector<DimBindings>& all_sizes = {{}}) {
    finish(outputs);
    const Executable host = compile_for(Device::host), oracle = compile_for(Device::interp);
    std::mt19937 random(2);
    for (const DimBindings& sizes : all_sizes) {
      for (const bool edges : {false, true}) {
        const std::vector<Tensor> data = inputs(random, sizes, edges);
        CHECK(test::difference(host.run(data), oracle.run(data)) == "");
      }
    }
    std::string loops;
    for (const loop::Func* func : kernel::functions_of(host.program()))
      loops += loop::to_string(*func);
    return loops;
  }

  /// Its sums are exact in any order.
  Expr whole(const Dims& dims) { return clamp(round(input(dims)), -4, 4); }
};

}  // namespace

TEST_CASE_FIXTURE(Scheduled, "a short last axis joins the one before it on the host") {
  const DimExpr n = symbol("n");
  for (const std::int64_t length : {2, 3, 6, 7}) {
    for (const DimExpr pixels : {DimExpr(1500), n})
      outputs.push_back((input({2, pixels, length}) - input({length})) * input({pixels, 1}));
  }
  const Expr x = input({3, 21, 1});
  outputs.push_back(ops::concat({x, -x, input({3, 21, 1})}, 2));
  outputs.push_back(move_axis(input({3, 50}, ElementType::u8), 0, 1));
  check({bind({{n, 0}}), bind({{n, 1}}), bind({{n, 9}}), bind({{n, 1371}})});
}

TEST_CASE_FIXTURE(Scheduled, "the host divides a row at the edges of concats and pads") {
  for (const Ints& lengths :
       {Ints{100, 28, 3, 1, 60}, Ints{1, 94, 1}, Ints{8, 8}, Ints{17, 16, 7}, Ints{5, 5, 5, 40}}) {
    ops::Exprs parts;
    for (const std::int64_t length : lengths) parts.push_back(input({3, length}));
    outputs.push_back(max(ops::concat(parts, 1), 0));
  }
  for (const DimExpr width : {DimExpr(67), symbol("n")}) {
    for (const std::int64_t step : {1, 2, 3}) {
      const Expr x = input({2, width}, step == 3 ? ElementType::f16 : ElementType::f32);
      const Expr padded = pad(x, {0, 2}, {0, 11}, x.like(-1));
      outputs.push_back(reduce(ReduceKind::max, windows(padded, {3}, {step}, {2}), {2}));
      outputs.push_back(flip(padded, 1));
    }
  }
  check({bind({{symbol("n"), 1}}), bind({{symbol("n"), 70}})});
}

TEST_CASE_FIXTURE(Scheduled, "short rows take a lane each on the host") {
  const DimExpr n = symbol("n");
  for (const std::int64_t length : {2, 5, 10, 13}) {
    const Expr x = whole({n, length});
    const Expr shifted = x - reduce(ReduceKind::max, x, {1}, true);
    outputs.push_back(shifted * sum(shifted, {1}, true));
    outputs.push_back(sum(whole({300, length}), {0}));
  }
  check({bind({{n, 3}}), bind({{n, 43}})});
}

TEST_CASE_FIXTURE(Scheduled, "the host reduces groups of the last axis in two steps") {
  const DimExpr n = symbol("n");
  for (const std::int64_t each : {2, 10}) {
    const Expr x = whole({2, n, 3, each});
    const Expr top = reduce(ReduceKind::max, x, {1, 3}, true);
    const Expr total = sum(x - top, {1, 3}, true);
    outputs.insert(outputs.end(), {x * total + top, total - top, x - top});
  }
  CHECK(check({bind({{n, 0}}), bind({{n, 5}}), bind({{n, 700}})}).find("temp") !=
        std::string::npos);
}

TEST_CASE_FIXTURE(Scheduled, "the host copies a transposed operand before it reduces rows") {
  for (const ElementType type :
       {ElementType::f32, ElementType::f16, ElementType::f64, ElementType::i8}) {
    const Expr x = move_axis(input({2, 70, 67}, type), 1, 2);
    outputs.push_back(x - reduce(ReduceKind::max, x, {2}, true));
  }
  CHECK(check().find("transpose(") != std::string::npos);
}

TEST_CASE_FIXTURE(Scheduled, "the host compares positions with any i64") {
  const Expr at = b.iota(ElementType::i64, 43);
  // An infinity becomes the greatest or least.
  const Expr limits = cast(round(input({400, 1})) * 11, ElementType::i64);
  const Expr far = cast(input({400, 1}) / 0, ElementType::i64);
  const Expr rows = unsqueeze(b.iota(ElementType::i64, 21), {1});
  for (const Expr other : {limits, far, rows, rows - 3}) {
    for (const ScalarOp op : {ScalarOp::eq, ScalarOp::ne, ScalarOp::lt, ScalarOp::le}) {
      outputs.push_back(ops::binary(op, at, other));
      outputs.push_back(ops::binary(op, other, at + 2));
    }
  }
  check();
}

TEST_CASE_FIXTURE(Scheduled, "whole powers are exact on the host") {
  for (const ElementType type : {ElementType::f32, ElementType::f64}) {
    const auto whole_below = [&](double limit) {
      return min(round(abs(input({900}, type)) * 4), limit);
    };
    outputs.push_back(ops::pow(whole_below(15) - 7, whole_below(8)));
    outputs.push_back(ops::pow(b.splat(type, 2, {900}), whole_below(15) * 14 - 100));
  }
  check();
}

TEST_CASE_FIXTURE(Scheduled, "a bad index that no output needs is no error on the host") {
  const DimExpr n = symbol("n"), none = symbol("none");
  const auto bad = [&](const Dims& dims) {
    return cast(input(dims, ElementType::boolean), ElementType::i64) + 99;
  };
  outputs.push_back(ops::concat({input({n}), take(input({5}), bad({1}), 0) + input({none})}, 0));
  const Expr x = move_axis(take(input({5, 64, 64}), bad({4}), 0), 1, 2) * input({none, 4, 64, 64});
  outputs.push_back(x - reduce(ReduceKind::max, x, {3}, true));
  finish(outputs);
  std::mt19937 random(1);
  const std::vector<Tensor> data = inputs(random, bind({{n, 3}, {none, 0}}));
  const std::vector<Tensor> got = compile_for(Device::host).run(data);
  const auto first = std::ranges::find(data, Ints{3}, &Tensor::shape);
  CHECK(test::difference(got[0], *first) == "");
  CHECK(got[1].size() == 0);
}

TEST_CASE_FIXTURE(Scheduled, "the host scans neighbouring lines together") {
  const DimExpr n = symbol("n");
  outputs = {cumsum(whole({2, 9, n}), 1) + 0, cumsum(input({5, 1030}, ElementType::i8), 0)};
  check({bind({{n, 0}}), bind({{n, 3}}), bind({{n, 521}})});
}

TEST_CASE_FIXTURE(Scheduled,
                  "a bound that is a constant keeps NaN and the sign of zero on the host") {
  const Expr x = input({2000}) * input({2000});
  for (const double bound : {0.0, -0.0, 6.0, -1.0, std::numeric_limits<double>::quiet_NaN()})
    outputs.insert(outputs.end(), {max(x, bound), min(x, bound)});
  check();
}

TEST_CASE_FIXTURE(Scheduled,
                  "a sort with a limit gives the start of a whole one, on the host and the GPU") {
  const DimExpr n = symbol("n");
  for (const std::int64_t limit : {1, 2, 7, 32}) {
    const Expr x = input({2, n, 3}, limit == 7 ? ElementType::i8 : ElementType::f32);
    for (const bool descending : {false, true})
      outputs.push_back(b.create(prim::Argsort{x, 1, descending, limit}));
  }
  check({bind({{n, 0}}), bind({{n, 1}}), bind({{n, 7}}), bind({{n, 300}})});
  if (!compiles_for_gpu()) return;
  std::mt19937 random(1);
  const std::vector<Tensor> data = inputs(random, bind({{n, 45}}), true);
  CHECK(test::difference(compile_for(Device::cuda_sim).run(data),
                         compile_for(Device::interp).run(data)) == "");
}
