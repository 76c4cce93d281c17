"""The common operators, and control flow."""

import numpy as np
import onnx
from hazards import BOOL, F16, F32, I32, I64, I64_MAX, I64_MIN, INF, NAN, U8, run_reference
from onnx import TensorProto, helper
from operator_cases.graph import Graph, case, weights

EDGES = [0.0, -0.0, 1.0, -1.5, 2.5, 30.0, -30.0, INF, -INF]


@case(20, {"n": 5}, {"n": 0})
def activations(g):
    x, y = g.input(F32, ["n", 3]), g.input(F32, [3])
    plain = "Elu Celu Selu HardSigmoid HardSwish Softplus Softsign Mish Gelu LeakyRelu ThresholdedRelu Shrink Sign"
    return [getattr(g, kind)(x) for kind in plain.split()] + [
        g.Gelu(x, approximate="tanh"),
        g.PRelu(x, y),
        g.Clip(x, None, 1.0),
        g.Clip(x, 2.0, 1.0),
        g.Pow(x, 3.0),
        g.Pow(g.Abs(x), y),
        g.Mean(x, y, x),
        g.Sum(y, x),
        g.Min(x, y, 0.5),
        g.Dropout(x),
        g.Round(x),
    ]


@case(18, run=run_reference)
def signed_zeros_survive(g):
    """An identity that is dropped, or a division that is turned round, must keep the sign of zero and NaN."""
    x = g.input(F32, [40], EDGES + [NAN])
    kept = [g.Add(x, 0.0), g.Add(x, -0.0), g.Sub(x, 0.0), g.Sub(0.0, x), g.Mul(x, 1.0), g.Div(x, -4.0), g.Neg(g.Neg(x))]
    return [g.Div(1.0, y) for y in kept] + [
        g.Div(x, x),
        g.Equal(x, x),
        g.Not(g.Less(x, 1.0)),
        g.IsInf(x),
        g.Max(x, -INF),
    ]


@case(18, run=run_reference)
def casts_round_each_time(g):
    x, i = g.input(F32, [20], [2049.0, 0.1, 70000.0, -1e-9]), g.input(I32, [20], [-1, 300, 2**24 + 1, -129])
    chains = [
        (x, "FLOAT16", "FLOAT"),
        (x, "DOUBLE", "FLOAT16"),
        (x, "BOOL", "FLOAT"),
        (i, "INT8", "INT64"),
        (i, "UINT32", "INT64"),
        (i, "FLOAT", "INT32"),
        (i, "INT64", "UINT8"),
        (i, "UINT16", "DOUBLE"),
    ]
    return [g.Cast(g.Cast(v, to=getattr(TensorProto, a)), to=getattr(TensorProto, b)) for v, a, b in chains]


@case(18, {"n": 3}, {"n": 6})
def integers_wrap_and_round(g):
    a, b = g.input(I32, ["n", 4], [-7, 7, 2**31 - 1, -(2**31) + 1, 0]), g.input(I32, [4], [-2, 3, 8, -8])
    u = g.input(U8, [9], [0, 1, 200, 255])
    n = g.Gather(g.Shape(a), 0)
    narrow = g.Cast(n, to=TensorProto.INT32)
    return [
        g.Div(a, b),
        g.Mod(a, b),
        g.Mod(a, b, fmod=1),
        g.Mul(a, b),
        g.Div(g.Sub(2, n), 3),
        g.Mod(g.Sub(1, n), 4),
        g.Cast(g.Mul(narrow, np.int32(2**30)), to=TensorProto.INT64),
        g.BitShift(u, np.uint8(3), direction="LEFT"),
        g.Less(g.Sub(u, np.uint8(2)), u),
        g.BitwiseXor(a, b),
        g.Where(g.Greater(n, 4), n, g.Neg(n)),
        g.Pow(b, 3),
    ]


@case(18, {"n": 4, "m": 5}, {"n": 1, "m": 1}, {"n": 2, "m": 37})
def reductions(g):
    x = g.input(F32, ["n", 3, "m"])
    kinds = "Sum Mean Max Min L1 L2 SumSquare LogSumExp".split()
    return [
        getattr(g, "Reduce" + kind)(x, axes, keepdims=i % 2) for i, kind in enumerate(kinds) for axes in ([1], [0, -1])
    ] + [
        g.ReduceProd(x, [1]),
        g.ReduceSum(x, noop_with_empty_axes=1),
        g.ArgMax(x, axis=2, select_last_index=1),
        g.ArgMin(x, axis=0),
        g.CumSum(x, 2, exclusive=1, reverse=1),
        g.Hardmax(x, axis=1),
        g.LogSoftmax(x, axis=0),
        *g.TopK(x, [2], axis=1, outputs=2),
        *g.TopK(x, [1], largest=0, outputs=2),
    ]


