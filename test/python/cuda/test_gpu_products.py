"""Generated convolutions, and matmuls with a bias, give the interpreter's results."""

import subprocess

import numpy as np
import pytest
from gpu import DTYPES, IS_SIMULATED, TARGET, check_is_on_tensor_cores, draw, epsilon, on_gpu, random
from graphs import recent
from numpy.testing import assert_allclose, assert_array_equal

import graft

pytestmark = pytest.mark.usefixtures("needs_nvrtc")


def integers(kind, *shape):
    """So small that every sum is exact."""
    return random.integers(-2, 3, shape).astype(np.float32).astype(DTYPES[kind])


def ports(kind, **shapes):
    return ", ".join(f"{kind}[{','.join(map(str, shape))}] {name}" for name, shape in shapes.items())


def check(model, *inputs):
    compiled = on_gpu(model)
    for got, expected in zip(compiled(*inputs), graft.compile(model, "interp")(*inputs), strict=True):
        assert_array_equal(got, expected)
    assert compiled.report.spill_bytes == 0
    return compiled


@pytest.mark.parametrize(
    ("kind", "x", "w", "attributes"),
    [
        ("float", (2, 3, 23, 19), (20, 3, 7, 7), "strides = [2, 2], pads = [3, 3, 3, 3]"),
        ("float", (1, 16, 9, 9), (70, 16, 3, 3), "dilations = [2, 1], pads = [1, 0, 2, 1]"),
        ("float", (1, 4, 132, 132), (72, 4, 1, 2), "group = 1"),
        ("double", (2, 6, 31), (40, 3, 5), "group = 2, pads = [2, 2]"),
        ("float16", (2, 3, 23, 19), (21, 3, 7, 7), "strides = [2, 2], pads = [3, 3, 3, 3]"),
        ("float16", (1, 8, 132, 132), (136, 8, 1, 1), "group = 1"),
        ("float16", (1, 8, 132, 132), (64, 8, 2, 1), "group = 1"),
        ("bfloat16", (1, 48, 5, 6, 7), (96, 16, 3, 2, 3), "group = 3, pads = [1, 0, 1, 1, 1, 1]"),
        ("float16", (1, 1, 1, 1), (1, 1, 1, 1), "pads = [1, 1, 1, 1]"),
    ],
)
def test_a_convolution(kind, x, w, attributes):
    graph = f"g ({ports(kind, x=x, w=w, b=w[:1])}) => ({kind}[] y) {{ y = Conv<{attributes}>(x, w, b) }}"
    compiled = check(recent(graph), integers(kind, *x), integers(kind, *w), integers(kind, w[0]))
    assert compiled.report.library_calls == 0


@pytest.mark.parametrize("kind", ["float", "float16"])
def test_a_convolution_takes_its_epilogue_and_needs_no_workspace(kind):
    graph = f"""g ({ports(kind, x=("n", "h", "w", 8))}) => ({kind}[] y) {{
      planes = Transpose<perm = [0, 3, 1, 2]>(x)  c = Conv<pads = [1, 1, 1, 1]>(planes, filter, bias)
      s = Add(c, planes)  r = Relu(s)  m = Mul(r, s)  y = Transpose<perm = [0, 2, 3, 1]>(m) }}"""
    model = recent(graph, filter=integers(kind, 8, 8, 3, 3), bias=integers(kind, 8))
    for shape in (0, 4, 4), (1, 1, 1), (3, 17, 11):
        compiled = check(model, integers(kind, *shape, 8))
    assert (compiled.report.kernels, compiled.report.arena_bytes, compiled.report.bank_conflicts) == (1, 0, 0)
    if kind == "float16":
        check_is_on_tensor_cores(compiled)


