"""Describes the memory order of PyTorch's tensors.

Graft's tensors are row-major. A dense PyTorch tensor is row-major too, once its axes are sorted by stride.
"""

from dataclasses import dataclass
from typing import Any

import sympy
import torch


def expression(size: Any) -> sympy.Expr:
    """Returns a size, whether symbolic or constant, as a SymPy expression."""
    return size.node.expr if isinstance(size, torch.SymInt) else sympy.sympify(size)


def _hint(size: Any) -> int:
    """Returns the value that `size` had for the traced inputs. Unlike `int(size)`, this adds no guard.

    If tracing found no value, each symbol is taken to be 8192.
    """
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
        """Sorts the axes by stride. Axes of size 1 and broadcast axes have no meaningful stride, and stay put."""
        sizes, strides = list(map(_hint, fake.shape)), list(map(_hint, fake.stride()))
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
    """Whether the tensor starts at offset 0 of its storage, and has no gaps and no overlapping elements."""
    sizes = list(map(_hint, fake.shape))
    pairs = zip(sizes, fake.stride(), Layout.of(fake).strides(sizes), strict=True)
    return _hint(fake.storage_offset()) == 0 and all(size <= 1 or _hint(a) == b for size, a, b in pairs)
