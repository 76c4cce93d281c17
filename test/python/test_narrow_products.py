"""Products of 8-bit integers, of 4-bit weights and of halves, beside NumPy."""

import numpy as np
import pytest
from graphs import normal, recent
from ml_dtypes import bfloat16, int4
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import graft

ROWS = 0, 1, 2, 3, 4, 5, 7, 150


def codes(kind, *shape):
    """Mostly the extremes, whose products saturate a sum in 16 bits."""
    random, limits = np.random.default_rng(shape), np.iinfo(kind)
    return np.clip(random.integers(limits.min - 200, limits.max + 200, shape), limits.min, limits.max).astype(kind)


def lowered(tmp_path, model):
    (tmp_path / "m.onnx").write_bytes(model)
    program = graft.load(tmp_path / "m.onnx")
    graft.PassManager("preprocess,group").run(program)
    return str(program)


@pytest.mark.parametrize(
    ("left", "right"), [("uint8", "int8"), ("int8", "uint8"), ("int8", "int8"), ("uint8", "uint8")]
)
def test_integer_matmuls_are_exact(compile_for_each_processor, left, right):
    w, deep, zero, zeros = codes(right, 37, 83), codes(right, 1700, 64), codes(left, 1), codes(right, 83)
    graph = f"""g ({left}[n,37] x, {left}[n,1700] long, {right}[37,83] given, {right}[83,37] across)
        => (int32[n,83] a, int32[n,64] b, int32[n,83] c, int32[n,83] d) {{
      a = MatMulInteger(x, w, zero, zeros)  b = MatMulInteger(long, deep)
      c = MatMulInteger(x, given)  t = Transpose(across)  d = MatMulInteger(x, t) }}"""
    model = compile_for_each_processor(recent(graph, w=w, deep=deep, zero=zero, zeros=zeros))
    for rows in (*ROWS, 400):
        x, long = codes(left, rows, 37), codes(left, rows, 1700)
        a, b, c, d = model(x, long, w, w.T)
        assert_array_equal(a, (x.astype(int) - zero) @ (w.astype(int) - zeros))
        assert_array_equal(b, long.astype(int) @ deep)
        assert_array_equal(c, x.astype(int) @ w)
        assert_array_equal(d, c)
    assert model.report.library_calls == 4


def convolve(x, w, groups, step, pad):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, ::step, ::step]
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate([np.einsum("nchwij,ocij->nohw", *part) for part in parts], 1)