@case(11, {"n": 2})
def attributes_of_old_opsets(g):
    x = g.input(F32, ["n", 3, 1, 4])
    return [
        g.Softmax(x),
        g.LogSoftmax(x, axis=2),
        g.Hardmax(x),
        g.Squeeze(x),
        g.Unsqueeze(x, axes=[0, -1]),
        g.ReduceSum(x, axes=[1]),
        *g.Split(x, axis=3, split=[1, 3], outputs=2),
    ]


@case(9, {"n": 2})
def attributes_of_older_opsets(g):
    x = g.input(F32, ["n", 1, 3, 4])
    return [
        g.Slice(x, starts=[1], ends=[-1], axes=[3]),
        g.Pad(x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=1.5),
        g.Clip(x, min=0.5),
        g.Upsample(x, [1.0, 1.0, 2.0, 1.5]),
        g.Upsample(x, [1.0, 1.0, 2.0, 2.0], mode="linear"),
        *g.TopK(x, k=2, outputs=2),
    ]


@case(23, {"n": 2, "w": 5}, {"n": 1, "w": 19})
def normalisations(g):
    x, scale, bias = g.input(F32, ["n", 4, 3, "w"]), weights(4), weights(5)[:4]
    row = g.input(F32, ["w"])
    return [
        *g.LayerNormalization(x, row, row, outputs=3),
        g.RMSNormalization(x, row),
        g.InstanceNormalization(x, scale, bias),
        g.GroupNormalization(x, scale, bias, num_groups=2),
        g.BatchNormalization(x, scale, bias, bias, scale**2 + 1),
        g.LRN(x, size=3, alpha=0.5),
        g.LpNormalization(x, axis=1, p=1),
        g.MeanVarianceNormalization(x),
    ]


@case(18, {"n": 40})
def halves_compute_in_float(g):
    """Squares and exponents overflow float16; the results do not."""
    x = g.input(F16, [2, "n"], [300.0, -280.0, 290.0])
    single = g.Cast(x, to=TensorProto.FLOAT)
    pairs = [
        (g.LayerNormalization(x, np.ones(1, F16)), g.LayerNormalization(single, [1.0])),
        (g.ReduceL2(x, [1]), g.ReduceL2(single, [1])),
        (g.Softmax(x), g.Softmax(single)),
    ]
    errors = [g.Sub(g.Cast(half, to=TensorProto.FLOAT), exact) for half, exact in pairs]
    return [g.Less(g.Abs(error), limit) for error, limit in zip(errors, (0.002, 1.0, 0.001), strict=True)]


@case(18, {"n": 3}, {"n": 8})
def losses(g):
    x, labels = g.input(F32, ["n", 4, 2]), g.input(I64, ["n", 2], [0, 1, 3])
    return [
        *g.SoftmaxCrossEntropyLoss(x, labels, [1.0, 2.0, 3.0, 0.5], ignore_index=1, outputs=2),
        g.NegativeLogLikelihoodLoss(x, labels, reduction="none"),
        g.NegativeLogLikelihoodLoss(x, labels, reduction="sum"),
    ]


@case(18, {"n": 6}, {"n": 1}, {"n": 0}, {"n": 2})
def slices_clamp_at_run_time(g):
    x, at = g.input(F32, ["n", 2]), g.input(I64, [1], [-9, -2, 1, 4])
    bounds = [(1, I64_MAX, 1), (-3, -1, 1), (0, 4, 3), (-1, I64_MIN, -1), (3, 0, -2), (5, 2, 1), (I64_MIN, 3, 2)]
    return [g.Slice(x, [a], [b], [0], [step]) for a, b, step in bounds] + [
        g.Slice(x, at, [I64_MAX], [0]),
        g.Slice(x, [0], at, [0]),
        g.Slice(g.Concat(x, x, axis=0), [1], [3], [0]),
        g.Slice(g.Slice(x, [-1], [I64_MIN], [0], [-1]), [1], [9], [0], [2]),
        g.Range(g.Squeeze(at), g.Size(x), 2),
    ]


