// Every GPU schedule, at the shapes where it changes or has a ragged edge.
#include <doctest/doctest.h>

#include <graft/tensor/scalar_eval.hpp>

#include "gpu/space_check.hpp"

using graft::test::can_compile_cuda;
using graft::test::check_spaces;
using graft::test::SpaceCase;
using graft::test::SpaceResult;

namespace {

using Shapes = std::vector<std::vector<std::int64_t>>;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from)) != std::string::npos;)
    text.replace(at, from.size(), to);
  return text;
}
std::string typed(const std::string& text, const std::string& type) {
  return replaced(text, "T", type);
}
std::string of_rows(const std::string& text) { return replaced(text, "@2", "1"); }

const std::string add_bias = R"(
  input x: T[@0 * @1] input b: T[@1] input s: T[@0] output y: T[@0 * @1]
  space (i < @0, j < @1) { y[i * @1 + j] = mul(add(x[i * @1 + j], b[j]), s[i]) })";

const std::string rotate = R"(
  input x: T[@0 * @1 * 2] output y: T[@0 * @1 * 2]
  space (i < @0, j < 2 * @1) {
    $at = i * @1 * 2 + j
    y[$at] = select(lt(j, @1), neg(x[$at + @1 if lt(j, @1)]), x[$at - @1 if le(@1, j)]) })";

const std::string transpose_add = R"(
  input a: T[@0 * @1 * @2] input b: T[@0 * @1 * @2] output y: T[@0 * @1 * @2]
  space (n < @0, i < @1, j < @2) {
    $at = (n * @1 + i) * @2 + j
    y[$at] = sub(a[(n * @2 + j) * @1 + i], b[$at]) })";

/// Sums and maxima of the middle axis: of rows where the last is 1, of columns where the first is.
const std::string reduce_middle = R"(
  input x: T[@0 * @1 * @2] output sum: T[@0 * @2] output most: T[@0 * @2]
  space (i < @0, j < @2) reduce (r < @1) {
    $x = x[(i * @1 + r) * @2 + j]
    sum[i * @2 + j] = reduce<sum>($x)
    most[i * @2 + j] = reduce<max>(sub($x, cast<T>(rem(r, 5)))) })";

const std::string softmax_middle = R"(
  input x: T[@0 * @1 * @2] output y: T[@0 * @1 * @2] output sum: T[@0 * @2]
  space (i < @0, j < @2) reduce (r < @1) {
    $at = (i * @1 + r) * @2 + j
    $e = exp(sub(x[$at], reduce<max>(x[$at])))
    y[$at] = div($e, reduce<sum>($e))
    sum[i * @2 + j] = reduce<sum>($e) })";

/// The statistics of a batch norm: reduced axes on both sides of the parallel one.
const std::string reduce_around = R"(
  input x: T[@0 * @1 * @2] output y: T[@1]
  space (c < @1) reduce (n < @0, p < @2) {
    $x = x[(n * @1 + c) * @2 + p]
    y[c] = reduce<sum>(sub($x, reduce<min>($x))) })";

/// Checks `text` at each shape, with the sizes known and with them given at launch, which must
/// take no more launches. Gives the results of the former.
std::vector<SpaceResult> sweep(const std::string& text, const Shapes& shapes,
                               std::uint64_t ulps = 0) {
  std::vector<SpaceCase> cases;
  for (const bool symbolic : {false, true}) {
    for (const auto& shape : shapes)
      cases.push_back({typed(text, "f32"), shape, symbolic, false, ulps});
  }
  std::vector<SpaceResult> results = check_spaces(cases);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    CHECK_MESSAGE(results[shapes.size() + i].launches <= results[i].launches, "shape ", i);
  }
  CHECK(results[0].report.spill_bytes == 0);  // Of all the kernels.
  results.resize(shapes.size());
  return results;
}

bool has(const SpaceResult& result, const char* text) {
  return result.source.find(text) != std::string::npos;
}

