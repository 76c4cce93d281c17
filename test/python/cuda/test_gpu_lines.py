"""Scans, sorts, TopK and scatters give NumPy's results, and share their work among all threads."""

import numpy as np
import pytest
from gpu import DTYPES, IS_SIMULATED, on_gpu, random
from graphs import recent
from numpy.testing import assert_allclose, assert_array_equal

import graft

pytestmark = pytest.mark.usefixtures("needs_nvrtc")
MILLION = 1_000_000
TYPES = {**DTYPES, "int64": np.int64, "int8": np.int8, "uint32": np.uint32}


def check_is_shared(model):
    if IS_SIMULATED:
        assert 0 < model.report.busiest_thread_share < 0.01
        assert model.report.spill_bytes == 0


def dims(shape):
    return ",".join(map(str, shape))


def cumsum(kind, shape, axis):
    return on_gpu(recent(f"g ({kind}[{dims(shape)}] x) => ({kind}[] y) {{ y = CumSum(x, axis) }}", axis=axis))


@pytest.mark.parametrize("shape", [(1, 1, 1), (70, 5, 1), (3, 1024, 1), (2, 5000, 1), (2, 300, 3), (1, 129, 70)])
def test_a_scan_along_any_axis(shape):
    x = random.integers(-9, 10, shape)
    for model in cumsum("int64", shape, 1), cumsum("int64", ("a", "n", shape[2]), 1), cumsum("int64", "anb", 1):
        assert_array_equal(model(x)[0], x.cumsum(1))
    assert model(x[:, :0])[0].size == 0


def test_a_scan_of_floats_keeps_their_edges():
    x = np.full((3, 3000), -0.0, np.float16)
    x[1, 1500], x[2, 100], x[2, 2900] = np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        expected = x.cumsum(1)
    [y] = cumsum("float16", x.shape, 1)(x)
    assert_array_equal(y, expected)
    assert np.signbit(y[0]).all()


@pytest.mark.parametrize("shape", [(MILLION,), (MILLION // 4, 4)])
def test_a_scan_of_a_million(shape):
    x = random.random(shape, np.float32)
    model = cumsum("float", shape, 0)
    assert_allclose(model(x)[0], x.astype(float).cumsum(0), rtol=2e-7)
    check_is_shared(model)


def top_k(kind, shape, k, largest=1, axis=1):
    graph = f"""g ({kind}[{dims(shape)}] x) => ({kind}[] y, int64[] at) {{
      y, at = TopK<axis = {axis}, largest = {largest}>(x, k) }}"""
    return on_gpu(recent(graph, k=[k]))


def order_of(x, largest, axis=1):
    """Stable either way, with NaN the greatest."""
    ranks = np.unique(x.astype(float), return_inverse=True)[1].reshape(x.shape)
    return np.argsort(-ranks if largest else ranks, axis, kind="stable")


def with_ties(kind, shape):
    x = random.integers(-128, 128, shape).astype(TYPES[kind])
    if kind in DTYPES:
        x[x == 1], x[x == 2], x[x == 3], x[x == 4] = np.nan, np.inf, -np.inf, -0.0
    return x


@pytest.mark.parametrize(
    ("kind", "shape", "k", "largest"),
    [
        ("float", (300, 7, 1), 7, 0),
        ("float16", (5, 100, 3), 2, 1),
        ("int8", (2, 2304, 1), 2304, 0),
        ("float", (2, 2305, 1), 2305, 1),
        ("double", (1, 10000, 2), 10000, 0),
        ("uint32", (3, 9000, 1), 576, 1),
        ("int64", (3, 9000, 1), 577, 0),
        ("float", (270, 4700, 1), 3, 0),
    ],
)
def test_a_sort_is_stable(kind, shape, k, largest):
    x = with_ties(kind, shape)
    assert_array_equal(top_k(kind, shape, k, largest)(x)[1], order_of(x, largest)[:, :k])


@pytest.mark.parametrize("k", [5, 600])
def test_top_k_of_any_length(k):
    model = top_k("float", "bn", k)
    for length in k, max(k, 128), max(k, 129), 2304, 2305, 4609, 30000:
        x = with_ties("float", (2, length))
        assert_array_equal(model(x)[1], order_of(x, 1)[:, :k])


@pytest.mark.parametrize("k", [10, MILLION])
def test_a_sort_of_a_million(k):
    x = random.random(MILLION, np.float32)
    model = top_k("float", x.shape, k, axis=0)
    assert_array_equal(model(x)[1], order_of(x, 1, 0)[:k])
    check_is_shared(model)


def scatter(kind, how, rows, count, *width):
    graph = f"""g ({kind}[{dims((rows, *width))}] x, int64[{count},1] at, {kind}[{dims((count, *width))}] u)
      => ({kind}[] y) {{ y = ScatterND<reduction = "{how}">(x, at, u) }}"""
    return recent(graph)


def scattered(how, x, at, updates):
    y = x.copy()
    if how == "none":
        for i, update in zip(at[:, 0], updates, strict=True):
            y[i] = update
    else:
        {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}[how].at(y, at[:, 0], updates)
    return y


@pytest.mark.parametrize(
    ("kind", "how", "width"),
    [
        ("float", "none", ()),
        ("int8", "none", (5,)),
        ("float", "add", (40,)),
        ("int64", "mul", ()),
        ("float16", "max", (2, 3)),
        ("uint32", "min", ()),
    ],
)
def test_a_scatter_of_any_size(kind, how, width):
    model = on_gpu(scatter(kind, how, "r", "n", *width))
    for rows, count in (4, 0), (1, 1), (9, 100), (3000, 2500), (3, 5000):
        x, updates = with_ties(kind, (rows, *width)), with_ties(kind, (count, *width))
        at = random.integers(-rows, rows, (count, 1))
        with np.errstate(invalid="ignore"):
            assert_array_equal(model(x, at, updates)[0], scattered(how, x, at, updates))
    for rows in 3, 0:
        with pytest.raises(graft.Error, match="index"):
            model(x[:rows], np.full_like(at, 3), updates)


@pytest.mark.parametrize(("how", "rows"), [("add", 1), ("add", MILLION), ("none", 1)])
def test_a_scatter_of_a_million(how, rows):
    x, updates = np.ones(MILLION, np.float32), random.random(MILLION, np.float32)
    at = random.integers(0, rows, (MILLION, 1))
    model = on_gpu(scatter("float", how, MILLION, MILLION))
    assert_allclose(model(x, at, updates)[0], scattered(how, x.astype(float), at, updates), rtol=2e-7)
    check_is_shared(model)


@pytest.mark.parametrize("target", ["host", "cuda-sim"])
def test_whole_rows_have_one_position_each(target):
    x, updates = np.zeros((500, 256), np.float32), random.integers(0, 9, (1000, 256)).astype(np.float32)
    at = random.integers(0, 500, (1000, 1))
    model = graft.compile(scatter("float", "add", 500, 1000, 256), target)
    assert_array_equal(model(x, at, updates)[0], scattered("add", x, at, updates))
    assert model.report.arena_bytes < updates.nbytes / 4