@case(19, {"n": 3}, {"n": 7})
def movement(g):
    x, image = g.input(F32, ["n", 4]), g.input(F32, [1, 4, 2, 6])
    n = g.Shape(x, end=1)
    return [g.Pad(x, [2, 1, 1, 2], mode=mode) for mode in ("constant", "edge", "reflect", "wrap")] + [
        g.Pad(x, [-1, 2], 7.0, [0]),
        g.Tile(x, [2, 3]),
        g.Reshape(x, [2, -1]),
        g.Reshape(x, [0, 2, 2]),
        g.Flatten(x, axis=0),
        g.Reshape(g.Transpose(x), g.Concat([2], n, [-1], axis=0)),
        g.Expand(g.Unsqueeze(x, [1]), g.Concat(n, [1], axis=0)),
        *g.Split(x, num_outputs=2, outputs=2),
        g.Trilu(x, 1),
        g.Trilu(x, upper=0),
        g.EyeLike(x, k=1),
        g.DepthToSpace(image, blocksize=2),
        g.DepthToSpace(image, blocksize=2, mode="CRD"),
        g.SpaceToDepth(image, blocksize=2),
        g.ConstantOfShape(g.Mul(n, 2)),
        g.Range(0.5, g.Cast(g.Squeeze(n), to=TensorProto.FLOAT), 0.75),
    ]


@case(18, {"n": 3}, {"n": 5})
def indexing(g):
    x, at = g.input(F32, ["n", 4]), g.input(I64, ["n", 2], [-3, -1, 0, 2])
    counting = g.Range(0, g.Gather(g.Shape(x), 0), 1)
    return [
        g.Gather(x, at, axis=1),
        g.Gather(x, -2),
        g.Gather(x, counting),
        g.GatherElements(x, at, axis=1),
        g.GatherND(x, at),
        g.GatherND(x, g.Slice(at, [0], [1], [1]), batch_dims=1),
        g.OneHot(at, 4, [0.5, 2.0], axis=1),
        g.NonZero(g.Relu(x)),
        g.ScatterElements(x, at, g.Slice(x, [0], [2], [1]), axis=1, reduction="add"),
        g.ScatterND(x, [[2], [0]], weights(2, 4)),
        g.ScatterND(x, at, g.ReduceSum(x, [1], keepdims=0), reduction="max"),
        g.Compress(x, g.Greater(g.Gather(x, 0, axis=1), 0.0), axis=0),
    ]


@case(18, {"b": 2, "n": 3}, {"b": 1, "n": 1}, {"b": 3, "n": 0})
def products(g):
    x, v = g.input(F32, ["b", "n", 4]), g.input(F32, [4])
    square, whole = g.input(F32, [4, 4]), g.input(I32, [3, 3], [-2, 1, 5])
    return [
        g.MatMul(x, v),
        g.MatMul(v, square),
        g.MatMul(v, v),
        g.MatMul(g.Transpose(x, perm=[0, 2, 1]), x),
        g.MatMul(g.Unsqueeze(x, [1]), weights(3, 4, 2)),
        g.MatMul(g.Unsqueeze(v, [1]), g.Unsqueeze(v, [0])),
        g.MatMul(whole, whole),
        g.Gemm(square, weights(2, 4), weights(2), transA=1, transB=1, alpha=0.5, beta=2.0),
        g.Einsum(square, equation="ii->i"),
        g.Einsum(square, v, square, equation="ij,j,kj"),
        g.Einsum(g.Unsqueeze(square, [0]), square, equation="...ij,kj->...ki"),
    ]


@case(23, {"s": 3, "p": 2}, {"s": 1, "p": 5}, run=run_reference)
def attention(g):
    q, kv = g.input(F32, [2, 4, "s", 4]), g.input(F32, [2, 2, "s", 4])
    past, packed = g.input(F32, [2, 2, "p", 4]), g.input(F32, [2, "s", 8])
    mask, at = g.input(BOOL, ["s", "s"], [True, True, False]), g.input(I64, [2, "s"], [0, 2, 5])
    return [
        *g.Attention(q, kv, kv, None, past, past, is_causal=1, outputs=3),
        g.Attention(q, kv, kv, mask, softcap=2.0),
        g.Attention(packed, packed, packed, q_num_heads=2, kv_num_heads=2, scale=0.25),
        g.RotaryEmbedding(q, weights(6, 2), weights(7, 2)[:6], at),
        g.RotaryEmbedding(
            packed, weights(6, 1), weights(7, 1)[:6], at, num_heads=2, interleaved=1, rotary_embedding_dim=2
        ),
    ]


