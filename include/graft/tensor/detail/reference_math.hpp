// The interpreter's arithmetic ops. Float sums and products accumulate in f64 and round once, so
// they are more accurate than any kernel that is compared with them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <graft/tensor/detail/reference_views.hpp>
#include <numeric>

namespace graft::detail::reference {

inline Tensor cast(const Tensor& input, ElementType type) {
  Tensor result(type, input.shape());
  for (std::int64_t i = 0; i < result.size(); ++i) {
    result.set_bits(i, evaluate_cast(input.type(), type, input.bits(i)));
  }
  return result;
}

inline Tensor unpack(const Tensor& input, std::int64_t bits, const Extents& shape) {
  Tensor result(input.type(), shape);
  const ElementBits values = ElementBits{1} << bits;
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const ElementBits field = (input.bits(i * bits / 8) >> (i * bits % 8)) % values;
    const bool is_negative = is_signed_integer(input.type()) && field >= values / 2;
    result.set_bits(i, is_negative ? field - values : field);
  }
  return result;
}

inline Tensor elementwise(ScalarOp op, std::span<const Tensor> operands) {
  const ElementType type = operands.back().type();
  Tensor result(is_comparison(op) ? ElementType::boolean : type, operands[0].shape());
  std::array<ElementBits, 3> bits{};
  for (std::int64_t i = 0; i < result.size(); ++i) {
    for (std::size_t k = 0; k < operands.size(); ++k) bits[k] = operands[k].bits(i);
    result.set_bits(i, checked_evaluate(op, type, {bits.data(), operands.size()}));
  }
  return result;
}

inline ElementBits combine(ScalarOp op, ElementType type, ElementBits a, ElementBits b) {
  return evaluate(op, type, std::array{a, b});
}
constexpr ElementType accumulator_of(ElementType type) {
  return is_float(type) ? ElementType::f64 : type;
}
inline bool is_nan(ElementType type, ElementBits bits) {
  return is_float(type) && std::isnan(to_double(type, bits));
}

/// Transposes `axes` to the end, so that the elements to reduce together are one contiguous row.
inline Tensor with_axes_last(const Tensor& input, const Extents& axes) {
  Extents permutation;
  for (std::int64_t axis = 0; axis < std::ssize(input.shape()); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) permutation.push_back(axis);
  }
  permutation.insert(permutation.end(), axes.begin(), axes.end());
  return std::ranges::is_sorted(permutation) ? input : transpose(input, permutation);
}

inline ElementBits reduce_row(ReduceKind kind, const Tensor& rows, std::int64_t begin,
                              std::int64_t length) {
  const ElementType type = rows.type();
  if (gives_position(kind)) {
    std::int64_t best = 0;
    for (std::int64_t i = 1; i < length && !is_nan(type, rows.bits(begin + best)); ++i) {
      ElementBits low = rows.bits(begin + best);
      ElementBits high = rows.bits(begin + i);
      if (kind == ReduceKind::argmin) std::swap(low, high);
      if (combine(ScalarOp::le, type, high, low) == 0) best = i;
    }
    return static_cast<ElementBits>(best);
  }
  const ElementType wide = accumulator_of(type);
  ElementBits total = identity_of(kind, wide);
  for (std::int64_t i = begin; i < begin + length; ++i) {
    total = combine(combiner_of(kind), wide, total, evaluate_cast(type, wide, rows.bits(i)));
  }
  return evaluate_cast(wide, type, total);
}

inline Tensor reduce(ReduceKind kind, const Tensor& input, const Extents& axes,
                     const Extents& shape) {
  const Tensor rows = with_axes_last(input, axes);
  Tensor result(gives_position(kind) ? ElementType::i64 : input.type(), shape);
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const std::int64_t length = rows.size() / result.size();
    result.set_bits(i, reduce_row(kind, rows, i * length, length));
  }
  return result;
}

/// Calls `visit(first position, stride)` for each line of `input` along `axis`.
template <class Visit>
void for_each_line(const Tensor& input, std::size_t axis, Visit visit) {
  if (input.size() == 0) return;
  const Layout layout = row_major(input.shape());
  Extents starts = input.shape();
  starts[axis] = 1;
  for_each_position(starts, layout, layout,
                    [&](std::int64_t first, std::int64_t) { visit(first, layout.strides[axis]); });
}

inline Tensor scan(const Tensor& input, std::size_t axis, ScalarOp op) {
  const ElementType type = input.type();
  const ElementType wide = accumulator_of(type);
  Tensor result(type, input.shape());
  for_each_line(input, axis, [&](std::int64_t position, std::int64_t stride) {
    ElementBits total = from_double(wide, op == ScalarOp::mul ? 1 : 0);
    for (std::int64_t i = 0; i < input.shape()[axis]; ++i, position += stride) {
      total = combine(op, wide, total, evaluate_cast(type, wide, input.bits(position)));
      result.set_bits(position, evaluate_cast(wide, type, total));
    }
  });
  return result;
}

inline Tensor argsort(const Tensor& input, std::size_t axis, bool descending) {
  const ElementType type = input.type();
  Tensor result(ElementType::i64, input.shape());
  for_each_line(input, axis, [&](std::int64_t first, std::int64_t stride) {
    Extents order(input.shape()[axis]);
    std::iota(order.begin(), order.end(), 0);
    const auto before = [&](std::int64_t i, std::int64_t j) {
      const ElementBits a = input.bits(first + (descending ? j : i) * stride);
      const ElementBits b = input.bits(first + (descending ? i : j) * stride);
      return !is_nan(type, a) && combine(ScalarOp::le, type, b, a) == 0;
    };
    // Not std::stable_sort, in which Clang finds a deprecated call with libstdc++ 12.
    std::sort(order.begin(), order.end(), [&](std::int64_t i, std::int64_t j) {
      return before(i, j) || (!before(j, i) && i < j);
    });
    for (std::int64_t i = 0; i < std::ssize(order); ++i)
      result.set_bits(first + i * stride, order[i]);
  });
  return result;
}

