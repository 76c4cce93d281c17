"""The promises of docs/numerics.md that ordinary random data would not test."""

import numpy as np
import pytest
from graphs import normal, serialized
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import graft


def convolve(x, w):
    windows = sliding_window_view(np.pad(x.astype(float), [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, w.astype(float))


@pytest.mark.parametrize("tiny_weight", [0, 1e-9])
def test_winograd_is_as_exact_as_the_plain_form_beside_huge_pixels(tiny_weight):
    w = normal(40, 32, 3, 3)
    w[::2, :8] = tiny_weight
    w[::2, :8, 1, 1] = 1
    graph = "g (float[1,32,12,13] x) => (float[1,40,12,13] y) { y = Conv<pads = [1, 1, 1, 1]>(x, w) }"
    model = graft.compile(serialized(graph, w=w), "host")
    for background in 1, 1e-12, 0:
        for huge in 1e2, 1e3, 1e4, -1e6, 1e9, 1e30:
            for where in np.s_[0, 0, 5, 5], np.s_[0, :8, 0, 12], np.s_[0, 3, 6, :]:
                x = normal(1, 32, 12, 13) * background
                x[where] = huge
                # The plain form's own bound, for 288 terms.
                assert (abs(model(x)[0] - convolve(x, w)) <= 288 * 2.0**-24 * convolve(abs(x), abs(w))).all()


@pytest.mark.parametrize("rows", [2, 40])
def test_a_half_gemm_rounds_once(rows, target):
    a, b = np.full((rows, 64), 40, np.float16), np.full((64, 3), 40, np.float16)
    graph = f"""g (float16[{rows},64] a) => (float16[{rows},3] scaled, float16[{rows},3] shifted) {{
      scaled = Gemm<alpha = 0.125>(a, b)  shifted = Gemm(a, b, c) }}"""
    scaled, shifted = graft.compile(serialized(graph, b=b, c=np.float16([-64000])), target)(a)
    assert_array_equal(scaled, np.full((rows, 3), 12800, np.float16), strict=True)
    assert_array_equal(shifted, np.full((rows, 3), 38400, np.float16), strict=True)


def test_a_half_einsum_rounds_once(target):
    graph = 'g (float16[4] a, float16[4] b) => (float16 y) { y = Einsum<equation = "i,i,i->">(a, a, b) }'
    assert graft.compile(serialized(graph), target)(np.float16([512] * 4), np.float16([2**-10] * 4)) == [1024]


@pytest.mark.parametrize(
    ("node", "filter_shape"),
    [
        ("Conv", (2, 4, 1, 1)),
        ("Conv", (2, 4, 2, 2)),
        ("Conv<group = 4>", (4, 1, 2, 2)),
        ("ConvTranspose<strides = [2, 2]>", (4, 2, 2, 2)),
        ("ConvTranspose", (4, 2, 1, 1)),
    ],
)
def test_a_half_convolution_rounds_once(node, filter_shape, target):
    terms = filter_shape[0] if "Transpose" in node else np.prod(filter_shape[1:])
    w, bias = np.full(filter_shape, 1024 / terms, np.float16), np.float16([-60000] * (4 if "group" in node else 2))
    graph = f"g (float16[1,4,3,3] x) => (float16[?,?,?,?] y) {{ y = {node}(x, w, b) }}"
    [y] = graft.compile(serialized(graph, w=w, b=bias), target)(np.full((1, 4, 3, 3), 80, np.float16))
    assert y.dtype == np.float16
    assert_array_equal(y, 80 * 1024 - 60000)


@pytest.mark.parametrize(("node", "element"), [("Div", "int32"), ("Mod", "uint8"), ("Mod<fmod = 1>", "int64")])
def test_an_integer_divisor_of_zero_fails_the_run(node, element, target):
    graph = f"g ({element}[n] a, {element}[m] b) => ({element}[?] y) {{ y = {node}(a, b) }}"
    model = graft.compile(serialized(graph), target)
    for length in 1, 3, 37:
        a, b = np.arange(length, dtype=element), np.full(length, 3, element)
        assert_array_equal(model(a, b)[0], a // b if node == "Div" else a % b)
        b[-1] = 0
        with pytest.raises(graft.Error, match=r"node for 'y'.*divides an integer by zero"):
            model(a, b)
    assert model(a[:0], b[-1:])[0].shape == (0,)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Div(six, zero)",
        "n = Shape(x)  y = Div(n, zero)",
        "n = Shape(x)  y = Mod(six, n)",
        "n = Shape(x)  count = Div(six, n)  y = Expand(six, count)",
    ],
)
def test_folding_hides_no_division_by_zero(nodes, target):
    onnx = serialized(f"g (float[n] x) => (int64[?] y) {{ {nodes} }}", six=[6], zero=[0])
    with pytest.raises(graft.Error, match=r"by (zero|0)"):
        graft.compile(onnx, target)(np.zeros(0, np.float32))


def test_operators_divide_by_no_zero_of_their_own(target):
    graph = """g (int32[1,n] x, float[m] v) => (int32[1] mean, float[?] padded) {
      mean = ReduceMean<keepdims = 0>(x, last)  padded = Pad<mode = "reflect">(v, two) }"""
    mean, padded = graft.compile(serialized(graph, last=[1], two=[2, 2]), target)(np.zeros((1, 0), np.int32), [7.0])
    assert mean == 0
    assert_allclose(padded, [7] * 5)


def test_a_bad_index_is_told_with_its_bound(target):
    model = graft.compile(serialized("g (float[n] x, int64[20] i) => (float[20] y) { y = Gather(x, i) }"), target)
    for index in 5, -6, 2**40:
        with pytest.raises(graft.Error, match=f"has the index {index}, which is out of range for an extent of 5"):
            model(normal(5), [0] * 19 + [index])


def test_any_byte_but_zero_is_true(target):
    graph = """g (bool[n] a, bool[n] b) => (int32[n] number, bool[n] same, bool[n] both, bool[n] other) {
      number = Cast<to = 6>(a)  same = Equal(a, b)  both = And(a, b)  other = Not(a) }"""
    for length in "n", 1, 64:
        a, b = (np.resize(np.uint8(bytes_), 37 if length == "n" else length) for bytes_ in ([2, 0, 255], [1, 4]))
        got = graft.compile(serialized(graph.replace("[n]", f"[{length}]")), target)(a.view(bool), b.view(bool))
        for result, expected in zip(got, [a != 0, (a != 0) == (b != 0), a != 0, a == 0], strict=True):
            assert_array_equal(result.view(np.uint8) if result.dtype == bool else result, expected)
