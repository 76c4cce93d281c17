"""The interface and helpers for lowerings, the functions that write one ATen op with Graft's ops.

A lowering takes a `Site` and the op's arguments in the order of its schema, without those that only describe the result
(`dtype`, `device`, ...). A tensor is an `Expr`, a symbolic size a `Dim`, and a symbolic scalar an `Expr` of rank 0. Its
results are cast to the types that PyTorch expects, and their shapes are checked.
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
# Ops that use only the shape of their first operand, and so do not depend on it. Their lowerings get None for it.
IGNORE_FIRST = {aten.copy.default, aten.full_like.default}
_Lowering = TypeVar("_Lowering", bound=Callable[..., Any])


class Unsupported(Exception):
    """Raised to leave a node to PyTorch. The message is the reason that the report shows."""


def lowers(*ops: Any) -> Callable[[_Lowering], _Lowering]:
    """Returns a decorator that registers a function as the lowering of `ops`."""

    def register(lowering: _Lowering) -> _Lowering:
        LOWERINGS.update(dict.fromkeys(ops, lowering))
        return lowering

    return register


def is_float(element: str) -> bool:
    return _DTYPES[element].is_floating_point


def widened(element: str) -> str:
    """Returns the type to compute in. As in PyTorch, 16-bit floats are computed in f32 and rounded once."""
    return "f32" if element in ("f16", "bf16") else element


def as_dim(size: Size) -> Dim:
    return size if isinstance(size, Dim) else Dim(size)


def as_dims(sizes: Sequence[Size]) -> list[Dim]:
    return [as_dim(size) for size in sizes]


def fixed(size: Size) -> int:
    """Returns a constant size as an int. Raises `Unsupported` if it is symbolic."""
    constant = as_dim(size).constant
    if constant is None:
        raise Unsupported("Graft needs a constant where it has a symbolic size")
    return constant


def per_axis(values: Sequence[Size], count: int) -> list[int]:
    """Returns a constant for each of `count` axes. A single value applies to all of them."""
    return [fixed(value) for value in values] * (count if len(values) == 1 else 1)


def with_an_axis(x: Expr) -> Expr:
    """Turns a tensor of rank 0 into a vector of one element, and returns any other unchanged."""
    return x if x.rank else x.unsqueeze([0])


def product(dims: Sequence[Dim]) -> Dim:
    return functools.reduce(operator.mul, dims, Dim(1))


@dataclass(frozen=True)
class Site:
    """The node that is being lowered. `element` and `dims` describe its first result."""

    builder: Builder
    examples: list[Any]  # the arguments as fake tensors and Python's numbers
    results: list[tuple[str, list[Dim]]]  # element type and shape, except of gradients that a backward op skips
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
        """Leaves the node to PyTorch if it is on a GPU. This is for ops that Graft would run badly there."""
        if self.on_gpu:
            raise Unsupported("on a GPU it is left to PyTorch's own kernel")

    def operand(self, x: Operand, element: str | None = None) -> Expr:
        """Converts a tensor or a number to a tensor of `element`, by default the type to compute the result in."""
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
        """Like `operand`, but first rounds to the result's type: for an f16 result, 0.1 becomes the nearest f16."""
        return self.operand(x, self.element).widen()

    def full(self, x: Operand, dims: list[Dim] | None = None) -> Expr:
        """Converts `x` to the result's type, and broadcasts it to `dims`, by default the result's shape."""
        return self.operand(x, self.element).broadcast_to(self.dims if dims is None else dims)

    def index(self, size: Size) -> Expr:
        """Returns a size as an i64 tensor of rank 0."""
        return self.builder.scalar("i64", as_dim(size))

    def positions(self, dims: list[Dim], axis: int) -> Expr:
        """Returns the indices 0, 1, ... along `axis`, shaped to broadcast to `dims`."""
        return self.builder.positions([dims[axis]]).unsqueeze(list(range(1, len(dims) - axis % len(dims))))

    def common_element(self) -> str:
        """Returns the type that PyTorch promotes the first two arguments to."""
        return ELEMENTS[torch.result_type(*self.examples[:2])]
