"""The host's own forms of convolutions, borders, TopK and fmod, on each processor, against NumPy."""

import itertools

import numpy as np
import pytest
from graphs import serialized
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import graft


def small(*shape, dtype=np.float32):
    """Whole numbers, so that sums are exact in any order."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def convolve(x, w, groups, step, dilation, pad):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    reach = [(taps - 1) * dilation + 1 for taps in w.shape[2:]]
    windows = sliding_window_view(padded, reach, (2, 3))[:, :, ::step, ::step, ::dilation, ::dilation]
    windows = windows.reshape(len(x), groups, -1, *windows.shape[2:])
    y = np.einsum("ngchwij,gocij->ngohw", windows, w.reshape(groups, -1, *w.shape[1:]))
    return y.reshape(len(x), -1, *y.shape[3:])


def convolutions(element, dtype, cases):
    """Each case is a group's inputs and outputs, the taps, the step and the dilation. All read 40 channels."""
    weights = {f"w{i}": small(40 // c[0] * c[1], c[0], c[2], c[2], dtype=dtype) for i, c in enumerate(cases)}
    nodes = "".join(
        f"y{i} = Conv<group = {40 // inputs}, strides = [{step}, {step}], dilations = [{gap}, {gap}],"
        f" pads = {[taps // 2 * gap] * 4}>(t, w{i})\n"
        for i, (inputs, _, taps, step, gap) in enumerate(cases)
    )
    outputs = ", ".join(f"{element}[?, ?, ?, ?] y{i}" for i in range(len(cases)))
    first = np.eye(40, dtype=dtype).reshape(40, 40, 1, 1)  # It puts the channels last.
    graph = f"g({element}[2, 40, h, w] x) => ({outputs}) {{ t = Conv(x, first)\n{nodes} }}"
    return serialized(graph, first=first, **weights), list(weights.values())


@pytest.mark.parametrize("element, dtype", [("float", np.float32), ("double", np.float64)])
def test_narrow_groups_are_convolved_in_place(element, dtype, compile_for_each_processor):
    groups = [(1, 1), (2, 2), (4, 4), (8, 8), (5, 7), (10, 19)]
    windows = [(2, 1, 1), (3, 1, 1), (3, 2, 1), (3, 1, 2), (3, 2, 2), (3, 3, 1)]
    windows += [(5, 1, 3), (5, 2, 1), (7, 1, 1), (7, 2, 1)]
    cases = [a + b for a, b in itertools.product(groups, windows)]
    model, weights = convolutions(element, dtype, cases)
    model = compile_for_each_processor(model, threads=3)
    for height, width in (1, 1), (9, 1), (5, 14), (2, 83):
        x = small(2, 40, height, width, dtype=dtype)
        for y, w, (inputs, _, taps, step, gap) in zip(model(x), weights, cases, strict=True):
            assert_array_equal(y, convolve(x, w, 40 // inputs, step, gap, taps // 2 * gap), str((w.shape, step, gap)))


def test_a_nan_stays_within_its_group_and_window(compile_for_each_processor):
    cases = [(1, 1, 3, 1, 1), (4, 4, 3, 2, 1), (5, 7, 5, 1, 1)]
    model, weights = convolutions("float", np.float32, cases)
    x = small(2, 40, 6, 19)
    x[1, :, 2, 8] = np.nan
    weights_seen = zip(compile_for_each_processor(model)(x), weights, cases, strict=True)
    for y, w, (inputs, _, taps, step, gap) in weights_seen:
        assert_array_equal(y, convolve(x, w, 40 // inputs, step, gap, taps // 2))


@pytest.mark.parametrize("depth", [5, 500])
def test_a_product_may_end_within_a_vector(depth, compile_for_each_processor):
    weights = {f"w{n}": small(depth, n) for n in (*range(4, 18), 31, 63, 65, 79)}
    nodes = " ".join(f"y{name} = MatMul(x, {name})" for name in weights)
    outputs = ", ".join(f"float[?, ?] y{name}" for name in weights)
    model = compile_for_each_processor(serialized(f"g(float[m, {depth}] x) => ({outputs}) {{ {nodes} }}", **weights))
    for x in small(1, depth), small(17, depth):
        for y, w in zip(model(x), weights.values(), strict=True):
            assert_array_equal(y, x @ w)


def test_rows_of_any_length_have_their_borders(compile_for_each_processor):
    graph = """g(float[1, 2, h, w] x) => (float[?, ?, ?, ?] a, float[?, ?, ?, ?] b, float[?, ?, ?, ?] c,
                                          float[?, ?, ?, ?] d, float[?, ?, ?, ?] e) {
        a = Pad<mode = "reflect">(x, pads)
        b = Pad<mode = "edge">(x, pads)
        c = Pad(x, wide)
        d = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(x)
        e = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)
    }"""
    model = compile_for_each_processor(serialized(graph, pads=[0, 0, 1, 3, 0, 0, 2, 0], wide=[0, 0, 0, 2, 0, 0, 0, 11]))
    for width in [*range(4, 70), 4095, 4097, 8200]:
        x = small(1, 2, 3, width)
        same = [(0, 0), (0, 0)]
        maxima = sliding_window_view(np.pad(x, [*same, (1, 1), (1, 1)], constant_values=-9), (3, 3), (2, 3)).max((4, 5))
        borders = [np.pad(x, [*same, (1, 2), (3, 0)], mode) for mode in ("reflect", "edge")]
        expected = [*borders, np.pad(x, [*same, (0, 0), (2, 11)]), maxima[:, :, ::2, ::2], maxima]
        for y, wanted in zip(model(x), expected, strict=True):
            assert_array_equal(y, wanted)


@pytest.mark.parametrize("width", ["w", 5, 12, 37])
def test_a_pool_reads_through_a_reflected_border(width):
    graph = f"""g(float[1, 2, 6, {width}] x) => (float[?, ?, ?, ?] y) {{
        t = Pad<mode = "reflect">(x, pads)
        y = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(t)
    }}"""
    model = graft.compile(serialized(graph, pads=[0, 0, 1, 1, 0, 0, 1, 2]), "host")
    for n in range(3, 80) if width == "w" else [width]:
        x = small(1, 2, 6, n)
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 2)], "reflect")
        assert_array_equal(model(x)[0], sliding_window_view(padded, (3, 3), (2, 3)).max((4, 5))[:, :, ::2, ::2])


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("k", [1, 2, 7, 100])
def test_top_k_keeps_the_first_of_equal_keys(k, largest):
    graph = f"g(float[m, n] x) => (float[?, ?] y, int64[?, ?] at) {{ y, at = TopK<largest = {largest}>(x, k) }}"
    model = graft.compile(serialized(graph, k=[k]), "host", threads=2)
    for n in k, k + 1, 3000:
        x = np.random.default_rng(n).integers(-60, 60, (40, n)).astype(np.float32)
        x[0], x[1, ::50], x[2, :k] = np.arange(n), np.nan, np.nan
        keys = np.nan_to_num(x, nan=np.inf)
        assert_array_equal(model(x)[1], np.argsort(-keys if largest else keys, kind="stable")[:, :k])


def test_fmod_is_exact(compile_for_each_processor):
    graph = "g(float[n] a, float[n] b) => (float[n] y) { y = Mod<fmod = 1>(a, b) }"
    model = compile_for_each_processor(serialized(graph))
    random = np.random.default_rng(0)
    b = (random.normal(size=4000) * 2.0 ** random.integers(-140, 90, 4000)).astype(np.float32)
    multiples = b * np.floor(2 ** np.linspace(0, 26, len(b))).astype(np.float32)
    special = np.array([0, -0.0, 1, -3, 1e-45, 3e38, np.inf, -np.inf, np.nan], np.float32)
    pairs = [(multiples, b), (np.nextafter(multiples, np.float32(0)), b), (multiples * np.float32(-0.7), b)]
    for x, y in [*pairs, (np.repeat(special, 9), np.tile(special, 9))]:
        with np.errstate(invalid="ignore"):
            expected = np.fmod(x, y)
        [got] = model(x, y)
        assert_array_equal(got, expected)
        assert_array_equal(np.signbit(got) & (got == 0), np.signbit(expected) & (expected == 0))
