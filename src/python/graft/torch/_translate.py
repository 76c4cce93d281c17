"""Translates FX nodes into the ops of a Graft function."""

import functools
import operator
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch import fx

from graft._core import Builder, BuildError, Dim, Expr
from graft.torch._layout import Layout, expression
from graft.torch._site import ELEMENTS, IGNORE_FIRST, Site, Unsupported
from graft.torch._table import LOWERINGS

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_DESCRIBE_THE_RESULT = {"dtype", "output_dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking"}
_SIZE_FUNCTIONS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Min": Dim.min,
    "Max": Dim.max,
}


def example(node: fx.Node) -> Any:
    """Returns the fake tensor or symbolic number that PyTorch's tracing recorded as the node's value."""
    return node.meta.get("val")


def scalar_dtype(scalar: Any) -> torch.dtype:
    if isinstance(scalar, bool | torch.SymBool):
        return torch.bool
    return torch.float64 if isinstance(scalar, float | torch.SymFloat) else torch.int64


@dataclass(frozen=True)
class Argument:
    """An argument of the function: a tensor with its axes permuted into memory order, or without a layout a scalar."""

    node: fx.Node
    layout: Layout | None


class Translator:
    """Builds one function from nodes. A node that is used, but was not translated, becomes an argument."""

    def __init__(self, known_symbols: Container[sympy.Symbol]) -> None:
        self.builder = Builder()
        self.arguments: list[Argument] = []
        self.symbols: dict[sympy.Symbol, Dim] = {}
        self._known_symbols = known_symbols
        self._dims: dict[sympy.Expr, Dim] = {}
        self._values: dict[fx.Node, Any] = {}

    def translate(self, node: fx.Node) -> None:
        """Emits the ops for `node`, or raises `Unsupported`."""
        self.builder.at(f"{node.target} '{node.name}'")
        try:
            if node.target is operator.getitem:
                self._values[node] = self._values[node.all_input_nodes[0]][node.args[1]]
            else:
                self._values[node] = self._lower(node)
        except BuildError as error:
            raise Unsupported(str(error)) from error

    def forget(self) -> None:
        """Forgets all values and arguments, so that the next node is translated as if it were alone."""
        self.arguments, self._values = [], {}

    def value(self, node: fx.Node) -> Expr:
        if node not in self._values:
            self._values[node] = self._new_argument(node)
        return self._values[node]

    def dim(self, size: Any) -> Dim:
        formula = expression(size)
        if formula not in self._dims:
            self._dims[formula] = self._new_dim(formula)
        return self._dims[formula]

    def _new_dim(self, formula: sympy.Expr) -> Dim:
        if formula.is_Integer:
            return Dim(int(formula))
        if formula in self._known_symbols:
            return self.symbols.setdefault(formula, self.builder.symbol(formula.name))
        if formula.is_Symbol:
            raise Unsupported("a size depends on the data, or may be negative")
        if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
            return functools.reduce(operator.mul, [self.dim(formula.base)] * int(formula.exp))
        if type(formula).__name__ not in _SIZE_FUNCTIONS:
            raise Unsupported(f"Graft cannot write the size {formula}")
        return functools.reduce(_SIZE_FUNCTIONS[type(formula).__name__], map(self.dim, formula.args))

    def _type_of(self, tensor: Any) -> tuple[str, list[Dim]]:
        if tensor is None:
            raise Unsupported("PyTorch's tracing gave no type for an operand or a result")
        if not isinstance(tensor, torch.Tensor) or tensor.layout != torch.strided:
            raise Unsupported("Graft has only dense tensors")
        if tensor.dtype not in ELEMENTS:
            raise Unsupported(f"Graft does not take {tensor.dtype}")
        return ELEMENTS[tensor.dtype], [self.dim(size) for size in tensor.shape]

    def _new_argument(self, node: fx.Node) -> Expr:
        fake = example(node)
        if isinstance(fake, (*SYMBOLIC, int, float)):
            self.arguments.append(Argument(node, None))
            return self.builder.argument(ELEMENTS[scalar_dtype(fake)], [])
        element, dims = self._type_of(fake)
        layout = Layout.of(fake)
        self.arguments.append(Argument(node, layout))
        return self.builder.argument(element, [dims[axis] for axis in layout.order]).transpose(layout.inverse)

    def _argument(self, given: Any, declared: str) -> Any:
        """Converts a node's argument for its lowering. `declared` is the argument's type in the op's schema."""
        if isinstance(given, list | tuple):
            return [self._argument(each, declared) for each in given]
        if not isinstance(given, fx.Node):
            return given
        fake = example(given)
        if isinstance(fake, int | float):
            return fake
        if not isinstance(fake, SYMBOLIC):
            return self.value(given)
        if "int" in declared:
            return self.dim(fake)
        if "Tensor" not in declared and "number" not in declared:
            raise Unsupported("Graft needs a constant where it has a symbolic number")
        if isinstance(fake, torch.SymInt):
            try:
                return self.builder.scalar("i64", self.dim(fake))
            except Unsupported:
                pass  # Python computes it, and it becomes an argument.
        return self.value(given)

    def _lower(self, node: fx.Node) -> Expr | dict[int, Expr]:
        op: Any = node.target
        if op not in LOWERINGS:
            is_random = torch.Tag.nondeterministic_seeded in getattr(op, "tags", ())
            raise Unsupported("Graft draws no random numbers" if is_random else "Graft has no such op")
        given, declared = [], []
        for i, formal in enumerate(op._schema.arguments):
            if formal.name not in _DESCRIBE_THE_RESULT:
                given.append(node.args[i] if i < len(node.args) else node.kwargs.get(formal.name, formal.default_value))
                declared.append(repr(formal.real_type))
        fake = example(node)
        is_list = isinstance(fake, list | tuple)
        given_back = {i: each for i, each in enumerate(fake) if each is not None} if is_list else {0: fake}
        types = [self._type_of(each) for each in given_back.values()]
        origin = str(node.meta.get("original_aten", op))
        site = Site(self.builder, list(fx.node.map_arg(given, _plain_example)), types, origin)
        if op in IGNORE_FIRST:
            given[0] = None
        made = LOWERINGS[op](site, *map(self._argument, given, declared))
        results = {
            i: (made[i] if is_list else made).wrapping_cast(element).conform(dims, "PyTorch expects another shape")
            for i, (element, dims) in zip(given_back, types, strict=True)
        }
        return results if is_list else results[0]


def _plain_example(node: fx.Node) -> Any:
    """Like `example`, but replaces a symbolic number with a plain one, so that inspecting it adds no guard."""
    fake = example(node)
    return {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}.get(type(fake), fake)
