"""Writes models of one operator or a few, for shipped.py, as FOLDER/NAME/{model.onnx,inputs.npz}.

    python operator_models.py FOLDER [NAME...]
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from shipped_models import Inputs, export, write_models
from torch import Tensor, randn
from torch.nn import functional
from workloads import Subgraph

IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}
MATRIX_AXES = {0: "rows", 1: "columns"}


def one(fn: Callable[[Tensor], Tensor | tuple[Tensor, ...]], path: Path, x: Tensor, axes: Mapping[int, str]) -> Inputs:
    return export(Subgraph(fn), path, axes, x=x)


def max_pool(path: Path) -> Inputs:
    return one(lambda x: functional.max_pool2d(x, 3, 2, 1), path, randn(4, 64, 112, 112), IMAGE_AXES)


def average_pool(path: Path) -> Inputs:
    return one(lambda x: functional.avg_pool2d(x, 3, 1, 1, False, False), path, randn(4, 192, 35, 35), IMAGE_AXES)


def reflect_pad(path: Path) -> Inputs:
    return one(lambda x: functional.pad(x, (3, 3, 3, 3), "reflect"), path, randn(1, 64, 128, 128), IMAGE_AXES)


def top_k(path: Path) -> Inputs:
    return one(lambda x: tuple(x.topk(10)), path, randn(512, 1000), MATRIX_AXES)


def long_top_k(path: Path) -> Inputs:
    return one(lambda x: tuple(x.topk(1000)), path, torch.randperm(2_000_000).float().reshape(2, -1), {})


def fmod(path: Path) -> Inputs:
    return export(Subgraph(torch.fmod), path, {}, x=100 * randn(1024, 1024), y=torch.rand(1024, 1024) + 0.5)


def erf(path: Path) -> Inputs:
    return one(torch.erf, path, randn(1024, 1024), {})


def yolo_head(path: Path) -> Inputs:
    """YOLOv8's: each side of a box is the mean of a distribution over 16 bins."""
    sides = (80, 40, 20)
    grids = [torch.cartesian_prod(torch.arange(n), torch.arange(n)).flip(1) + 0.5 for n in sides]
    anchors, strides = torch.cat(grids).T, torch.cat([torch.full((n * n,), 640 / n) for n in sides])
    bins = torch.arange(16.0).view(1, 16, 1, 1)

    def decode(*levels: Tensor) -> Tensor:
        boxes, scores = torch.cat([x.flatten(2) for x in levels], 2).split([64, 80], 1)
        distances = functional.conv2d(boxes.view(1, 4, 16, -1).transpose(2, 1).softmax(1), bins).view(1, 4, -1)
        low, high = anchors - distances[:, :2], anchors + distances[:, 2:]
        return torch.cat([torch.cat([(low + high) / 2, high - low], 1) * strides, scores.sigmoid()], 1)

    return export(Subgraph(decode), path, {}, **{f"level{n}": randn(1, 144, n, n) for n in sides})


if __name__ == "__main__":
    write_models([max_pool, average_pool, reflect_pad, top_k, long_top_k, fmod, erf, yolo_head])