@pytest.mark.parametrize(
    ("channels", "side", "groups", "step", "pad"),
    [(3, 7, 1, 2, 3), (10, 3, 2, 1, 1), (200, 3, 1, 1, 1), (9, 1, 1, 1, 0)],
)
def test_integer_convolutions_are_exact(compile_for_each_processor, channels, side, groups, step, pad):
    x, w = codes("uint8", 2, channels, 9, 11), codes("int8", 70, channels // groups, side, side)
    zeros = codes("int8", 70)
    settings = f"<group = {groups}, strides = [{step}, {step}], pads = {[pad] * 4}>"
    graph = f"""g (uint8[2,{channels},9,11] x) => (int32[] a, int32[] b) {{
      a = ConvInteger{settings}(x, w)  b = ConvInteger{settings}(x, w, zero, zeros) }}"""
    model = compile_for_each_processor(recent(graph, w=w, zero=np.uint8(77), zeros=zeros))
    a, b = model(x)
    assert_array_equal(a, convolve(x.astype(int), w.astype(int), groups, step, pad))
    assert_array_equal(b, convolve(x.astype(int) - 77, w.astype(int) - zeros[:, None, None, None], groups, step, pad))
    assert model.report.library_calls >= 2


def test_a_product_of_dequantised_tensors_runs_in_integers(tmp_path):
    w, scales = codes("int8", 96, 40), np.abs(normal(40))
    graph = """g (uint8[n,96] x) => (float[n,40] y) {
      a = DequantizeLinear(x, scale, zero)  b = DequantizeLinear<axis = 1>(w, scales)  y = MatMul(a, b) }"""
    model = recent(graph, w=w, scales=scales, scale=np.float32(0.3), zero=np.uint8(9))
    assert any("jit.matmul" in line and "xi32" in line for line in lowered(tmp_path, model).splitlines())
    x = codes("uint8", 9, 96)
    exact = (x - 9.0) * np.float32(0.3) @ (w * scales.astype(float))
    assert_allclose(graft.compile(model, "host")(x)[0], exact, rtol=3e-7)


@pytest.mark.parametrize(("kind", "zero"), [("uint8", np.int8(-3)), ("int8", np.uint8(128)), ("int8", np.int8(-3))])
@pytest.mark.parametrize("is_input", [False, True])
def test_padding_is_zero_whatever_is_subtracted_from_the_codes(kind, zero, is_input):
    x, w = codes(kind, 1, 2, 4, 4), codes("int8", 3, 2, 3, 3)
    graph = f"""g ({kind}[1,2,4,4] x{f", {zero.dtype} zero" * is_input}) => (float[] y) {{
      f = Cast<to = 1>(x)  z = Cast<to = 1>(zero)  a = Sub(f, z)  b = DequantizeLinear(w, scale)
      y = Conv<pads = [1, 1, 1, 1]>(a, b) }}"""
    model = graft.compile(recent(graph, w=w, scale=np.float32(2), **({} if is_input else {"zero": zero})), "host")
    assert_array_equal(model(x, *[zero] * is_input)[0], convolve(x - float(zero), w * 2.0, 1, 1, 1))


def test_the_product_of_two_scales_may_be_out_of_range():
    graph = """g (int8[1,2] x, int8[2,2] w, float scale) => (float[] y) {
      a = DequantizeLinear(x, scale)  b = DequantizeLinear(w, scale)  y = MatMul(a, b) }"""
    [y] = graft.compile(recent(graph), "host")(np.int8([[0, 1]]), np.int8([[1, 2], [0, 4]]), np.float32(1e20))
    assert_array_equal(y, [[0, np.inf]])


def test_the_deepest_sum_of_dequantised_codes_fits(tmp_path):
    def model(depth):
        graph = f"""g (uint8[1,{depth}] x, int8[{depth},2] w) => (float[] y) {{
          a = DequantizeLinear(x, one)  b = DequantizeLinear(w, one, zero)  y = MatMul(a, b) }}"""
        return recent(graph, one=np.float32(1), zero=np.int8(127))

    [y] = graft.compile(model(33025), "host")(np.full((1, 33025), 255, np.uint8), np.full((33025, 2), -128, np.int8))
    assert_array_equal(y, np.float32(-255 * 255 * 33025))
    assert "xi32" not in lowered(tmp_path, model(33026))


@pytest.mark.parametrize("kind", ["uint8", "int8"])
@pytest.mark.parametrize("zero", [0, 100])
def test_a_round_trip_through_codes_saturates(target, kind, zero):
    x = np.float32([np.nan, np.inf, -np.inf, -0.0, -0.2, 0.25, 0.75, -3, 13.6, 14, 64, 127.6, 128, -64.3, -115] * 3)
    graph = "g (float[45] x) => (float[45] y) { q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }"
    [y] = graft.compile(recent(graph, s=np.float32(0.5), z=np.array(zero, kind)), target)(x)
    clamped = np.clip(np.nan_to_num(np.round(x * 2) + zero), np.iinfo(kind).min, np.iinfo(kind).max)
    assert y.tobytes() == ((clamped.astype(kind).astype(np.float32) - zero) / 2).tobytes()


def test_dynamic_quantisation_of_many_rows(target):
    graph = (
        "g (float[n,3,70] x) => (uint8[] y, float[] s, uint8[] z) { t = Neg(x)  y, s, z = DynamicQuantizeLinear(t) }"
    )
    model = graft.compile(recent(graph), target)
    for x in normal(5, 3, 70), np.abs(normal(1, 3, 70)):
        y, scale, zero = model(x)
        low, high = min(-x.max(), np.float32(0)), max(-x.min(), np.float32(0))
        assert (scale, zero) == ((high - low) / np.float32(255), np.round(-low / scale))
        assert_array_equal(y, np.clip(np.round(-x / scale) + zero, 0, 255))


def in_blocks(depth, columns, block, bits, has_zero_points, level=0):
    """A MatMulNBits, and its weights as floats."""
    blocks = -(-depth // block)
    random = np.random.default_rng(depth)
    fields = random.integers(0, 1 << bits, (columns, blocks, block))
    zeros = random.integers(0, 1 << bits, (columns, blocks)) if has_zero_points else 1 << (bits - 1)
    scales = normal(columns, blocks)

    def packed(x):
        x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % (8 // bits))])
        return (x.reshape(*x.shape[:-1], -1, 8 // bits) << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)

    settings = f"K = {depth}, N = {columns}, block_size = {block}, bits = {bits}, accuracy_level = {level}"
    graph = f"""g (float[n,{depth}] x) => (float[n,{columns}] y) {{
      y = com.microsoft.MatMulNBits<{settings}>(x, w, scales{", zeros" * has_zero_points}) }}"""
    model = recent(graph, w=packed(fields), scales=scales, **({"zeros": packed(zeros)} if has_zero_points else {}))
    weights = (fields - np.expand_dims(zeros, -1)) * scales[..., None].astype(float)
    return model, weights.reshape(columns, -1)[:, :depth].T


# Smaller weights would be unpacked by folding.
BLOCKS = [
    (416, 70, 32, 4, False),
    (100, 170, 16, 4, True),
    (600, 37, 256, 4, True),
    (90, 70, 32, 8, True),
    (64, 33, 32, 8, False),
    (80, 210, 16, 2, True),
]


def check_product(model, weights, rows=ROWS):
    for count in rows:
        x = normal(count, len(weights))
        assert (np.abs(model(x)[0] - x @ weights) <= 1e-6 * (np.abs(x) @ np.abs(weights))).all(), count


@pytest.mark.parametrize("shape", BLOCKS)
def test_weights_in_blocks(compile_for_each_processor, shape):
    onnx, weights = in_blocks(*shape)
    model = compile_for_each_processor(onnx)
    check_product(model, weights)
    assert (model.report.kernels, model.report.library_calls) == (0, 1)


@pytest.mark.parametrize("rows", [1, 9])
def test_weights_in_blocks_on_a_gpu(needs_nvrtc, rows):
    onnx, weights = in_blocks(*BLOCKS[1])
    model = graft.compile(onnx, "cuda-sim", dims={"n": rows})
    check_product(model, weights, [rows])
    assert model.report.library_calls == (rows > 1)


@pytest.mark.parametrize("shape", BLOCKS[:3])
def test_accuracy_level_4_rounds_each_block_of_a_row_to_8_bits(compile_for_each_processor, shape):
    onnx, weights = in_blocks(*shape, level=4)
    model = compile_for_each_processor(onnx)
    for rows in ROWS[1:]:
        x = normal(rows, len(weights))
        error = np.linalg.norm(model(x)[0] - x @ weights) / np.linalg.norm(x @ weights)
        assert 1e-3 < error < 1e-2
    x[1, 5], x[2, 7], x[3] = np.nan, np.inf, 0
    [y] = model(x)
    assert_array_equal(np.isfinite(y[:4]), np.broadcast_to([[True], [False], [False], [True]], y[:4].shape))
    check_product(compile_for_each_processor(onnx, strict_math=True), weights)


@pytest.mark.parametrize("kind", [np.float16, bfloat16])
def test_weights_of_halves(compile_for_each_processor, kind):
    w = (normal(401, 70) * 10.0 ** np.linspace(-6, 3, 70)).astype(kind)
    graph = "g (float[n,401] x) => (float[n,70] y) { c = Cast<to = 1>(w)  y = MatMul(x, c) }"
    check_product(compile_for_each_processor(recent(graph, w=w)), w.astype(float))


def test_a_product_of_bf16_rounds_once(compile_for_each_processor):
    w = normal(801, 70).astype(bfloat16)
    graph = """g (bfloat16[n,801] x, bfloat16[70,801] v) => (bfloat16[n,70] a, bfloat16[n,70] b) {
      a = MatMul(x, w)  t = Transpose(v)  b = MatMul(x, t) }"""
    model = compile_for_each_processor(recent(graph, w=w))
    for rows in ROWS:
        x = normal(rows, 801).astype(bfloat16)
        for y in model(x, w.T):
            assert_allclose(y, x.astype(float) @ w.astype(float), rtol=2**-8, atol=1e-4)


@pytest.mark.parametrize(("kind", "block"), [(np.int8, 0), (int4, 0), (int4, 32), (np.int8, 16)])
def test_dequantised_weights_stay_narrow(tmp_path, kind, block):
    w = (codes("int8", 256, 256) // (16 if kind is int4 else 1)).astype(kind)
    scales = normal(256 // block, 256) if block else normal(256)
    graph = f"""g (float[n,256] x) => (float[n,256] y) {{
      d = DequantizeLinear<axis = {0 if block else 1}, block_size = {block}>(w, scales)  y = MatMul(x, d) }}"""
    model = graft.compile(recent(graph, w=w, scales=scales), "host")
    check_product(model, w.astype(float) * (scales.repeat(block, 0) if block else scales))
    model.save(tmp_path / "m.graft")
    assert (tmp_path / "m.graft").stat().st_size < 1.3 * (w.size / (2 if kind is int4 else 1) + scales.nbytes)
    assert_array_equal(graft.Model.load(tmp_path / "m.graft")(normal(3, 256))[0], model(normal(3, 256))[0])


@pytest.mark.parametrize("level", [0, 4])
def test_threads_do_not_change_the_bits(level):
    onnx, _ = in_blocks(512, 300, 32, 4, True, level)
    models = [graft.compile(onnx, "host", threads=threads) for threads in (1, 3)]
    for rows in 1, 4, 5, 9, 200:
        assert_array_equal(*(model(normal(rows, 512))[0] for model in models))
