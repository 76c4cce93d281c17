"""PyTorch's tensors as the inputs of a compiled model, and Graft beside other libraries in one process."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import graft


def doubling(element):
    type = f"tensor<2x3x{element}>"
    text = f"func.func @main(%x: {type}) -> {type} {{\n %y = prim.add %x, %x : {type}\n func.return %y\n}}"
    return graft.compile(graft.parse(text), "host")


def test_tensors_come_back_as_tensors():
    model, x = doubling("f32"), torch.arange(6.0).reshape(2, 3)
    negated = torch.complex(x, x).conj().imag  # Its sign is a flag of the view.
    for each in x, x.t().contiguous().t(), x[:1].expand(2, 3), torch.nn.Parameter(x), negated, torch._neg_view(x):
        torch.testing.assert_close(model(each), [2 * each])
    torch.testing.assert_close(doubling("bf16")(x.bfloat16()), [2 * x.bfloat16()])
    with pytest.raises((graft.Error, BufferError)):
        model(x.to("meta"))


def test_numpy_gets_bfloat16_as_float32():
    text = """func.func @main(%x: tensor<f32>) -> tensor<bf16> {
      %y = prim.cast %x {to = bf16} : tensor<bf16>
      func.return %y
    }"""
    np.testing.assert_array_equal(graft.compile(graft.parse(text), "interp")(1.501)[0], np.float32(1.5), strict=True)


USE_ALL = """
import sys, numpy as np
x = [onnx.numpy_helper.to_array(onnx.load_tensor(sys.argv[1] + "/test_data_set_0/input_0.pb"))]
session = onnxruntime.InferenceSession(sys.argv[1] + "/model.onnx")
expected = session.run(None, {session.get_inputs()[0].name: x[0]})[0]
[got] = graft.compile(sys.argv[1] + "/model.onnx", "host", threads=2)(torch.tensor(x[0]))
np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-4)
assert torch.nn.functional.conv2d(torch.ones(2, 8, 64, 64), torch.ones(8, 8, 3, 3)).eq(72).all()
"""


@pytest.mark.parametrize("order", ["graft, onnx, onnxruntime, torch", "torch, onnxruntime, onnx, graft"])
def test_graft_is_imported_before_or_after_the_others(build, order):
    subprocess.run([sys.executable, "-c", f"import {order}{USE_ALL}", build / "data/workloads/resnet"], check=True)
