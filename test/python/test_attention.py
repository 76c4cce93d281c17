"""Attention in exporters' spellings is one step on the host, and gives what NumPy's plain form does."""

import numpy as np
import pytest
from graphs import normal, recent
from numpy.testing import assert_allclose, assert_array_equal

import graft

SIZES = [(1, 1), (1, 700), (3, 65), (5, 257), (6, 6), (17, 64), (49, 130), (200, 200), (0, 4)]
PORTS = "float[b,4,n,24] q, float[b,4,t,24] k, float[b,4,t,40] v"
SCORES = "kt = Transpose<perm = [0, 1, 3, 2]>(k)  s = MatMul(q, kt)  scaled = Mul(s, scale)"
CONSTANTS = {"scale": np.float32(0.2), "low": np.float32(-1e4), "zero": np.float32(0), "axis": [2]}


def model_of(mask, middle, **more):
    graph = f"g ({PORTS}{mask}) => (float[] y) {{ {SCORES}  {middle}  y = MatMul(p, v) }}"
    return recent(graph, **CONSTANTS, **more)


ADDED = model_of(", float[b,1,n,t] mask", "m = Add(scaled, mask)  p = Softmax(m)")


def operands(queries, keys, batch=2):
    return normal(batch, 4, queries, 24), normal(batch, 4, keys, 24) + 0.5, normal(batch, 4, keys, 40)


def causal(queries, keys):
    return np.tri(queries, keys, keys - queries, bool)


def plain(q, k, v, change=lambda scores: scores, scale=0.2):
    with np.errstate(invalid="ignore"):
        scores = change(q.astype(float) @ k.swapaxes(-1, -2) * scale)
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True) @ v


def check(model, inputs, expected):
    assert_allclose(model(*inputs)[0], expected, rtol=1e-4, atol=3e-6)
    assert model.report.library_calls == (expected.size > 0)


@pytest.mark.parametrize("blocked", [-np.inf, np.finfo(np.float32).min, -30])
def test_a_causal_mask_at_any_length(compile_for_each_processor, blocked):
    model = compile_for_each_processor(ADDED)
    for queries, keys in SIZES:
        qkv = operands(queries, keys)
        mask = np.where(causal(queries, keys), 0, blocked).astype(np.float32) + np.zeros((2, 1, 1, 1), np.float32)
        check(model, (*qkv, mask), plain(*qkv, mask.__add__))


@pytest.mark.parametrize("shape", ["b,1,1,t", "1,4,n,t", "b,4,n,t", "n,t", "t", "b,1,n,1"])
def test_a_mask_broadcasts(shape):
    model = graft.compile(model_of(f", float[{shape}] mask", "m = Add(mask, scaled)  p = Softmax(m)"), "host")
    for queries, keys in SIZES:
        mask = normal(*({"b": 2, "n": queries, "t": keys, "1": 1, "4": 4}[dim] for dim in shape.split(",")))
        check(model, (*operands(queries, keys), mask), plain(*operands(queries, keys), mask.__add__))


@pytest.mark.parametrize(("sides", "keeps"), [("scaled, low", True), ("low, scaled", False)])
def test_a_mask_that_replaces_scores(sides, keeps):
    model = graft.compile(model_of(", bool[n,t] mask", f"m = Where(mask, {sides})  p = Softmax(m)"), "host")
    for queries, keys in SIZES:
        q, k, v = operands(queries, keys)
        kept = causal(queries, keys)
        kept[:1] = False  # Its weights are all equal.
        k[:, :, -1, 0] = np.nan  # Only the last query sees it.
        check(model, (q, k, v, kept == keeps), plain(q, k, v, lambda s, kept=kept: np.where(kept, s, -1e4)))


def test_a_softmax_of_flattened_rows():
    middle = "dims = Shape(scaled)  flat = Flatten<axis = 3>(scaled)  w = Softmax(flat)  p = Reshape(w, dims)"
    check(graft.compile(model_of("", middle), "host"), operands(9, 70), plain(*operands(9, 70)))


