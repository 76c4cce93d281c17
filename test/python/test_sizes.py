"""Sizes that the run decides, and sizes near the limits of their types."""

import itertools

import numpy as np
import pytest
from graphs import LEAST, MOST, normal, serialized
from numpy.testing import assert_array_equal

import graft


def test_slices_with_run_time_bounds_agree_with_numpy(target):
    graph = """g (float[4,200] x, int64[1] s, int64[1] e) => (float[?] y, int64 least) {
      rows = Slice(x, s, e)  flat = Reshape(rows, all)  y = Slice(flat, two, fifty)
      count = Size(rows)  least = Min(count, five) }"""
    model, x = graft.compile(serialized(graph, all=[-1], two=[2], fifty=[50], five=5), target), normal(4, 200)
    for start, end in itertools.product([LEAST, -(2**56) - 1, -5, -1, 0, 1, 4, 2**56, MOST], repeat=2):
        y, least = model(x, [start], [end])
        assert_array_equal(y, x[start:end].reshape(-1)[2:50])
        assert least == min(x[start:end].size, 5)


RANGES = [(LEAST, MOST, 2**62), (MOST, LEAST, -(2**62)), (MOST, LEAST, 1), (0, LEAST, LEAST), (MOST - 2, MOST, MOST)]


@pytest.mark.parametrize("constants", ["", "a", "b", "ab", "c", "abc"])
def test_a_range_may_span_all_of_int64(constants):
    for numbers in RANGES:
        values = dict(zip("abc", numbers, strict=True))
        inputs = ", ".join(f"int64 {name}" for name in "abc" if name not in constants)
        onnx = serialized(f"g ({inputs}) => (int64[?] y) {{ y = Range(a, b, c) }}", **{k: values[k] for k in constants})
        [y] = graft.compile(onnx, "host")(*(values[name] for name in "abc" if name not in constants))
        assert y.tolist() == list(range(*numbers))


@pytest.mark.parametrize(
    ("nodes", "numbers"),
    [
        ("t = Pad(x, p)", [MOST, MOST]),
        ("t = Pad(x, p)", [LEAST, LEAST]),
        ("t = ConstantOfShape(p)", [2**32, 2**32]),
        ("m = Unsqueeze(x, first)  t = Tile(m, p)", [2**31, 2**31]),
        ("a = Gather(p, zero)  b = Gather(p, one)  r = Range(a, b, one)  t = Cast<to = 1>(r)", [LEAST, MOST]),
    ],
)
def test_a_size_that_would_wrap_is_an_error(nodes, numbers, target):
    body = f"=> (float y) {{ {nodes}  y = ReduceSum<keepdims = 0>(t) }}"
    constants, x = {"first": [0], "zero": 0, "one": 1}, np.ones(4, np.float32)
    model = graft.compile(serialized("g (float[4] x, int64[2] p)" + body, **constants), target)
    with pytest.raises(graft.Error, match="too large|too many elements|64 bits|not enough memory"):
        model(x, numbers)
    with pytest.raises(graft.Error, match="too large|too many elements|64 bits|not enough memory"):
        graft.compile(serialized("g (float[4] x)" + body, p=numbers, **constants), target)(x)


def test_arithmetic_on_sizes_wraps_as_tensors_do(target):
    graph = """g (float[n] x) => (bool[1] hash, bool[1] power) {
      n = Shape(x)  a = Mul(n, big)  b = Mul(a, big)  hash = Less(b, zero)
      square = Mul(n, n)  fourth = Mul(square, square)  power = Equal(fourth, zero) }"""
    model = graft.compile(serialized(graph, big=[2**31], zero=[0]), target)
    assert model(np.zeros(2, np.float32)) == [True, False]
    assert model(np.zeros(2**16, np.float32)) == [False, True]


@pytest.mark.parametrize(
    ("nodes", "n"),
    [("e = Mul(narrow, narrow)", 50000), ("e = Mul(narrow, hash)", 50000), ("d = Div(most, n)  e = Add(d, n)", 1)],
)
def test_a_bound_that_has_wrapped_is_used_as_it_is(nodes, n, target):
    graph = f"""g (float[n] x) => (float[?] y) {{
      n = Shape(x)  narrow = Cast<to = 6>(n)  {nodes}  end = Cast<to = 7>(e)  y = Slice(x, zero, end) }}"""
    model = graft.compile(serialized(graph, hash=np.int32([50001]), most=[MOST], zero=[0]), target)
    assert model(np.zeros(n, np.float32))[0].shape == (0,)


@pytest.mark.parametrize("nodes", ["y = Min(product, five)", "y = Slice(five, zero, product)"])
def test_a_size_that_outgrows_i32_is_never_taken_to_fit(nodes, target):
    graph = f"""g (float[n,0] x) => (int32[?] y) {{
      n = Shape<end = 1>(x)  narrow = Cast<to = 6>(n)  product = Mul(narrow, five)  {nodes} }}"""
    model = graft.compile(serialized(graph, five=np.int32([5]), zero=np.int32([0])), target)
    assert model(np.zeros((3, 0), np.float32)) == [5]
    with pytest.raises(graft.Error, match="does not fit i32"):
        model(np.zeros((2**29, 0), np.float32))


@pytest.mark.parametrize("inside", [False, True])
def test_a_scan_stacks_extents_that_could_be_negative(inside, target):
    pool = "MaxPool<kernel_shape = [3]>"
    graph = f"""g (float[n,1,1,w] x) => (float[n,1,1,?] y) {{
      rows = Squeeze(x, second)  pooled = {"Identity" if inside else pool}(rows)  all = Unsqueeze(pooled, second)
      y = Scan<num_scan_inputs = 1, body = b (float[1,1,?] row) => (float[1,1,?] out) {{
        out = {pool if inside else "Identity"}(row) }}>(all) }}"""
    model = graft.compile(serialized(graph, second=[1]), target)
    for x in normal(3, 1, 1, 7), normal(0, 1, 1, 4):
        assert_array_equal(model(x)[0], np.maximum(np.maximum(x[..., :-2], x[..., 1:-1]), x[..., 2:]), strict=True)
