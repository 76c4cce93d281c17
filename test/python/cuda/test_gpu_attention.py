"""Attention on halves is one launch on tensor cores, and gives what NumPy's plain form does."""

import numpy as np
import pytest
from gpu import IS_SIMULATED, check_is_on_tensor_cores, draw, epsilon, on_gpu
from graphs import recent

pytestmark = pytest.mark.usefixtures("needs_nvrtc")
SIZES = [(1, 1), (3, 65), (17, 64), (64, 128), (70, 131), (130, 9)]


def spelt(middle="p = Softmax(scaled)", mask="", kind="float16", n="n", t="t", depth=24, width=40):
    graph = f"""g ({kind}[2,2,{n},{depth}] q, {kind}[2,2,{t},{depth}] k, {kind}[2,2,{t},{width}] v{mask})
      => ({kind}[] y) {{
      kt = Transpose<perm = [0, 1, 3, 2]>(k)  s = MatMul(q, kt)
      scale = CastLike(quarter, q)  scaled = Mul(s, scale)  {middle}  y = MatMul(p, v) }}"""
    return recent(graph, quarter=np.float32(0.25), low=np.float16(-1e4), zero=np.float16(0), one=np.float16(1))


def operands(queries, keys, kind="float16", depth=24, width=40):
    return draw(kind, 2, 2, queries, depth), draw(kind, 2, 2, keys, depth), draw(kind, 2, 2, keys, width)


def check(got, q, k, v, change=lambda scores: scores, scale=0.25, kind="float16", nan_rows=np.nan):
    """The weights and the result are each rounded once."""
    q, k, v = (x.astype(float) for x in (q, k, v))
    with np.errstate(invalid="ignore"):
        scores = change(q @ k.swapaxes(-1, -2) * scale)
        powers = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
        weights = np.nan_to_num(powers / powers.sum(-1, keepdims=True), nan=nan_rows)
        expected, bound = weights @ v, epsilon(kind) * (weights @ np.abs(v)) + 1e-6
        is_finite = np.isfinite(expected)
        np.testing.assert_array_equal(got[~is_finite], expected[~is_finite])
        assert np.all((np.abs(got - expected) <= bound)[is_finite])


@pytest.mark.parametrize("kind", ["float16", "bfloat16"])
def test_any_lengths(kind):
    model = on_gpu(spelt(kind=kind))
    for queries, keys in [*SIZES, (5, 0)]:
        qkv = operands(queries, keys, kind)
        check(model(*qkv)[0], *qkv, kind=kind)
        if keys > 0:
            check_is_on_tensor_cores(model)
    assert model(*operands(0, 4, kind))[0].size == 0


@pytest.mark.parametrize(("depth", "width"), [(5, 3), (20, 20), (64, 64), (80, 80), (96, 16), (128, 128), (256, 256)])
def test_any_head(depth, width):
    model = on_gpu(spelt(n=67, t=70, depth=depth, width=width))
    qkv = operands(67, 70, depth=depth, width=width)
    check(model(*qkv)[0], *qkv)
    check_is_on_tensor_cores(model)


