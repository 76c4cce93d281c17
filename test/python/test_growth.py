"""Programs at sizes that work which grows faster than the program would never get through."""

import numpy as np
import pytest
from graphs import make, normal, serialized
from numpy.testing import assert_allclose, assert_array_equal

import graft


def chain(node, count, more=""):
    return " ".join(f"x{i + 1} = {node}(x{i}{more})" for i in range(count))


@pytest.mark.parametrize("target", ["interp", "host"])
def test_a_scan_output_grows_in_place(target):
    graph = """g (float[n,256] x) => (float[n,256] y) {
      y = Scan<num_scan_inputs = 1, body = b (float[256] row) => (float[256] out) { out = Neg(row) }>(x) }"""
    x = normal(60000, 256)
    assert_array_equal(graft.compile(serialized(graph), target)(x)[0], -x)


def test_stacks_keep_their_values_in_nested_loops_and_later_runs(target):
    graph = """g (int64 n) => (int64[?,?] rows, int64[?] last) {
      last, rows = Loop<body = outer (int64 i, bool c, int64[?] before) => (bool d, int64[?] row, int64[?] sum) {
        d = Identity(c)
        row = Loop<body = inner (int64 j, bool e) => (bool f, int64 out) { f = Identity(e)  out = Mul(i, j) }>(n, "")
        sum = Add(row, before) }>(n, "", zero) }"""
    model = graft.compile(serialized(graph, zero=[0]), target)
    for n in 3, 9, 1, 4:
        rows, last = model(n)
        assert_array_equal(rows, np.outer(np.maximum(2 * np.arange(n) - 1, 0), np.arange(n)))
        assert_array_equal(last, (n - 1) * np.arange(n))


def test_nested_loops_whose_values_grow():
    depth, body = 28, "u28 = Neg(t28)"
    for i in range(depth, 0, -1):
        body = f"""u{i - 1} = Loop<body = b (int64 i{i}, bool c{i}, float[?] v{i}) => (bool d{i}, float[?] y{i}) {{
          d{i} = Identity(c{i})  t{i} = Neg(t0)  {body}  y{i} = Concat<axis = 0>(v{i}, u{i}) }}>(one, "", t{i - 1})"""
    [y] = graft.compile(serialized(f"g (float[1] t0) => (float[?] u0) {{ {body} }}", one=1), "interp")([2.0])
    assert y.tolist() == [2] + [-2] * (depth - 1) + [2]


def largest_kernel(tmp_path, graph, **initializers):
    """In ops. The time that a compiler takes for a kernel grows faster than its length."""
    (tmp_path / "m.onnx").write_bytes(make(graph, **initializers).SerializeToString())
    program = graft.load(tmp_path / "m.onnx")
    graft.PassManager("preprocess,group,fuse").run(program)
    kernels = [op for op in program.walk() if op.name == "fusion.kernel"]
    return max(len(list(op.walk())) for op in kernels)


def test_long_chains_of_costly_ops_become_kernels_of_bounded_size(tmp_path):
    assert largest_kernel(tmp_path, f"g (float[8] x0) => (float[8] x500) {{ {chain('Tanh', 500)} }}") < 60
    pads = f"g (float[n] x0) => (float[?] x200) {{ {chain('Pad', 200, ', p')} }}"
    assert largest_kernel(tmp_path, pads, p=[1, 1]) < 60
    assert largest_kernel(tmp_path, f"g (float[8] x0) => (float[8] x500) {{ {chain('Relu', 500)} }}") > 400


def test_a_hundred_broadcasts_of_unnamed_dimensions(tmp_path):
    inputs = ", ".join(f"float[?,?] a{i}" for i in range(100))
    sums = " ".join(f"x{i} = Add({'a0' if i == 1 else f'x{i - 1}'}, a{i})" for i in range(1, 100))
    graph = f"g ({inputs}) => (float[?,?] x99) {{ {sums} }}"
    assert largest_kernel(tmp_path, graph) < 60
    terms = [normal(*[(1, 1), (1, 19), (3, 1), (3, 19)][i % 4]) * i for i in range(100)]
    assert_allclose(graft.compile(serialized(graph), "host")(*terms)[0], sum(terms), rtol=1e-6)