@pytest.mark.parametrize("queries", [2, 150])
@pytest.mark.parametrize("fault", ["key", "value", "query", "mask", "masked row", "huge key"])
def test_what_is_masked_out_still_counts_as_in_the_plain_form(compile_for_each_processor, queries, fault):
    q, k, v = operands(queries, 300)
    mask = np.where(np.arange(300) < 70, 0, -1e4 if fault == "huge key" else -np.inf).astype(np.float32)
    mask = np.tile(mask, (2, 1, queries, 1))
    place, number = {
        "key": (k[0, 1, 290], np.inf),
        "value": (v[1, 2, 200, 3:5], np.inf),
        "query": (q[0, 0, 1], np.nan),
        "mask": (mask[0, 0, 1, 250:251], np.nan),
        "masked row": (mask[1, 0, 0], -np.inf),
        "huge key": (k[0, 1, 290], 1e7),
    }[fault]
    place[...] = number
    check(compile_for_each_processor(ADDED), (q, k, v, mask), plain(q, k, v, mask.__add__))


@pytest.mark.parametrize("queries", [2, 50])
def test_nothing_overflows_that_would_not_in_the_plain_form(queries):
    q, k, v = operands(queries, 200)
    mask = np.where(causal(queries, 200), 0, -np.inf).astype(np.float32) + np.zeros((2, 1, 1, 1), np.float32)
    huge = np.abs(v) * np.float32(5e37)
    check(graft.compile(ADDED, "host"), (q, k, huge, mask), plain(q, k, huge, mask.__add__))

    model = model_of("", "m = Mul(scaled, more)  p = Softmax(m)", more=np.float32(500))
    q, k = q * np.float32(1e37), np.sign(k) * np.float32(2e-38) * (np.arange(24) == 5)
    check(graft.compile(model, "host"), (q, k, v), plain(q, k, v, scale=100))


def test_rows_that_are_not_numbers_may_become_zeros():
    middle = "m = Add(scaled, mask)  w = Softmax(m)  bad = IsNaN(w)  p = Where(bad, zero, w)"
    model = graft.compile(model_of(", float[n,t] mask", middle), "host")
    for queries in 3, 40:
        qkv, mask = operands(queries, 90), np.zeros((queries, 90), np.float32)
        mask[0], mask[2, 80] = -np.inf, np.nan
        check(model, (*qkv, mask), np.nan_to_num(plain(*qkv, mask.__add__)))


@pytest.mark.parametrize(("kind", "dtype", "tolerance"), [("float", "f4", 3e-6), ("float16", "f2", 2e-3)])
def test_grouped_heads_and_a_causal_flag(compile_for_each_processor, kind, dtype, tolerance):
    graph = f"""g ({kind}[b,6,n,16] q, {kind}[b,2,n,16] k, {kind}[b,2,n,16] v) => ({kind}[] y) {{
      y = Attention<is_causal = 1>(q, k, v) }}"""
    model = compile_for_each_processor(recent(graph))
    for length in 1, 4, 300:
        q, k, v = (normal(2, 10, length, 16).astype(dtype)[:, part] for part in (slice(6), slice(6, 8), slice(8, 10)))
        mask = np.where(causal(length, length), 0, -np.inf)
        expected = plain(q, k.repeat(3, 1), v.repeat(3, 1), mask.__add__, 0.25)
        assert_allclose(model(q, k, v)[0], expected, atol=tolerance)
        assert model.report.library_calls == 1


def test_weights_that_are_an_output_and_strict_math_keep_the_plain_form():
    qkv = operands(7, 9)
    graph = f"g ({PORTS}) => (float[] y, float[] p) {{ {SCORES}  p = Softmax(scaled)  y = MatMul(p, v) }}"
    for model in (
        graft.compile(recent(graph, **CONSTANTS), "host"),
        graft.compile(model_of("", "p = Softmax(scaled)"), "host", strict_math=True),
    ):
        assert_allclose(model(*qkv)[0], plain(*qkv), atol=3e-6)
        assert model.report.library_calls == 2


def test_threads_do_not_change_the_bits():
    models = [graft.compile(ADDED, "host", threads=threads) for threads in (1, 2, 5)]
    for queries, keys in (1, 900), (4, 600), (130, 130), (333, 400):
        mask = np.where(causal(queries, keys), 0, -1e9).astype(np.float32)[None, None]
        first, *others = (model(*operands(queries, keys, 1), mask)[0] for model in models)
        for other in others:
            assert_array_equal(other, first)
