"""Sampling, suppression and their neighbours."""

import itertools

import numpy as np
from hazards import F32, I32, I64, run_reference
from operator_cases.graph import case, weights


@case(20, {"n": 2, "h": 4}, {"n": 1, "h": 2})
def grid_samples(g):
    x, volume = g.input(F32, ["n", 2, "h", 5]), g.input(F32, ["n", 2, 3, "h", 2])
    places = [0.0, 1.0, -1.0, 0.31, -0.77, 0.5, 1.2, -1.45, 3.3]
    grid, theta = g.input(F32, ["n", 3, 6, 2], places), g.input(F32, ["n", 3, 4])
    ways = itertools.product(["linear", "nearest", "cubic"], ["zeros", "border", "reflection"])
    outputs = [g.GridSample(x, grid, mode=m, padding_mode=p, align_corners=i % 2) for i, (m, p) in enumerate(ways)]
    warp = g.AffineGrid(g.Mul(theta, 0.3), g.Shape(volume))
    plane = g.AffineGrid(g.input(F32, [1, 2, 3]), [1, 1, 2, 4], align_corners=1)
    return [*outputs, warp, g.GridSample(volume, warp), plane]


@case(16, {"n": 7}, {"n": 0})
def regions(g):
    x, image = g.input(F32, [2, 3, 6, 7]), g.input(I64, ["n"], [0, 1])
    corner = g.input(F32, ["n", 2], [-3.1, 0.0, 1.3, 4.7, 9.2])
    boxes = g.Concat(corner, g.Add(corner, g.input(F32, ["n", 2], [0.0, 0.4, 3.3, 8.1])), axis=1)
    size = {"output_height": 2, "output_width": 3}
    older = {"coordinate_transformation_mode": "output_half_pixel"}
    return [
        g.RoiAlign(x, boxes, image, **size),
        g.RoiAlign(x, boxes, image, sampling_ratio=2, spatial_scale=0.5, **size, **older),
        g.RoiAlign(x, boxes, image, mode="max", **size, **older),
    ]


@case(18, {"n": 2, "boxes": 40}, {"n": 1, "boxes": 1}, {"n": 1, "boxes": 0})
def suppression(g):
    """Scores tie, and some boxes are flipped or have no area."""
    boxes, scores = g.input(F32, ["n", "boxes", 4], [0.0, 1.0, 2.0, 3.5, 4.0]), g.input(F32, ["n", 3, "boxes"])
    return [
        g.NonMaxSuppression(boxes, scores, [2**62], [0.3]),
        g.NonMaxSuppression(boxes, scores, [4], [0.5], [2.0], center_point_box=1),
        g.NonMaxSuppression(boxes, scores, [4], [0.5], [100.0]),
        g.NonMaxSuppression(boxes, scores),
    ]


@case(18, {"n": 12}, {"n": 1})
def unique_elements(g):
    x, rows = g.input(F32, ["n", 2], [0.5, -1.0, 7.0, 3.0]), g.input(I64, [2, "n", 1], [0, 1])
    return [*g.Unique(x, outputs=4), *g.Unique(x, sorted=0, outputs=4), *g.Unique(rows, axis=1, sorted=0, outputs=4)]


@case(19, {"n": 2}, run=run_reference)
def deformable_convolutions(g):
    x, offsets = g.input(F32, ["n", 4, 5, 4]), g.Mul(g.input(F32, ["n", 24, 3, 2]), 0.6)
    window = {"strides": [2, 1], "pads": [1, 0, 1, 0], "dilations": [1, 2], "group": 2, "offset_group": 2}
    return [g.DeformConv(x, weights(6, 2, 3, 2), offsets, weights(6), g.input(F32, ["n", 12, 3, 2]), **window)]


@case(18, {"n": 2}, {"n": 1})
def patches_put_back(g):
    x, window = g.input(F32, ["n", 2, 4, 6]), {"kernel_shape": [2, 2], "strides": [2, 2]}
    pooled, at = g.MaxPool(x, outputs=2, **window)
    columns = g.input(F32, ["n", 12, 12])
    return [
        g.MaxUnpool(pooled, at, **window),
        g.MaxUnpool(pooled, at, g.Shape(x), **window),
        g.Col2Im(columns, [5, 6], [3, 2], strides=[2, 1], dilations=[1, 2], pads=[1, 0, 1, 0]),
        g.CenterCropPad(x, [7, 3], axes=[2, -1]),
        g.ReverseSequence(x, g.input(I64, ["n"], [1, 2]), batch_axis=0, time_axis=1),
        g.Det(g.Cast(g.input(I32, ["n", 6, 3, 3], np.arange(-2, 3).tolist()), to=1)),
    ]
