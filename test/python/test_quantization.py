"""Narrow integers, and mistakes in quantised models. test/data/operators.py has the operators' results."""

import numpy as np
import pytest
from graphs import make
from onnx import TensorProto, helper, numpy_helper

import graft

SCALE = np.float32(0.5)


def narrow(kind, values):
    return np.array(values).astype(helper.tensor_dtype_to_np_dtype(kind))


def model_of(body, **initializers):
    model = make(f"g (float[2, 16] x) => (float[] y) {{ {body} }}", **initializers)
    model.opset_import[0].version = 25
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def run(model, x=0):
    return graft.compile(model.SerializeToString(), "interp")(np.full((2, 16), x, np.float32))[0]


@pytest.mark.parametrize(
    ("kind", "least", "greatest"),
    [(TensorProto.INT4, -8, 7), (TensorProto.UINT4, 0, 15), (TensorProto.INT2, -2, 1), (TensorProto.UINT2, 0, 3)],
)
def test_narrow_integers_are_read_and_saturate(kind, least, greatest):
    values = [*range(least, greatest + 1), greatest]
    model = model_of("y = DequantizeLinear(w, s)", w=narrow(kind, values), s=SCALE)
    np.testing.assert_array_equal(run(model), np.array(values) / 2)
    stored = model.graph.initializer[0]
    stored.int32_data.extend(stored.raw_data)
    stored.ClearField("raw_data")
    np.testing.assert_array_equal(numpy_helper.to_array(stored).astype(int), values)
    np.testing.assert_array_equal(run(model), np.array(values) / 2)
    del stored.int32_data[-1]
    with pytest.raises(graft.Error, match="initializer 'w'"):
        run(model)

    model = model_of(f"q = QuantizeLinear<output_dtype = {kind}>(x, s) y = DequantizeLinear(q, s)", s=SCALE)
    assert [run(model, x)[0, 0] for x in (-99, 0.25, 0.3, 99)] == [least / 2, 0, 0.5, greatest / 2]


def test_a_branch_dequantises_narrow_weights_from_outside():
    branch = "b () => (float[] r) { r = DequantizeLinear(w, s) }"
    body = f"y = If<then_branch = {branch}, else_branch = {branch}>(t)"
    model = model_of(body, w=narrow(TensorProto.INT4, [-8, 3]), s=SCALE, t=True)
    np.testing.assert_array_equal(run(model), [-4, 1.5])


NBITS = "y = com.microsoft.MatMulNBits<K = {}, N = 2, block_size = {}, bits = {}>(x, packed, two)"
MISTAKES = [
    ("y = Neg(w)", "input 'w' is of int4, which must first be cast"),
    ("y = DequantizeLinear(w, s, byte)", "must have the type of the input"),
    ("y = DequantizeLinear(x, s)", "must be of a quantised type"),
    ("y = QuantizeLinear(x, two)", "one for each index of the axis"),
    ("y = QuantizeLinear<axis = 2>(x, two)", "no axis 2"),
    ("y = QuantizeLinear<block_size = 4>(x, two)", "each block must have"),
    ("y = QuantizeLinear<block_size = -1>(x, two)", "must not be negative"),
    ("y = QuantizeLinear<output_dtype = 2>(x, s, byte)", "the type of the zero point"),
    ("y = QuantizeLinear(x, s, s)", "integers of up to 16 bits"),
    ("y = MatMulInteger(x, x)", "expected 8-bit integers"),
    ("y = com.microsoft.QLinearSigmoid(packed, two, , s)", "a single number"),
    (NBITS.format(16, 0, 4), "power of two"),
    (NBITS.format(16, 16, 3), "2, 4 or 8"),
    (NBITS.format(0, 16, 4), "must be positive"),
    (NBITS.format(32, 16, 4), "MatMulNBits node for 'y'"),
]


@pytest.mark.parametrize(("body", "message"), MISTAKES)
def test_a_mistake_is_refused(body, message):
    packed = np.arange(16, dtype=np.uint8).reshape(2, 1, 8)
    constants = {"s": SCALE, "two": np.float32([1, 2]), "byte": np.int8(1), "packed": packed}
    with pytest.raises(graft.Error, match=message):
        run(model_of(body, w=narrow(TensorProto.INT4, [1, 2]), **constants))
