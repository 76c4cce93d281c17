"""Quantised operators."""

import numpy as np
from hazards import BOOL, F16, F32, I32, I64, INF, U8, run_reference
from onnx import TensorProto, helper
from operator_cases.graph import MICROSOFT, case, codes, scales, weights

I8, U16, I16 = np.int8, np.uint16, np.int16


def narrow(data_type, array):
    return array.astype(helper.tensor_dtype_to_np_dtype(data_type))


def any_code(g, dtype, shape):
    return g.input(dtype, shape, list(range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)))


@case(21, {"n": 3}, {"n": 0})
def quantize_and_dequantize(g):
    """The inputs are eighths, so with a scale of a quarter half of them are ties."""
    x, wild = g.input(F32, ["n", 4, 10]), g.input(F32, [30], [INF, -INF, 1e30, -1e30, 31.875, -32.125, 63.875])
    outputs = [g.QuantizeLinear(x, 0.25), g.QuantizeLinear(x, [0.25], output_dtype=TensorProto.INT8)]
    for dtype in U8, I8, U16, I16:
        outputs.append(g.QuantizeLinear(wild, 0.25, dtype(3)))
        for scale, zero, how in [
            (0.25, dtype(3), {}),
            (scales(4), codes(dtype, 4), {}),
            (scales(10), codes(dtype, 10), {"axis": -1}),
        ]:
            quantized = g.QuantizeLinear(x, scale, zero, **how)
            outputs += [quantized, g.DequantizeLinear(quantized, scale, zero, **how)]
    y, blocks = g.input(F32, [4, 10]), {"axis": 1, "block_size": 4}
    outputs.append(g.QuantizeLinear(y, scales(4, 3), codes(I8, 4, 3), **blocks))
    outputs.append(g.DequantizeLinear(any_code(g, U8, [4, 10]), scales(4, 3), **blocks))
    outputs.append(g.DequantizeLinear(g.input(I32, [5], [-(2**31), 2**31 - 1, 7]), 0.1))
    outputs.append(g.DequantizeLinear(any_code(g, I8, ["n"]), F16(0.1), I8(-100)))
    for kind, low in (TensorProto.INT4, -8), (TensorProto.UINT4, 0):
        zero = narrow(kind, codes(I8, 4, 3, low=low, high=low + 15))
        outputs.append(g.DequantizeLinear(g.QuantizeLinear(y, scales(4, 3) * 4, zero, **blocks), 0.5))
        outputs.append(g.DequantizeLinear(g.QuantizeLinear(x, 0.25, narrow(kind, np.array(1))), 0.5))
        stored = narrow(kind, codes(I8, 4, 9, low=low, high=low + 15))
        outputs.append(g.DequantizeLinear(stored, scales(4, 3), zero, **blocks))
    return outputs


@case(21, {"n": 7}, {"n": 1})
def quantize_dynamically(g):
    x = g.input(F32, ["n", 33])
    ranges = [x, g.Abs(x), g.Neg(g.Abs(x)), g.Mul(x, 0.0), g.Mul(x, 0.37)]
    return [output for each in ranges for output in g.DynamicQuantizeLinear(each, outputs=3)]


@case(21, {"n": 5}, {"n": 1}, run=run_reference)
def integer_products_are_exact(g):
    """The sums pass 2^24, and pairs of products 2^15. Without VNNI, ONNX Runtime's pairs saturate."""
    a, image = g.input(U8, ["n", 700], [254, 255]), any_code(g, U8, ["n", 4, 6, 5])
    signed, batch = any_code(g, I8, [2, "n", 9]), any_code(g, U8, [2, 9, 3])
    return [
        g.MatMulInteger(a, codes(I8, 700, 5, low=126)),
        g.MatMulInteger(a, codes(I8, 700, 5, high=-127), U8(1), I8(127)),
        g.MatMulInteger(a, codes(U8, 700, 5), U8(9), codes(U8, 5)),
        g.MatMulInteger(signed, batch, I8(-3), codes(U8, 2, 1, 3)),
        g.ConvInteger(image, codes(I8, 6, 2, 3, 3), U8(77), I8(5), group=2, pads=[1, 2, 0, 1], strides=[2, 1]),
        g.ConvInteger(image, codes(U8, 3, 4, 2, 2), dilations=[2, 1]),
    ]


