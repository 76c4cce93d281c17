// Builds the fast Fourier transform from small matmuls, with twiddle factors between them.
//
// Signals here have the shape [rows, parts, n]. The parts are the real one and, optionally, the
// imaginary one.
#include <bit>
#include <complex>
#include <graft/runtime/tensor.hpp>
#include <numbers>

#include "import/library/library.hpp"
#include "import/refuse.hpp"

namespace graft::import {
namespace {

using Complex = std::complex<double>;

/// Up to this length, one matmul is quicker than two and the kernel between them.
constexpr std::int64_t largest_radix = 64;

/// Returns exp(sign * 2 pi i * k / n). Quarter turns are exact.
Complex root_of_unity(std::int64_t k, std::int64_t n, int sign) {
  k %= n;
  constexpr std::array<Complex, 4> quarters{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  const double turns = static_cast<double>(k) / static_cast<double>(n);
  const Complex root =
      4 * k % n == 0 ? quarters[4 * k / n] : std::polar(1.0, 2 * std::numbers::pi * turns);
  return sign > 0 ? root : std::conj(root);
}

/// Returns the constant [rows, 2, columns] of `entry(row, column)`, in the element type of
/// `beside`.
Expr complex_table(Expr beside, std::int64_t rows, std::int64_t columns,
                   FunctionRef<Complex(std::int64_t, std::int64_t)> entry) {
  Tensor table(ElementType::f64, {rows, 2, columns});
  const std::span<double> numbers = table.elements<double>();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const Complex z = entry(row, column);
      numbers[2 * row * columns + column] = z.real();
      numbers[(2 * row + 1) * columns + column] = z.imag();
    }
  }
  return beside.builder().constant(convert(table, beside.element()));
}

/// Multiplies complex numbers whose parts are on the last axis but one. `x` may be real.
Expr complex_product(Expr x, Expr factor) {
  const Expr scaled = slice(x, -2, 0, 1) * factor;
  if (x.dim(-2) == 1) return scaled;
  const Expr times_i = concat({-slice(factor, -2, 1, 1), slice(factor, -2, 0, 1)}, -2);
  return scaled + slice(x, -2, 1, 1) * times_i;
}

Expr transform(Expr x, int sign);

Expr transform_by_matmul(Expr x, std::int64_t n, int sign) {
  const Expr matrix =
      complex_table(x, x.dim(1).value() * n, n, [&](std::int64_t j, std::int64_t k) {
        return root_of_unity(j * k, n, sign) * (j < n ? Complex(1) : Complex(0, 1));
      });
  return unflatten(matmul(flatten(x, 1, 3), flatten(matrix, 1, 3)), 1, {2, n});
}

/// Applies one Cooley-Tukey step: `m` transforms of length `radix`, then `radix` transforms of
/// length `m`.
Expr transform_in_two_steps(Expr x, std::int64_t radix, std::int64_t m, int sign) {
  const DimExpr rows = x.dim(0);
  const auto on_last_axis = [&](Expr y) {
    return unflatten(transform(flatten(y, 0, 2), sign), 0, {rows, y.dim(1)});
  };
  const Expr twiddles = complex_table(x, m, radix, [&](std::int64_t j, std::int64_t k) {
    return root_of_unity(j * k, radix * m, sign);
  });
  const Expr first = on_last_axis(transpose(unflatten(x, 2, {radix, m}), {0, 3, 1, 2}));
  const Expr second = on_last_axis(transpose(complex_product(first, twiddles), {0, 3, 2, 1}));
  return flatten(transpose(second, {0, 2, 3, 1}), 2, 4);
}

/// Applies Bluestein's algorithm, a convolution with a chirp, to a length with no small factor.
Expr transform_by_convolution(Expr x, std::int64_t n, int sign) {
  const auto padded = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * n - 1));
  const auto chirp_at = [&](std::int64_t j) { return root_of_unity(j * j, 2 * n, sign); };
  const Expr chirp = complex_table(x, 1, n, [&](auto, std::int64_t j) { return chirp_at(j); });
  const Expr filter = complex_table(x, 1, padded, [&](auto, std::int64_t j) {
    const std::int64_t distance = std::min(j, padded - j);
    return distance < n ? std::conj(chirp_at(distance)) / static_cast<double>(padded) : 0;
  });
  const Expr spectrum = transform(pad_axis(complex_product(x, chirp), 2, 0, padded - n), -1);
  const Expr convolved = transform(complex_product(spectrum, transform(filter, -1)), 1);
  return complex_product(slice(convolved, 2, 0, n), chirp);
}

Expr transform(Expr x, int sign) {
  const std::int64_t n = x.dim(2).value();
  if (n <= largest_radix) return transform_by_matmul(x, n, sign);
  // Picks the largest radix that divides n and is at most its square root.
  for (std::int64_t radix = largest_radix; radix > 1; --radix) {
    if (n % radix == 0 && radix * radix <= n)
      return transform_in_two_steps(x, radix, n / radix, sign);
  }
  return transform_by_convolution(x, n, sign);
}

}  // namespace

Expr fourier_transform(Expr x, bool inverse) {
  constexpr std::int64_t longest = 1 << 24;
  const std::int64_t parts = fixed(x.dim(-1));
  const std::int64_t n = fixed(x.dim(-2));
  if (parts != 1 && parts != 2) refuse("the last axis must have 1 or 2 elements, not {}", parts);
  if (n < 1 || n > longest) refuse("a transform's length must be from 1 to {}, not {}", longest, n);
  if (!is_float(x.element())) refuse("the signal must be of floats");
  const Expr signals = move_axis(flatten(widen(x), 0, x.rank() - 2), 2, 1);
  const Expr spectra = move_axis(transform(signals, inverse ? 1 : -1), 1, 2);
  return unflatten(inverse ? spectra / static_cast<double>(n) : spectra, 0,
                   x.dims(0, x.rank() - 2));
}

}  // namespace graft::import
