"""Graft's tensors are row-major. One of PyTorch's is so too, once its axes are in the order of its strides."""

from dataclasses import dataclass
from typing import Any

import sympy
import torch


def expression(size: Any) -> sympy.Expr:
    return size.node.expr if isinstance(size, torch.SymInt) else sympy.sympify(size)


def _typical(size: Any) -> int:
    """The value at the inputs that were traced. Unlike `int(size)`, this adds no guard."""
    if isinstance(size, int):
        return size
    if size.node.hint is not None:
        return size.node.hint
    return int(size.node.expr.xreplace(dict.fromkeys(size.node.expr.free_symbols, sympy.Integer(8192))))


@dataclass(frozen=True)
class Layout:
    order: tuple[int, ...]  # from the outermost axis

    @staticmethod
    def of(fake: torch.Tensor) -> "Layout":
        """The stride of an axis of one element, or of a broadcast one, says nothing: those keep their places."""
        sizes, strides = list(map(_typical, fake.shape)), list(map(_typical, fake.stride()))
        movable = [axis for axis in range(fake.ndim) if sizes[axis] > 1 and strides[axis] > 0]
        by_stride = iter(sorted(movable, key=lambda axis: -strides[axis]))
        return Layout(tuple(next(by_stride) if axis in movable else axis for axis in range(fake.ndim)))

    @property
    def inverse(self) -> list[int]:
        return sorted(range(len(self.order)), key=self.order.__getitem__)

    @property
    def is_row_major(self) -> bool:
        return self.order == tuple(range(len(self.order)))

    def strides(self, shape: list[int]) -> list[int]:
        strides, step = [0] * len(shape), 1
        for axis in reversed(self.order):
            strides[axis] = step
            step *= max(shape[axis], 1)
        return strides


def is_dense(fake: torch.Tensor) -> bool:
    """Whether it starts its storage, and has no gaps and no element twice."""
    sizes = list(map(_typical, fake.shape))
    pairs = zip(sizes, fake.stride(), Layout.of(fake).strides(sizes), strict=True)
    return _typical(fake.storage_offset()) == 0 and all(size <= 1 or _typical(a) == b for size, a, b in pairs)