/// Whether each byte of a buffer is touched about once. A real GPU does not count.
bool touched_once(const SpaceResult& result, const char* buffer) {
  if (graft::test::gpu_under_test() == graft::Device::cuda) return true;
  const graft::Report::Traffic traffic = result.report.tensors.at(buffer);
  return traffic.sectors * 100 <= traffic.min_sectors * 105;
}

}  // namespace

TEST_CASE("pointwise kernels") {
  if (!can_compile_cuda()) return;
  const auto results = sweep(add_bias, {{64, 32},
                                        {1027, 1},
                                        {0, 5},
                                        {7, 131},
                                        {1, 1},
                                        {1, 31},
                                        {33, 1},
                                        {1, 1023},
                                        {3, 1025},
                                        {65537, 2}});
  CHECK((has(results[0], "load<4>(&in0") && has(results[0], "load<4>(&in1")));
  CHECK(!has(results[0], "i64"));
  CHECK((has(results[1], "load<4>(&in0") && touched_once(results[1], "in0")));
  CHECK(results[2].launches == 0);
  const auto rotated = sweep(rotate, {{5, 64}, {6, 11}});
  CHECK(touched_once(rotated[0], "in0"));
}

TEST_CASE("indices are 64 bits wide unless 32 are proved enough") {
  if (!can_compile_cuda()) return;
  const auto results =
      sweep(R"(output y: i64[@0] space (i < @0) { y[i] = cast<i64>(div(i * @1, 7)) })",
            {{100, 1 << 20}, {100, 1 << 30}});
  CHECK(!has(results[0], "i64(thread0)"));
  CHECK(has(results[1], "i64(thread0)"));
}

TEST_CASE("transposes") {
  if (!can_compile_cuda()) return;
  const auto results =
      sweep(transpose_add,
            {{2, 64, 96}, {1, 33, 31}, {3, 36, 17}, {1, 1025, 32}, {2, 3, 40}, {1, 0, 32}});
  for (const char* buffer : {"in0", "in1", "out0"}) CHECK(touched_once(results[0], buffer));
  CHECK(has(results[1], "__shared__"));
  CHECK(!has(results[4], "__shared__"));
}

TEST_CASE("reductions of rows") {
  if (!can_compile_cuda()) return;
  const auto results = sweep(of_rows(reduce_middle), {{1, 70000},
                                                      {3, 32769},
                                                      {65537, 5},
                                                      {0, 9},
                                                      {3, 0},
                                                      {9, 1},
                                                      {17, 31},
                                                      {9, 32},
                                                      {5, 33},
                                                      {5, 128},
                                                      {5, 129},
                                                      {3, 1023},
                                                      {3, 1024},
                                                      {3, 1025},
                                                      {2, 9001},
                                                      {3, 768}});
  CHECK(results[0].launches == 2);
  CHECK(results[1].launches == 2);
  CHECK(touched_once(results[0], "in0"));
}

TEST_CASE("reductions of columns") {
  if (!can_compile_cuda()) return;
  const auto results = sweep(reduce_middle, {{1, 1025, 64},
                                             {1, 9000, 3},
                                             {1, 1023, 33},
                                             {2, 31, 32},
                                             {3, 33, 31},
                                             {1, 2, 1025},
                                             {2, 0, 8},
                                             {1, 32, 2048}});
  CHECK(results[0].launches == 2);
  CHECK(touched_once(results[0], "in0"));
  sweep(reduce_around, {{3, 5, 77}, {4, 3, 1024}, {33, 2, 1000}, {50, 32, 2}});
}

