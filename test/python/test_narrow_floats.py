"""Floats of 4 and 8 bits, beside ml_dtypes."""

import numpy as np
import onnx
import pytest
from graphs import recent
from onnx import TensorProto, helper

import graft

EIGHT = [TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E4M3FNUZ, TensorProto.FLOAT8E5M2, TensorProto.FLOAT8E5M2FNUZ]


def every_value(kind):
    return np.arange(16 if kind == TensorProto.FLOAT4E2M1 else 256, dtype=np.uint8).view(
        helper.tensor_dtype_to_np_dtype(kind)
    )


def assert_same(got, expected):
    expected = expected.astype(np.float32)
    np.testing.assert_array_equal(got, expected)
    assert (np.signbit(got) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("kind", [*EIGHT, TensorProto.FLOAT4E2M1, TensorProto.FLOAT8E8M0])
def test_every_code_is_read(kind):
    model = recent("g () => (float[] y) { t = Identity(w) y = Cast<to = 1>(t) }", w=every_value(kind))
    assert_same(graft.compile(model, "interp")()[0], every_value(kind))


@pytest.mark.parametrize("kind", EIGHT)
def test_casts_round_ties_to_even(kind, target):
    values = every_value(kind)
    finite = np.unique(values[np.isfinite(values)].astype(np.float32))
    ties = (finite[1:] + finite[:-1]) / 2
    wild = [np.inf, -np.inf, np.nan, -0.0, -1e-30, 3e38, *finite[-1] * np.linspace(1, 1.25, 33)]
    x = np.concatenate([finite, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties), wild]).astype(np.float32)
    casts = f"a = Cast<to = {kind}>(x) b = Cast<to = {kind}, saturate = 0>(x)"
    saturated, plain = graft.compile(recent(f"g (float[n] x) => (float[] a, float[] b) {{ {casts} }}"), target)(x)
    assert_same(saturated, x.clip(finite[0], finite[-1]).astype(values.dtype))
    assert_same(plain, x.astype(values.dtype))


def test_an_input_is_rounded_to_its_declared_type():
    model = onnx.load_from_string(recent("g (float[n] x) => (float[] y) { y = Cast<to = 1>(x) }"))
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT8E4M3FN
    assert graft.compile(model.SerializeToString(), "interp")([1.0, 1.1, -18.9])[0].tolist() == [1, 1.125, -18]


def test_arithmetic_is_refused():
    model = recent("g () => (float[] y) { y = Neg(w) }", w=every_value(EIGHT[0]))
    with pytest.raises(graft.Error, match="'w' is of float8e4m3fn, which must first be cast or dequantised"):
        graft.compile(model, "interp")
