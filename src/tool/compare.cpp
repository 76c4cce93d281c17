#include "tool/compare.hpp"

#include <graft/tensor/scalar_eval.hpp>

#include "import/refuse.hpp"

namespace graft::tool {
namespace {

/// Returns the relative and absolute tolerances. The default absolute one scales with the largest
/// finite expected magnitude, since a small element of a sum carries the rounding of the large
/// terms.
std::pair<double, double> tolerances_for(const Tensor& expected, const Tolerance& given) {
  double largest = 0;
  for (std::int64_t i = 0; !given.absolute && i < expected.size(); ++i) {
    const double value = to_double(expected.type(), expected.bits(i));
    if (std::isfinite(value)) largest = std::max(largest, std::fabs(value));
  }
  const auto [relative, share] = [&]() -> std::pair<double, double> {
    switch (expected.type()) {
      case ElementType::f64: return {1e-7, 1e-9};
      case ElementType::f16: return {4e-3, 1e-3};
      case ElementType::bf16: return {3e-2, 8e-3};
      default: return {1e-3, 1e-5};
    }
  }();
  return {given.relative.value_or(relative), given.absolute.value_or(share * largest)};
}

std::string spell(ElementType type, ElementBits bits) {
  if (is_float(type)) return fmt::format("{:.9g}", to_double(type, bits));
  return is_signed_integer(type) ? std::to_string(to_integer(type, bits)) : std::to_string(bits);
}

}  // namespace

std::optional<std::string> tensor_difference(const Tensor& actual, const Tensor& expected,
                                             const Tolerance& tolerance) {
  const ElementType type = expected.type();
  if (actual.type() != type || actual.shape() != expected.shape()) {
    return fmt::format("is {}, not {}", actual.describe(), expected.describe());
  }
  const auto [relative, absolute] = tolerances_for(expected, tolerance);
  std::int64_t wrong = 0;
  std::int64_t first = 0;
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    const double a = to_double(type, actual.bits(i));
    const double e = to_double(type, expected.bits(i));
    const bool is_close = is_float(type) && std::isfinite(e) &&
                          std::fabs(a - e) <= absolute + relative * std::fabs(e);
    if (is_close || actual.bits(i) == expected.bits(i) || (std::isnan(a) && std::isnan(e)))
      continue;
    if (wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  Dims index(expected.rank());
  for (std::int64_t axis = std::ssize(index) - 1, rest = first; axis >= 0;
       rest /= expected.shape()[axis--]) {
    index[axis] = rest % expected.shape()[axis];
  }
  return fmt::format("differs in {} of {} elements, first at {}: {}, not {}", wrong,
                     expected.size(), to_string(index), spell(type, actual.bits(first)),
                     spell(type, expected.bits(first)));
}

std::optional<std::string> difference(std::span<const Tensor> actual,
                                      std::span<const Tensor> expected,
                                      std::span<const std::string> names,
                                      const Tolerance& tolerance) {
  if (actual.size() != expected.size())
    return fmt::format("there are {} outputs, not {}", actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (const auto why = tensor_difference(actual[i], expected[i], tolerance)) {
      return fmt::format("output {} {}", import::in_quotes(names[i]), *why);
    }
  }
  return std::nullopt;
}

}  // namespace graft::tool
