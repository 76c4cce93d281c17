"""What ONNX Runtime's optimiser and model builder write."""

import numpy as np
from hazards import F32, I32, I64, U8
from operator_cases.graph import MICROSOFT, case, codes, scales, weights

HEADS = {"num_heads": 2, **MICROSOFT}


def rotations(pairs):
    angles = np.outer(np.arange(16), 0.7 ** np.arange(pairs))
    return np.cos(angles).astype(F32), np.sin(angles).astype(F32)


@case(18, {"n": 2, "s": 3}, {"n": 1, "s": 1})
def fused_layers(g):
    x, skip, image = g.input(F32, ["n", "s", 8]), g.input(F32, ["s", 8]), g.input(F32, ["n", 2, 4, 4])
    scale, shift, bias = weights(3, 8)
    ids, segments = g.input(I32, ["n", "s"], [0, 3, 4]), g.input(I32, ["n", "s"], [0, 1])
    tables, filters = (weights(5, 8), weights(4, 8), weights(2, 8)), (weights(2, 2, 3, 3), weights(2))
    same, signed = {"pads": [1] * 4, **MICROSOFT}, codes(np.int8, 8, 5, low=-64, high=63)
    return [
        *g.SkipLayerNormalization(x, skip, scale, shift, bias, epsilon=0.01, outputs=4, **MICROSOFT)[::3],
        *g.SkipSimplifiedLayerNormalization(x, g.Abs(x), scale, bias, outputs=4, **MICROSOFT)[::3],
        g.SimplifiedLayerNormalization(x, scale),
        *g.EmbedLayerNormalization(ids, segments, *tables, scale, shift, segments, outputs=3, **MICROSOFT),
        *(getattr(g, kind)(x, **MICROSOFT) for kind in ("Gelu", "FastGelu", "QuickGelu")),
        *(getattr(g, kind)(x, bias, **MICROSOFT) for kind in ("BiasGelu", "FastGelu")),
        g.FusedMatMul(x, x, transB=1, alpha=0.3, **MICROSOFT),
        g.FusedMatMul(x, x, transA=1, transBatchA=1, transBatchB=1, **MICROSOFT),
        g.FusedGemm(
            skip, weights(5, 8), weights(5), transB=1, activation="LeakyRelu", activation_alpha=0.2, **MICROSOFT
        ),
        g.FusedConv(image, *filters, image, activation="Relu", **same),
        g.FusedConv(image, *filters, activation="Clip", activation_params=[-1.0, 0.5], **same),
        g.FusedConv(image, *filters, activation="HardSigmoid", activation_params=[0.3, 0.4], **same),
        g.DynamicQuantizeMatMul(x, signed, scales(5), None, weights(5), **MICROSOFT),
        g.MatMulIntegerToFloat(g.input(U8, ["s", 8], [0, 7, 200]), signed, 0.02, scales(5), U8(9), **MICROSOFT),
    ]


@case(18, {"n": 3, "s": 4, "past": 2, "all": 6}, {"n": 1, "s": 1, "past": 5, "all": 6})
def fused_attention(g):
    x, memory, past = g.input(F32, ["n", "s", 8]), g.input(F32, ["n", 5, 8]), g.input(F32, [2, "n", 2, "past", 4])
    ends, mask = g.input(I32, ["n"], [1]), g.Pad(g.input(I32, ["n", 4], [0, 1]), [0, 1, 0, 0], I32(1))
    packed, bias = (weights(8, 24) / 2, weights(24)), g.input(F32, [1, 2, "s", "all"])
    caches = g.Gather(past, 0), g.Gather(past, 1)
    return [
        g.Attention(x, *packed, ends, **HEADS),
        g.Attention(memory, weights(8, 20) / 2, weights(20), mask, qkv_hidden_sizes=[4, 4, 12], scale=0.3, **HEADS),
        g.Attention(memory, *packed, g.Concat(g.Add(ends, I32(3)), ends, axis=0), **HEADS),
        *g.Attention(x, *packed, None, past, unidirectional=1, outputs=2, **HEADS),
        g.MultiHeadAttention(x, memory, g.Abs(memory), packed[1], mask, **HEADS),
        *g.MultiHeadAttention(x, g.Neg(x), x, None, None, bias, *caches, unidirectional=1, outputs=3, **HEADS),
        g.MultiHeadAttention(x, *caches, packed[1], **HEADS),
        g.RotaryEmbedding(x, [3], *rotations(2), **MICROSOFT),
        g.RotaryEmbedding(
            x, g.input(I64, ["n", "s"], [0, 5, 9]), *rotations(1), interleaved=1, rotary_embedding_dim=2, **HEADS
        ),
    ]


def grouped_queries(g, lengths, total):
    query, key, value = (g.input(F32, ["n", "s", size]) for size in (64, 32, 32))
    caches = g.input(F32, ["n", 2, "past", 16]), g.input(F32, ["n", 2, "past", 16])
    rest, heads = (*caches, lengths, total), {"num_heads": 4, "kv_num_heads": 2, "outputs": 3, **MICROSOFT}
    packed = g.Concat(query, key, value, axis=2), None, None
    return [
        *g.GroupQueryAttention(query, key, value, *rest, *rotations(8), do_rotary=1, **heads),
        g.GroupQueryAttention(*packed, *rest, local_window_size=2, softcap=3.0, scale=0.1, **heads)[0],
        g.GroupQueryAttention(query, key, value, *rest, *[None] * 4, weights(4), **heads)[0],
    ]


@case(18, {"n": 1, "s": 5, "past": 0}, {"n": 1, "s": 3, "past": 2}, {"n": 2, "s": 1, "past": 4})
def grouped_queries_fill_their_cache(g):
    return grouped_queries(g, g.input(I32, ["n"], [4]), g.input(I32, [], [5]))


@case(18, {"n": 4, "s": 1, "past": 4})
def grouped_queries_of_different_lengths(g):
    return grouped_queries(g, g.input(I32, ["n"], [1, 2, 4]), g.input(I32, [], [5]))
