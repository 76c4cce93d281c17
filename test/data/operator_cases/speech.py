"""Recurrent layers, and Fourier transforms."""

import numpy as np
from hazards import F32, F64, I32, run_reference
from operator_cases.graph import MICROSOFT, case, codes, scales, weights

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent(g, kind, x, *rest, direction="forward", **attributes):
    count, rows = 2 if direction == "bidirectional" else 1, 5 * GATES[kind]
    own = weights(count, rows, 4) / 2, weights(count, rows, 5) / 2, weights(count, 2 * rows) if rest else None
    outputs = 3 if kind == "LSTM" else 2
    return getattr(g, kind)(x, *own, *rest, hidden_size=5, direction=direction, outputs=outputs, **attributes)


@case(14, {"time": 6, "n": 7}, {"time": 6, "n": 1})
def recurrent_layers(g):
    x, lengths, state = g.input(F32, ["time", "n", 4]), g.input(I32, ["n"], [0, 1, 4, 6]), g.input(F32, [2, "n", 5])
    both = {"direction": "bidirectional"}
    return [
        *recurrent(g, "RNN", x, lengths, state, **both),
        *recurrent(g, "GRU", x, lengths, state, linear_before_reset=1, **both),
        *recurrent(g, "GRU", x, None, direction="reverse"),
        *recurrent(g, "LSTM", x, lengths, state, g.Neg(state), weights(2, 15), **both),
        *recurrent(g, "LSTM", x),
    ]


@case(14, {"time": 4})
def recurrent_options(g):
    x = g.input(F32, ["time", 2, 4])
    slopes = {"activation_alpha": [0.3, 0.1], "activation_beta": [0.4]}
    quantized = (
        codes(np.int8, 1, 4, 20, low=-64, high=63),
        codes(np.uint8, 1, 5, 20, low=64, high=191).view(np.int8) // 2,
    )
    parameters = scales(1, 20) / 4, np.zeros((1, 20), np.int8), scales(1) / 4, np.zeros(1, np.int8)
    return [
        *recurrent(g, "RNN", x, None, activations=["Relu"], clip=1.5),
        *recurrent(g, "GRU", x, None, clip=0.7),
        *recurrent(g, "LSTM", x, None, clip=0.7, input_forget=1),
        *recurrent(g, "LSTM", x, activations=["HardSigmoid", "LeakyRelu", "Softsign"], **slopes),
        *g.DynamicQuantizeLSTM(
            x, *quantized, weights(1, 40), *[None] * 4, *parameters, hidden_size=5, outputs=3, **MICROSOFT
        ),
    ]


@case(20, {"n": 2}, run=run_reference)
def fourier_transforms(g):
    """The lengths take one matmul, two, three, and Bluestein's form."""
    real, pairs = g.input(F32, ["n", 67, 1]), g.input(F64, [9, "n", 2])
    return [
        *(g.DFT(real, length) for length in (1, 12, 400, 67 * 2)),
        g.DFT(real, onesided=1),
        g.DFT(pairs, 8192, 0, inverse=1),
        g.DFT(pairs, None, 0, inverse=1, onesided=1),
        g.DFT(pairs, 15, 0, inverse=1, onesided=1),
    ]


@case(17, {"n": 2, "samples": 500}, {"n": 1, "samples": 128}, run=run_reference)
def spectrograms(g):
    """ONNX Runtime's transforms are too rough to judge by: they give 1e-5 where a bin is exactly 0."""
    signal = g.input(F32, ["n", "samples", 1])
    spectra = g.STFT(signal, 50, g.HannWindow(128))
    power = g.ReduceSumSquare(spectra, axes=[-1], keepdims=0)
    return [
        spectra,
        g.MatMul(power, g.MelWeightMatrix(20, 128, 16000, 20.0, 7600.0)),
        g.STFT(signal, 33, None, 20, onesided=0),
        g.HammingWindow(9, periodic=0),
        g.BlackmanWindow(10),
    ]


@case(26, {"n": 4}, {"n": 0}, run=run_reference)
def running_products(g):
    x = g.input(F32, ["n", 20], [0.0, 1.0, -0.5, 2.0, 1.25, 3.0])
    return [g.CumProd(x, 0), g.CumProd(x, -1, exclusive=1, reverse=1), g.CumProd(g.input(I32, ["n"], [-2, 3]), 0)]