def test_an_epilogue_stops_where_a_value_is_needed_elsewhere():
    graph = f"""g ({ports("float", x=(1, 4, 6, 6), w=(4, 4, 3, 3))}) => (float[] r, float[] y) {{
      c = Conv(x, w)  d = Conv<strides = [1, 1], dilations = [1, 1]>(x, w)  r = Relu(c)
      top = ReduceMax(r)  s = Sub(c, top)  y = Add(s, d) }}"""
    check(recent(graph), integers("float", 1, 4, 6, 6), integers("float", 4, 4, 3, 3))


def test_the_padding_of_a_tile_is_no_divisor():
    graph = f"""g ({ports("float", x=(1, 1, 5, 5), w=(3, 1, 2, 2))}) => (int32[] y) {{
      c = Conv(x, w)  n = Cast<to = 6>(c)  y = Div(hundred, n) }}"""
    check(recent(graph, hundred=np.int32(100)), np.ones((1, 1, 5, 5), "f4"), np.ones((3, 1, 2, 2), "f4"))


def test_halves_on_a_gpu_without_tensor_cores(build, tmp_path):
    x, w = integers("float16", 2, 8, 9, 9), integers("float16", 40, 8, 3, 3)
    model = recent(f"g ({ports('float16', x=x.shape, w=w.shape)}) => (float16[] y) {{ y = Conv(x, w) }}")
    (tmp_path / "m.onnx").write_bytes(model)
    command = [build / "bin/graft", "compile", "m.onnx", "--target", "cuda", "--arch", "sm_75", "-o", "m.graft"]
    subprocess.run(command, cwd=tmp_path, check=True)
    loaded = graft.Model.load(tmp_path / "m.graft", TARGET)
    assert_array_equal(loaded(x, w)[0], graft.compile(model, "interp")(x, w)[0])
    assert loaded.report.mma_instructions == 0


def test_what_is_not_finite_reaches_only_its_own_windows():
    x, w = integers("float16", 1, 8, 9, 9), integers("float16", 8, 8, 3, 3)
    x[0, 1, 4, 4], x[0, 7, 8, 8], w[3, 0, 0, 0] = np.nan, np.inf, np.inf
    graph = f"g ({ports('float16', x=x.shape, w=w.shape)}) => (float16[] y) {{ y = Conv<pads = [1, 1, 1, 1]>(x, w) }}"
    check(recent(graph), x, w)


@pytest.mark.parametrize("kind", ["float", "float16", "bfloat16"])
@pytest.mark.parametrize("body", ["y = Gemm<transB = 1>(x, w, b)", "t = Transpose(w)  p = MatMul(x, t)  y = Add(b, p)"])
def test_the_library_adds_a_bias(kind, body):
    x, w, b = draw(kind, 13, 40), draw(kind, 24, 40), draw(kind, 24)
    expected = x.astype(float) @ w.astype(float).T + b.astype(float)
    graph = f"g ({ports(kind, x=('n', 40), w=w.shape)}%s) => ({kind}[] y) {{ {body} }}"
    for model, inputs in (recent(graph % f", {kind}[24] b"), (x, w, b)), (recent(graph % "", b=b), (x, w)):
        compiled = on_gpu(model)
        assert_allclose(compiled(*inputs)[0], expected, rtol=epsilon(kind), atol=1e-5)
        assert (compiled.report.kernels, compiled.report.library_calls) == (0, 1)
        assert compiled(x[:0], *inputs[1:])[0].shape == (0, 24)


def test_symbolic_rows_have_vector_accesses_where_their_length_allows():
    model = on_gpu(recent("g (float[m,n] x, float[n] b) => (float[] y) { s = Add(x, b)  y = Softmax(s) }"))
    work = {}
    for length in 511, 512:
        x, b = draw("float", 64, length), draw("float", length)
        powers = np.exp(x + b)
        assert_allclose(model(x, b)[0], powers / powers.sum(1, keepdims=True), rtol=1e-5)
        work[length] = model.report.instructions
    assert not IS_SIMULATED or work[512] < 0.9 * work[511]