@case(21, {"n": 3}, {"n": 1})
def quantized_products(g):
    a, image, bias = any_code(g, U8, ["n", 20]), any_code(g, U8, ["n", 4, 6, 5]), codes(I32, 6, low=-900, high=900)
    left, result, zero = (a, 0.031, U8(120)), (0.57, U8(101)), np.zeros(6, I8)
    small = {"low": -64, "high": 63}
    filters = (codes(I8, 6, 2, 3, 3, **small), scales(6), zero)
    return [
        g.QLinearMatMul(*left, codes(U8, 20, 6), 0.013, U8(131), *result),
        g.QLinearMatMul(*left, codes(I8, 20, 6, **small), scales(6), zero, *result),
        g.QLinearConv(image, 0.031, U8(120), *filters, *result, bias, group=2, auto_pad="SAME_UPPER"),
        g.QLinearConv(image, 0.031, U8(120), codes(U8, 4, 1, 3, 3), 0.011, U8(140), *result, group=4),
        g.QGemm(*left, codes(I8, 6, 20, **small), scales(6), zero, bias, *result, transB=1, alpha=0.7, **MICROSOFT),
        g.QGemm(*left, codes(U8, 20, 6), 0.013, U8(131), **MICROSOFT),
    ]


@case(21, {"n": 3})
def quantized_layers(g):
    outputs = []
    for dtype in U8, I8:
        x = (any_code(g, dtype, ["n", 3, 5, 4]), 0.0313, dtype(21))
        y = (any_code(g, dtype, [3, 1, 4]), 0.0171, dtype(100))
        other, result = (any_code(g, dtype, ["n", 2, 5, 4]), *y[1:]), (0.0473, dtype(60))
        unit = (1 / 256, dtype(np.iinfo(dtype).min))
        outputs += [
            g.QLinearAdd(*x, *y, *result, **MICROSOFT),
            g.QLinearMul(*x, *y, *result, **MICROSOFT),
            g.QLinearSigmoid(*x, *unit, **MICROSOFT),
            g.QLinearLeakyRelu(*x, *result, alpha=0.2, **MICROSOFT),
            g.QLinearWhere(g.input(BOOL, [5, 1], [False, True]), *x, *y, *result, **MICROSOFT),
            g.QLinearConcat(*result, *x, *other, axis=1, **MICROSOFT),
            g.QLinearSoftmax(*x, *unit, axis=1, opset=13, **MICROSOFT),
            g.QLinearSoftmax(*x, *unit, axis=2, opset=11, **MICROSOFT),
            g.QLinearGlobalAveragePool(*x, *result, channels_last=0, **MICROSOFT),
            g.QLinearAveragePool(*x, *result, kernel_shape=[3, 2], pads=[1, 0, 1, 1], **MICROSOFT),
        ]
    return outputs


@case(21, {"n": 3}, {"n": 1})
def weights_in_blocks(g):
    """K is no multiple of the block, and the count of blocks is odd."""
    x, ids, outputs = g.input(F32, [2, "n", 40]), g.input(I64, ["n", 2], [0, 2, 4, -1, -5, 5, -6]), []
    for bits in 2, 4, 8:
        blocks = {"bits": bits, "block_size": 16, **MICROSOFT}
        product, zero = {"K": 40, "N": 5, **blocks}, codes(U8, 5, (3 * bits + 7) // 8)
        packed, table = codes(U8, 5, 3, 2 * bits), codes(U8, 5, 6 * bits)
        outputs += [
            g.MatMulNBits(x, packed, scales(15), **product),
            g.MatMulNBits(x, packed, scales(5, 3), zero, None, weights(5), **product),
            g.GatherBlockQuantized(table, ids, scales(5, 3), **blocks),
            g.GatherBlockQuantized(table, ids, scales(5, 3), zero, **blocks),
        ]
    blocks = {"block_size": 16, **MICROSOFT}
    outputs.append(g.MatMulNBits(x, any_code(g, U8, [5, 3, 8]), scales(5, 3), weights(5, 3), K=40, N=5, **blocks))
    table, zero = (narrow(TensorProto.INT4, codes(I8, 5, count, low=-8, high=7)) for count in (40, 3))
    for axis in 0, 1:
        outputs.append(g.GatherBlockQuantized(table, ids, scales(5, 3), zero, gather_axis=axis, **blocks))
    return outputs