@case(19, {"n": 2, "h": 7, "w": 8}, {"n": 1, "h": 10, "w": 5})
def convolutions(g):
    x, line = g.input(F32, ["n", 4, "h", "w"]), g.input(F32, ["n", 2, "w"])
    return [
        g.Conv(x, weights(3, 4, 3, 2), weights(3), pads=[1, 0, 2, 1], strides=[2, 1]),
        g.Conv(x, weights(2, 4, 1, 1)),
        g.Conv(x, weights(6, 2, 2, 2), group=2, dilations=[2, 1]),
        g.Conv(x, weights(4, 1, 3, 3), group=4, pads=[1] * 4),
        g.Conv(x, weights(8, 1, 2, 3), group=4, auto_pad="SAME_LOWER", strides=[2, 2]),
        g.Conv(line, weights(3, 2, 2)),
        g.ConvTranspose(
            x, weights(4, 3, 3, 2), weights(6), group=2, strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 0]
        ),
        g.ConvTranspose(line, weights(2, 1, 3), strides=[2], auto_pad="SAME_UPPER"),
    ]


@case(19, {"n": 2, "h": 3, "w": 5}, {"n": 1, "h": 1, "w": 2})
def transposed_convolutions(g):
    """Patches that overlap, just meet or leave gaps. An infinity must stay inside its own patch."""
    x, line = g.input(F32, ["n", 4, "h", "w"]), g.input(F32, ["n", 2, "w"])
    spiky = g.input(F32, [1, 1, 4, 4], [1.0, -2.0, 0.5, 3.0, 0.25, INF])
    return [
        g.ConvTranspose(x, weights(4, 17, 2, 2), strides=[2, 2]),
        g.ConvTranspose(x, weights(4, 9, 4, 4), weights(9), strides=[2, 2], pads=[1] * 4),
        g.ConvTranspose(x, weights(4, 3, 3, 3), strides=[2, 2], pads=[1] * 4, output_padding=[1, 1]),
        g.ConvTranspose(x, weights(4, 1, 3, 2), group=4, strides=[2, 3], dilations=[2, 3]),
        g.ConvTranspose(x, weights(4, 2, 1, 2), group=2, strides=[3, 1]),
        g.ConvTranspose(x, weights(4, 2, 3, 3), pads=[1, 0, 0, 2]),
        g.ConvTranspose(line, weights(2, 3, 40), strides=[2]),
        g.ConvTranspose(line, g.input(F32, [2, 3, 5]), strides=[2], pads=[3, 1]),
        g.ConvTranspose(g.input(F32, ["n", 3, 1, 1]), weights(3, 5, 4, 4)),
        g.ConvTranspose(g.input(F32, [1, 2, 2, "h", 3]), weights(2, 3, 3, 2, 4), strides=[2, 2, 2]),
        g.ConvTranspose(spiky, np.ones([1, 1, 3, 3], np.float32), strides=[2, 2]),
    ]