TEST_CASE("dependent reductions read their rows once while registers hold them") {
  if (!can_compile_cuda()) return;
  constexpr int ulps = 8;  // Two for exp, and the rest for a sum of such and a division.
  const auto results = sweep(of_rows(softmax_middle),
                             {{32, 32},
                              {8, 384},
                              {4, 1024},
                              {2, 8192},
                              {1, 32768},
                              {4, 1},
                              {0, 7},
                              {2, 0},
                              {40, 7},
                              {5, 33},
                              {3, 1023},
                              {3, 1025},
                              {1, 40001},
                              {34, 20001}},
                             ulps);
  for (int i = 0; i < 5; ++i) {
    CHECK_MESSAGE((results[i].launches == 1 && touched_once(results[i], "in0")), "shape ", i);
  }
  sweep(softmax_middle, {{2, 19, 36}, {1, 1500, 5}, {1, 1100, 64}}, ulps);
}

TEST_CASE("every schedule takes every size of element") {
  if (!can_compile_cuda()) return;
  std::vector<SpaceCase> cases;
  for (const char* type : {"f16", "bf16", "f64", "i8", "u16", "i64"}) {
    cases.push_back({typed(add_bias, type), {131, 1}});
    cases.push_back({typed(transpose_add, type), {1, 72, 80}});
    cases.push_back({typed(reduce_middle, type), {3, 1040, 1}});
    cases.push_back({typed(reduce_middle, type), {1, 50, 24}});
  }
  const auto results = check_spaces(cases);
  CHECK(has(results[0], "load<8>"));
}

TEST_CASE("every operation and every cast, on every type, at extreme values") {
  if (!can_compile_cuda()) return;
  using graft::ElementType;
  using graft::ScalarOp;
  constexpr int type_count = static_cast<int>(ElementType::f64) + 1;
  std::vector<SpaceCase> cases;
  for (int t = 0; t < type_count; ++t) {
    const auto type = static_cast<ElementType>(t);
    for (const bool math : {false, true}) {
      std::string buffers = "input a: T[@0] input b: T[@0] ";
      std::string stores;
      const auto add = [&](std::string_view result, const std::string& value) {
        const std::string name = "y" + std::to_string(stores.size());
        buffers += "output " + name + ": " + std::string(result) + "[@0] ";
        stores += name + "[i] = " + value + " ";
      };
      for (int o = 0; o <= static_cast<int>(ScalarOp::atanh); ++o) {
        const auto op = static_cast<ScalarOp>(o);
        if (op == ScalarOp::cast || !is_defined_on(op, type) ||
            graft::detail::is_transcendental(op) != math)
          continue;
        const std::array operands{"(a[i])", "(a[i], b[i])", "(lt(b[i], a[i]), a[i], b[i])"};
        add(graft::detail::is_comparison(op) ? "bool" : "T",
            std::string(name_of(op)) + operands[arity(op) - 1]);
      }
      for (int to = 0; to < type_count && !math; ++to) {
        const std::string name(name_of(static_cast<ElementType>(to)));
        add(name, "cast<" + name + ">(a[i])");
      }
      if (stores.empty()) continue;

      // Backwards, which is not vectorised, so that each operation is compiled once.
      const std::string text =
          buffers + "space (i < @0) { " + replaced(stores, "[i]", "[@0 - 1 - i]") + "}";
      cases.push_back(
          {typed(text, std::string(name_of(type))), {2000}, false, true, math ? 4U : 0U});
    }
  }
  check_spaces(cases);
}

TEST_CASE("symbolic indices have 32 bits only while they fit") {
  if (!can_compile_cuda()) return;
  const std::string spread = R"(
    input x: i64[@0] output y: i64[@0] output sum: i64[1]
    space () reduce (i < @0) {
      $far = add(x[i], cast<i64>(div(i * @1 - 5, 3)))
      y[i] = $far
      sum[0] = reduce<max>($far) })";
  std::vector<SpaceCase> cases;
  for (const std::int64_t stride : {7LL, 2'000'000LL, 2'200'000LL, 1LL << 40})
    cases.push_back({spread, {1000, stride}, true});
  const std::string source = check_spaces(cases)[0].source;
  CHECK(source.find("floor_div<i32>") != std::string::npos);
  CHECK(source.find("floor_div<i64>") != std::string::npos);
}
