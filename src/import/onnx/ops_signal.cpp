// Importers for ONNX's Fourier transforms, window functions and mel filter bank.
#include <numbers>

#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

Expr first_half(Expr spectrum) {
  return slice(spectrum, -2, 0, floor_div(spectrum.dim(-2), 2) + 1);
}

/// Rebuilds the spectrum of a real signal of `length` from its first half, by conjugate symmetry.
Expr both_halves(Expr half, DimExpr length) {
  const Expr bin = half.builder().iota(ElementType::i64, length);
  const Expr mirror = index_of(half, length) - bin;
  const Expr kept = pad_axis(half, -2, 0, floor_div(length, 2) + 1 - half.dim(-2));
  const Expr whole = take(kept, min(bin, mirror), -2);
  const Expr is_imaginary = half.builder().iota(ElementType::i64, half.dim(-1)) > 0;
  return where(unsqueeze(mirror < bin, {1}) & is_imaginary, -whole, whole);
}

Expr read_dft(OnnxNode& n, Expr input) {
  const std::int64_t given = n.has_input(2) ? constant_integers(reshape(n[2], {}))[0]
                                            : n.integer("axis", n.opset() < 20 ? 1 : -2);
  const std::int64_t axis = input.axis(given);
  if (axis == input.rank() - 1) refuse("the last axis holds the parts of a number, not a signal");
  const bool inverse = n.integer("inverse", 0) != 0;
  const bool onesided = n.integer("onesided", 0) != 0;
  const Expr x = move_axis(input, axis, -2);
  const DimExpr own = inverse && onesided ? 2 * (x.dim(-2) - 1) : x.dim(-2);
  const DimExpr length = n.has_input(1) ? constant_integers(reshape(n[1], {}))[0] : fixed(own);
  if (inverse && onesided)
    return move_axis(slice(fourier_transform(both_halves(x, length), true), -1, 0, 1), -2, axis);
  const Expr y = fourier_transform(pad_axis(x, -2, 0, length - x.dim(-2)), inverse);
  return move_axis(onesided ? first_half(y) : y, -2, axis);
}

Expr read_stft(OnnxNode& n, Expr signal) {
  if (signal.rank() == 2) signal = unsqueeze(signal, {2});
  if (signal.rank() != 3) refuse("the signal must have the axes batch, time and parts");
  const std::int64_t step = constant_integers(reshape(n[1], {}))[0];
  const std::int64_t length = n.has_input(3) ? constant_integers(reshape(n[3], {}))[0]
                                             : fixed(n.has_input(2) ? n[2].dim(0) : signal.dim(1));
  n.builder().require(Relation::at_most, length, signal.dim(1),
                      "the signal is shorter than a frame");
  Expr frames = move_axis(windows(move_axis(signal, 2, 1), {length}, {step}, {1}), 1, 3);
  if (n.has_input(2))
    frames =
        frames * unsqueeze(conform(widen(n[2]), {length}, "the window must be a frame long"), {1});
  const Expr spectra = fourier_transform(frames, false);
  return n.integer("onesided", 1) != 0 ? first_half(spectra) : spectra;
}

/// Returns a0 - a1 cos(x) + a2 cos(2x), over one period.
Expr cosine_window(OnnxNode& n, double a0, double a1, double a2) {
  const DimExpr size = sizes_in(reshape(n[0], {}))[0];
  const DimExpr period = n.integer("periodic", 1) != 0 ? size : size - 1;
  const Expr x = n.builder().iota(ElementType::f64, size) * (2 * std::numbers::pi) /
                 n.builder().scalar(ElementType::f64, period);
  const Expr y = a0 - a1 * elementwise(ScalarOp::cos, x) + a2 * elementwise(ScalarOp::cos, 2 * x);
  return cast(y, n.element_type("output_datatype", ElementType::f32));
}

/// Imports MelWeightMatrix. Each band is a triangle, whose corners are at whole bins.
Expr read_mel_weight_matrix(OnnxNode& n) {
  const DimExpr bands = sizes_in(reshape(n[0], {}))[0];
  const DimExpr length = sizes_in(reshape(n[1], {}))[0];
  const auto exact = [&](std::size_t input) {
    return cast(reshape(n[input], {}), ElementType::f64);
  };
  // The mel scale's constant factor cancels.
  const Expr low = log1p(exact(3) / 700);
  const Expr step = (log1p(exact(4) / 700) - low) / (exact(0) + 2);
  const auto corner = [&](int offset) {
    const Expr mel = low + (n.builder().iota(ElementType::f64, bands) + offset) * step;
    // A frequency that lies on a bin's edge must not fall below it by rounding.
    return floor((exact(1) + 1) * 700 * expm1(mel) / exact(2) + 1e-9);
  };
  const Expr left = corner(0), peak = corner(1), right = corner(2);
  const Expr bin = along_axis(n.builder(), ElementType::f64, floor_div(length, 2) + 1, 1);
  const Expr slope =
      where(bin < peak, (bin - left) / (peak - left), (right - bin) / (right - peak));
  return cast(where(equal(bin, peak), 1, max(slope, 0)),
              n.element_type("output_datatype", ElementType::f32));
}

}  // namespace

void add_signal_operators(OperatorTable& table) {
  table.add_widened("DFT", [](OnnxNode& n, Expr x) { return read_dft(n, x); });
  table.add_widened("STFT", [](OnnxNode& n, Expr x) { return read_stft(n, x); });
  table.add("HannWindow", [](OnnxNode& n) { return cosine_window(n, 0.5, 0.5, 0); });
  table.add("HammingWindow", [](OnnxNode& n) { return cosine_window(n, 25.0 / 46, 21.0 / 46, 0); });
  table.add("BlackmanWindow", [](OnnxNode& n) { return cosine_window(n, 0.42, 0.5, 0.08); });
  table.add("MelWeightMatrix", [](OnnxNode& n) { return read_mel_weight_matrix(n); });
}

}  // namespace graft::import::onnx
