"""What a lowering works with.

A lowering takes a `Site` and the op's arguments in the order of its schema, without those that only
describe the result (`dtype`, `device`, ...). A tensor is an `Expr`, a symbolic size a `Dim`, and
a symbolic scalar an `Expr` of rank 0. Its results are cast to the types that PyTorch expects, and
their shapes are checked.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from graft._core import Builder, Dim, Expr

aten, prims = torch.ops.aten, torch.ops.prims

Size = Dim | int
Operand = Expr | bool | int | float

ELEMENTS = {
    torch.bool: "bool",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.uint8: "u8",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}
_DTYPES = {element: dtype for dtype, element in ELEMENTS.items()}

LOWERINGS: dict[Any, Callable[..., Any]] = {}
# Ops that take only the shape of their first operand, and so need not wait for it. It is given as None.
IGNORE_FIRST = {aten.copy.default, aten.full_like.default}
_Lowering = TypeVar("_Lowering", bound=Callable[..., Any])


class Unsupported(Exception):
    """The node stays in PyTorch, for this reason."""


def lowers(*ops: Any) -> Callable[[_Lowering], _Lowering]:
    def register(lowering: _Lowering) -> _Lowering:
        LOWERINGS.update(dict.fromkeys(ops, lowering))
        return lowering

    return register


def is_float(element: str) -> bool:
    return _DTYPES[element].is_floating_point


def widened(element: str) -> str:
    """Halves are computed in f32 and rounded once, as PyTorch does."""
    return "f32" if element in ("f16", "bf16") else element


def as_dim(size: Size) -> Dim:
    return size if isinstance(size, Dim) else Dim(size)


def as_dims(sizes: Sequence[Size]) -> list[Dim]:
    return [as_dim(size) for size in sizes]


def fixed(size: Size) -> int:
    constant = as_dim(size).constant
    if constant is None:
        raise Unsupported("Graft needs a constant where it has a symbolic size")
    return constant


def per_axis(values: Sequence[Size], count: int) -> list[int]:
    """One value stands for all axes."""
    return [fixed(value) for value in values] * (count if len(values) == 1 else 1)


def with_an_axis(x: Expr) -> Expr:
    return x if x.rank else x.unsqueeze([0])


def product(dims: Sequence[Dim]) -> Dim:
    return functools.reduce(operator.mul, dims, Dim(1))


@dataclass(frozen=True)
class Site:
    """The node that is being lowered."""

    builder: Builder
    examples: list[Any]  # the arguments as fake tensors and Python's numbers
    results: list[tuple[str, list[Dim]]]  # but for the gradients that a backward op is told to leave out
    origin: str  # the op whose decomposition made the node

    @property
    def element(self) -> str:
        return self.results[0][0]

    @property
    def dims(self) -> list[Dim]:
        return self.results[0][1]

    @property
    def on_gpu(self) -> bool:
        return any(isinstance(each, torch.Tensor) and each.is_cuda for each in self.examples)

    def require_host(self) -> None:
        """For what Graft would do badly on a GPU."""
        if self.on_gpu:
            raise Unsupported("on a GPU it is left to PyTorch's own kernel")

    def operand(self, x: Operand, element: str | None = None) -> Expr:
        """A tensor or a number as a tensor of `element`, by default the type to compute the result in."""
        element = element or widened(self.element)
        if isinstance(x, Expr):
            return x.wrapping_cast(element)
        if isinstance(x, complex):
            raise Unsupported("Graft has no complex numbers")
        if is_float(element) or element == "bool":
            return self.builder.number(element, float(x))
        limits = torch.iinfo(_DTYPES[element])
        if not limits.min <= x <= limits.max:
            raise Unsupported(f"{x} does not fit {_DTYPES[element]}")
        return self.builder.scalar(element, Dim(int(x)))

    def promoted(self, x: Operand) -> Expr:
        """As `operand`, but first rounded to the result's type: beside f16, 0.1 is the f16 nearest to 0.1."""
        return self.operand(x, self.element).widen()

    def full(self, x: Operand, dims: list[Dim] | None = None) -> Expr:
        return self.operand(x, self.element).broadcast_to(self.dims if dims is None else dims)

    def index(self, size: Size) -> Expr:
        return self.builder.scalar("i64", as_dim(size))

    def positions(self, dims: list[Dim], axis: int) -> Expr:
        """The index along `axis`, shaped to broadcast to `dims`."""
        return self.builder.positions([dims[axis]]).unsqueeze(list(range(1, len(dims) - axis % len(dims))))

    def common_element(self) -> str:
        """The type that PyTorch promotes the first two arguments to."""
        return ELEMENTS[torch.result_type(*self.examples[:2])]