@pytest.mark.parametrize("shape", ["2,1,1,t", "1,2,n,t", "n,t"])
def test_an_added_mask(shape):
    model = on_gpu(spelt("m = Add(scaled, mask)  p = Softmax(m)", f", float16[{shape}] mask"))
    for queries, keys in SIZES:
        mask = draw("float16", *({"n": queries, "t": keys}.get(dim) or int(dim) for dim in shape.split(",")))
        mask[..., : keys // 2] = -np.inf
        qkv = operands(queries, keys)
        check(model(*qkv, mask)[0], *qkv, mask.__add__)
        check_is_on_tensor_cores(model)


def test_a_mask_that_replaces_scores():
    model = on_gpu(spelt("m = Where(mask, scaled, low)  p = Softmax(m)", ", bool[n,t] mask"))
    q, k, v = operands(70, 131)
    kept = np.tri(70, 131, 61, bool)
    kept[0] = False  # Its weights are all equal.
    k[:, :, -1, 0] = np.nan  # Only the last query sees it.
    check(model(q, k, v, kept)[0], q, k, v, lambda scores: np.where(kept, scores, -1e4))
    check_is_on_tensor_cores(model)


def test_a_padding_mask_is_computed_in_the_kernel():
    middle = "f = Cast<to = 10>(mask)  g = Sub(one, f)  h = Mul(g, low)  m = Add(scaled, h)  p = Softmax(m)"
    model = on_gpu(spelt(middle, ", int64[2,1,1,t] mask"))
    qkv, mask = operands(70, 131), (np.arange(131) < [[[[100]]], [[[7]]]]).astype(np.int64)
    check(model(*qkv, mask)[0], *qkv, ((1 - mask) * -1e4).__add__)
    check_is_on_tensor_cores(model)


@pytest.mark.parametrize(("queries", "keys"), [(70, 150), (2, 700)])
@pytest.mark.parametrize("zeroes", [False, True])
def test_what_is_masked_out_still_counts_as_in_the_plain_form(queries, keys, zeroes):
    ending = "w = Softmax(m)  bad = IsNaN(w)  p = Where(bad, zero, w)" if zeroes else "p = Softmax(m)"
    model = on_gpu(spelt(f"m = Add(scaled, mask)  {ending}", ", float16[2,1,n,t] mask"))
    q, k, v = operands(queries, keys)
    mask = np.tile(np.where(np.arange(keys) < 70, 0, -np.inf).astype(np.float16), (2, 1, queries, 1))
    k[0, 1, 140], q[0, 0, 1], mask[1, 0, 0] = np.inf, np.nan, -np.inf
    v[1, 1, 130, 3:5] = np.inf
    check(model(q, k, v, mask)[0], q, k, v, mask.__add__, nan_rows=0 if zeroes else np.nan)


def grouped(kind, length, causal):
    return recent(f"""g ({kind}[1,6,n,32] q, {kind}[1,2,{length},32] k, {kind}[1,2,{length},32] v) => ({kind}[] y) {{
      y = Attention<is_causal = {causal}>(q, k, v) }}""")


@pytest.mark.parametrize("kind", ["float16", "bfloat16"])
def test_causal_grouped_heads_move_no_matrix_of_scores(kind):
    model = on_gpu(grouped(kind, "n", 1))
    for length in 1, 45, 200:
        q, k, v = draw(kind, 1, 6, length, 32), draw(kind, 1, 2, length, 32), draw(kind, 1, 2, length, 32)
        mask = np.where(np.tri(length, dtype=bool), 0, -np.inf)
        check(model(q, k, v)[0], q, k.repeat(3, 1), v.repeat(3, 1), mask.__add__, 32**-0.5, kind)
        check_is_on_tensor_cores(model)
    assert model.report.arena_bytes <= 1024
    if IS_SIMULATED:
        blocks = -(-3 * 200 // 64)  # Each reads its head's keys and values once.
        moved = {name: sectors * 32 for name, sectors in model.report.sectors.items() if sectors}
        assert moved == {"q": q.nbytes, "k": blocks * k.nbytes, "v": blocks * v.nbytes, "y": 2 * q.nbytes}


def test_one_query_is_split_over_the_keys():
    model = on_gpu(grouped("float16", "t", 0))
    for keys, launches in (200, 1), (257, 2), (3001, 2):
        q, k, v = draw("float16", 1, 6, 1, 32), draw("float16", 1, 2, keys, 32), draw("float16", 1, 2, keys, 32)
        check(model(q, k, v)[0], q, k.repeat(3, 1), v.repeat(3, 1), scale=32**-0.5)
        check_is_on_tensor_cores(model, launches)
    if IS_SIMULATED:
        assert model.report.sectors["k"] * 32 == k.nbytes


def test_heads_are_read_from_and_written_to_rows_of_tokens():
    graph = """g (float16[2,n,96] x) => (float16[] y) {
      heads = Reshape(x, split)  all = Transpose<perm = [2, 0, 3, 1, 4]>(heads)
      q = Gather(all, i0)  k = Gather(all, i1)  v = Gather(all, i2)
      a = Attention(q, k, v)  b = Transpose<perm = [0, 2, 1, 3]>(a)  y = Reshape(b, joined) }"""
    model = on_gpu(recent(graph, split=[0, 0, 3, 2, 16], joined=[0, 0, 32], i0=0, i1=1, i2=2))
    x = draw("float16", 2, 77, 96)
    check(model(x)[0].reshape(2, 77, 2, 16).swapaxes(1, 2), *x.reshape(2, 77, 3, 2, 16).transpose(2, 0, 3, 1, 4))
    check_is_on_tensor_cores(model)


def test_keys_that_come_transposed():
    graph = """g (float16[2,2,n,24] q, float16[2,2,24,t] k, float16[2,2,t,40] v) => (float16[] y) {
      s = MatMul(q, k)  p = Softmax(s)  y = MatMul(p, v) }"""
    q, k, v = operands(20, 75)
    check(on_gpu(recent(graph))(q, k.swapaxes(2, 3), v)[0], q, k, v, scale=1)