@case(19, {"h": 7, "w": 8}, {"h": 4, "w": 5})
def pooling(g):
    x = g.input(F32, [2, 2, "h", "w"])
    window = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 1, 1]}
    return [
        *g.MaxPool(x, **window, outputs=2),
        g.MaxPool(x, **window, ceil_mode=1),
        g.MaxPool(x, kernel_shape=[2, 2], dilations=[2, 1]),
        g.AveragePool(x, **window),
        g.AveragePool(x, **window, ceil_mode=1, count_include_pad=1),
        g.LpPool(x, kernel_shape=[2, 2]),
        g.AveragePool(x, kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER"),
        g.GlobalAveragePool(x),
        g.GlobalMaxPool(x),
    ]


@case(18, {"h": 4, "w": 10}, {"h": 7, "w": 3})
def resizing(g):
    x = g.input(F32, [1, 2, "h", "w"])
    sizes = g.Add(g.Shape(x), [0, 0, 2, -1])
    return [
        g.Resize(x, None, [1.0, 1.0, 2.0, 3.0]),
        g.Resize(x, None, [1.0, 1.0, 0.5, 0.7], mode="linear"),
        g.Resize(x, None, [1.0, 1.0, 1.5, 2.0], coordinate_transformation_mode="asymmetric", nearest_mode="floor"),
        g.Resize(x, None, None, sizes, mode="linear", coordinate_transformation_mode="align_corners"),
        g.Resize(x, None, None, sizes, mode="cubic", exclude_outside=1),
        g.Resize(x, None, [1.0, 1.0, 0.5, 0.5], mode="linear", coordinate_transformation_mode="align_corners"),
    ]


@case(13, {"n": 30}, {"n": 14}, {"n": 5})
def nearest_resize(g):
    """Scales that f32 does not hold exactly, so that the last bit of a position decides the pixel."""
    x = g.input(F32, [2, "n"], list(np.arange(1000.0)))
    modes = [
        dict(coordinate_transformation_mode=coordinates, nearest_mode=rounding)
        for coordinates in ("asymmetric", "half_pixel")
        for rounding in ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    ]
    scaled = [g.Resize(x, None, [1.0, scale], **mode) for mode in modes for scale in (1 / 3, 0.3, 10 / 3)]
    same_size = [g.Resize(x, None, [1.0, 1.1], mode=mode, **modes[0]) for mode in ("nearest", "linear")]
    return [g.Concat(*scaled, axis=1), *same_size, g.Resize(x, None, None, [2, 2], **modes[0])]


@case(10, {"n": 30}, {"n": 5})
def nearest_resize_in_opset_10(g):
    x = g.input(F32, [6, "n"], list(np.arange(1000.0)))
    return [g.Resize(x, [4 / 3, 1 / 3]), g.Resize(x, [0.7, 1.1]), g.Resize(x, [1.1, 1.1])]


@case(15, {"n": 5}, {"n": 1})
def low_ranks(g):
    vector, matrix = g.input(F32, ["n"]), g.input(F32, ["n", 3])
    return [
        g.BatchNormalization(vector, [2.0], [1.0], [3.0], [4.0]),
        g.BatchNormalization(matrix, weights(3), weights(3), weights(3), [1.0, 2.0, 4.0]),
        g.LpNormalization(vector),
        g.Resize(vector, None, [2.5]),
    ]


@case(13, run=lambda model, feed: [*feed.values()])
def sum_of_halves_rounds_once(g):
    """x + x overflows f16 on the way to x + x - x, which is x."""
    x = g.input(F16, [8], [60000.0, -40000.0, 1.5])
    return [g.Sum(x, x, g.Neg(x))]


@case(7)
def batch_norm_of_each_element(g):
    parameter = weights(2, 3)
    return [g.BatchNormalization(g.input(F32, [4, 2, 3]), parameter, parameter, parameter, parameter**2 + 1, spatial=0)]


@case(18, {"n": 3}, {"n": 1}, {"n": 6})
def nested_control_flow(g):
    """Branches that differ in size, a value that grows, and values captured from two levels out."""
    x, limit = g.input(F32, ["n", 2]), g.input(F32, [], [40.0, 1.0])
    body, then, otherwise = Graph("body"), Graph("then"), Graph("else")
    i, _, rows = body.input(I64, []), body.input(BOOL, []), body.input(F32, [None, 2])
    grown = then.proto([then.Concat(rows, then.Softmax(x), axis=0)])
    doubled = otherwise.proto([otherwise.Mul(rows, otherwise.Add(otherwise.ReduceMax(x), 2.0))])
    after = body.If(body.Equal(body.Mod(i, 2), 0), then_branch=grown, else_branch=doubled)
    total = body.ReduceL1(after, keepdims=0)
    proto = body.proto(
        [body.Less(total, limit), after, total, body.ReduceSum(body.Slice(after, [0], body.Reshape(i, [1])), [0])]
    )
    last, totals, prefixes = g.Loop(5, True, x, body=proto, outputs=3)

    step = Graph("step")
    state, row = step.input(F32, [2]), step.input(F32, [2])
    scanned = step.proto([step.Add(step.Mul(state, 0.5), row), step.Neg(state)])
    return [
        g.Shape(last),
        g.Relu(last),
        totals,
        prefixes,
        *g.Scan([1.0, 2.0], x, body=scanned, num_scan_inputs=1, outputs=2),
    ]


@case(18, {"n": 1}, {"n": 4}, {"n": 4}, {"n": 4})
def inputs_decide_ranks(g):
    """Each of these makes Graft specialise the model."""
    x, axes = g.input(F32, ["n", 2, 3]), g.input(I64, [1], [0, 1, 2])
    then, otherwise = Graph("then"), Graph("else")
    is_one = g.Equal(g.Gather(g.Shape(x), 0), 1)
    maybe_squeezed = g.If(
        is_one, then_branch=then.proto([then.Squeeze(x, [0])]), else_branch=otherwise.proto([otherwise.Neg(x)])
    )
    return [g.ReduceSum(x, axes, keepdims=0), g.Unsqueeze(x, axes), g.Squeeze(x), maybe_squeezed]


@case(18, {"n": 3})
def local_functions(g):
    inner = helper.make_node("LeakyRelu", ["x"], ["y"])
    inner.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    twice = [helper.make_node("Leak", [a], [b], domain="local", alpha=0.5) for a, b in ("xt", "ty")]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    g.functions += [
        helper.make_function("local", "Leak", ["x"], ["y"], [inner], opsets, ["alpha"]),
        helper.make_function("local", "Twice", ["x"], ["y"], twice, opsets),
    ]
    x = g.input(F32, ["n"], [-4.0, -1.0, 2.0])
    return [g.Leak(x, domain="local", alpha=0.25), g.Twice(x, domain="local")]
