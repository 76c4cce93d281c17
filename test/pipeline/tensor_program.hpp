// Builds a small tensor program, and compares what the devices make of it.
#pragma once

#include <doctest/doctest.h>

#include <graft/runtime/executable.hpp>
#include <graft/tensor/ops.hpp>
#include <graft/text/printer.hpp>
#include <random>

namespace graft::test {

class TensorProgram {
 public:
  Context context;
  Program program{context};
  Op<func::Func> function = [this] {
    Builder top(program.body());
    return func::create(top, "main", {}, {});
  }();
  ops::Builder b{Builder(function->body.front())};

  DimExpr symbol(std::string_view name) { return DimExpr::symbol(context, name); }
  ops::Expr input(const Dims& dims, ElementType type = ElementType::f32) {
    return b(function->body.front().add_argument(context.type(TensorType{type, dims})));
  }
  void finish(const ops::Exprs& outputs) {
    b.ir().create(func::Return{outputs.values()});
    func::update_type(function);
  }

  Program copy() {
    Program other(context);
    Builder(other.body()).clone(function);
    return other;
  }
  Executable compile_for(Device device, const PipelineOptions& pipeline = {}) {
    return compile(copy(), {.target = device, .pipeline = pipeline});
  }

  /// Small numbers, halves among the floats. With `edges`, a few are extreme or not finite.
  std::vector<Tensor> inputs(std::mt19937& random, const DimBindings& sizes = {},
                             bool edges = false) const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    constexpr std::array<double, 8> odd{
        infinity, -infinity, std::numeric_limits<double>::quiet_NaN(), -0.0, 1e-40, 3e38,
        65504,    0.1};
    std::vector<Tensor> all;
    for (const Value argument : function->body.front().arguments()) {
      const TensorType& type = tensor_type(argument);
      Tensor& tensor = all.emplace_back(type.element, evaluate(type.dims, sizes));
      for (std::int64_t i = 0; i < tensor.size(); ++i) {
        const double plain = (static_cast<double>(random() % 17) - 8) / 2;
        const bool is_edge = edges && random() % (4 + tensor.size() / 3) == 0;
        tensor.set_bits(
            i, type.element == ElementType::boolean
                   ? random() % 2
                   : from_double(type.element, is_edge ? odd[random() % odd.size()] : plain));
      }
    }
    return all;
  }
};

/// Where the tensors first differ, or nothing. Any NaN equals any other, and finite floats of one
/// sign may lie `ulps` apart.
inline std::string difference(const Tensor& a, const Tensor& b, int ulps = 0) {
  if (a.type() != b.type() || a.shape() != b.shape())
    return detail::concat("is ", a.describe(), ", not ", b.describe());
  for (std::int64_t i = 0; i < b.size(); ++i) {
    if (a.bits(i) == b.bits(i)) continue;
    const double x = to_double(a.type(), a.bits(i));
    const double y = to_double(b.type(), b.bits(i));
    const auto apart = std::max(a.bits(i), b.bits(i)) - std::min(a.bits(i), b.bits(i));
    if (std::isnan(x) && std::isnan(y)) continue;
    if (std::isfinite(x) && std::isfinite(y) && std::cmp_less_equal(apart, ulps)) continue;
    return detail::concat('(', b.describe(), ") has ", x, " at ", i, ", not ", y);
  }
  return {};
}

inline std::string difference(const std::vector<Tensor>& got, const std::vector<Tensor>& expected) {
  for (std::size_t t = 0; t < expected.size(); ++t) {
    if (const std::string why = difference(got.at(t), expected[t]); !why.empty())
      return detail::concat("output ", t, ' ', why);
  }
  return {};
}

}  // namespace graft::test