inline Tensor scatter(const Tensor& data, const Tensor& positions, const Tensor& updates,
                      std::optional<ScalarOp> combiner) {
  Tensor result = data.clone();
  const std::int64_t width = data.rank() == 2 ? data.shape()[1] : 1;
  for (std::int64_t i = 0; i < positions.size(); ++i) {
    const std::int64_t row = checked_index(positions.type(), positions.bits(i), data.shape()[0]);
    for (std::int64_t column = 0; column < width; ++column) {
      const std::int64_t at = row * width + column;
      const ElementBits update = updates.bits(i * width + column);
      result.set_bits(at,
                      combiner ? combine(*combiner, data.type(), result.bits(at), update) : update);
    }
  }
  return result;
}

/// Sets `result[i][j]` to the dot product of row i of `a` and row j of `b`. It works in 4 x 4
/// tiles, which stay in registers.
template <class Number>
void multiply_rows(const Number* a, const Number* b, Number* result, std::int64_t m, std::int64_t n,
                   std::int64_t depth) {
  constexpr std::int64_t tile = 4;
  std::vector<Number> panel(depth * tile);
  for (std::int64_t j = 0; j < n; j += tile) {
    for (std::int64_t k = 0; k < depth * tile; ++k) {
      panel[k] = b[std::min(j + k % tile, n - 1) * depth + k / tile];
    }
    for (std::int64_t i = 0; i < m; i += tile) {
      std::array<std::array<Number, tile>, tile> sums{};
      for (std::int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
        for (std::int64_t r = 0; r < tile; ++r) {
          const Number factor = a[std::min(i + r, m - 1) * depth + k];
#pragma GCC unroll 4
          for (std::int64_t c = 0; c < tile; ++c) sums[r][c] += factor * panel[k * tile + c];
        }
      }
      for (std::int64_t r = 0; r < std::min(tile, m - i); ++r) {
        std::copy_n(sums[r].begin(), std::min(tile, n - j), result + (i + r) * n + j);
      }
    }
  }
}

/// Multiplies [batch..., M, K] by [batch..., N, K]. The result has `shape`, which must have as many
/// elements as [batch..., M, N].
inline Tensor matmul_transposed(const Tensor& lhs, const Tensor& rhs, const Extents& shape) {
  const ElementType wide = is_float(lhs.type()) ? ElementType::f64 : ElementType::u64;
  const Tensor a = cast(lhs, wide);
  const Tensor b = cast(rhs, wide);
  Tensor result(wide, shape);
  const std::int64_t m = a.shape()[a.rank() - 2];
  const std::int64_t n = b.shape()[b.rank() - 2];
  const std::int64_t depth = a.shape().back();
  const auto multiply = [&]<class Number>(Number) {
    for (std::int64_t batch = 0; batch * m * n < result.size(); ++batch) {
      multiply_rows(a.elements<Number>().data() + batch * m * depth,
                    b.elements<Number>().data() + batch * n * depth,
                    result.elements<Number>().data() + batch * m * n, m, n, depth);
    }
  };
  if (is_float(wide)) {
    multiply(0.0);
  } else {
    multiply(std::uint64_t{0});
  }
  return cast(result, lhs.type());
}

inline Tensor matmul(const Tensor& lhs, const Tensor& rhs, const Extents& shape) {
  return matmul_transposed(lhs, with_axes_last(rhs, {std::ssize(shape) - 2}), shape);
}

/// Computes `prim::Conv` by im2col: for each image and group, it gathers the taps of every output
/// position into a matrix, and multiplies that by the filter.
inline Tensor conv(const Tensor& input, const Tensor& filter, std::int64_t groups,
                   const Extents& steps, const Extents& dilations, const Extents& low,
                   const Extents& shape) {
  Tensor result(input.type(), shape);
  if (result.size() == 0) return result;
  const std::int64_t channels = filter.shape()[1];
  const std::int64_t features = shape[1] / groups;
  const std::int64_t depth = filter.size() / shape[1];
  const std::int64_t positions = result.size() / (shape[0] * shape[1]);
  Extents padded_shape{shape[0], input.shape()[1]};
  Extents before{0, 0};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    padded_shape.push_back((shape[i + 2] - 1) * steps[i] +
                           (filter.shape()[i + 2] - 1) * dilations[i] + 1);
    before.push_back(low[i]);
  }
  const Tensor padded = pad(input, 0, before, padded_shape);
  const Extents strides = row_major(padded_shape).strides;

  Extents box(shape.begin() + 2, shape.end());
  box.insert(box.end(), filter.shape().begin() + 1, filter.shape().end());
  Layout taps;
  for (std::size_t i = 0; i < steps.size(); ++i) taps.strides.push_back(strides[i + 2] * steps[i]);
  taps.strides.push_back(strides[1]);
  for (std::size_t i = 0; i < steps.size(); ++i)
    taps.strides.push_back(strides[i + 2] * dilations[i]);

  for (std::int64_t part = 0; part < shape[0] * groups; ++part) {
    taps.offset = part * channels * strides[1];
    const Tensor weights =
        strided(filter, {features, depth}, {{depth, 1}, part % groups * features * depth});
    const Tensor product = matmul_transposed(
        weights, strided(padded, box, taps).reshaped({positions, depth}), {features, positions});
    std::memcpy(result.data() + part * product.byte_size(), product.data(), product.byte_size());
  }
  return result;
}

}  // namespace graft::detail::reference
