"""A part of a graph that runs as one Graft program."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch import fx

from graft import _core
from graft.torch._layout import Layout, expression
from graft.torch._translate import Translator, example, scalar_dtype

# Where a symbol's value is found: a node that is that number, or an axis of a node's tensor.
Source = tuple[fx.Node, int | None]
_Allocation = tuple[list[int], list[int], torch.dtype]  # shape, strides, type
_MAX_CACHED_SIZES = 1024  # bounds a region's cache of output shapes


class Region:
    """A compiled region, called with the values of `inputs`. Its outputs have the strides that PyTorch expects."""

    def __init__(
        self,
        nodes: Sequence[fx.Node],
        outputs: Sequence[fx.Node],
        sources: Mapping[sympy.Symbol, Source],
        device: torch.device,
        target: str,
        neighbour: "Region | None",
    ) -> None:
        """Compiles `nodes`, sharing the arena, stream and cuBLAS handle of `neighbour`, a region on the same device."""
        translator = Translator(sources)
        for node in nodes:
            translator.translate(node)
        layouts = [Layout.of(example(node)) for node in outputs]
        results = [
            translator.value(node).transpose(layout.order) for node, layout in zip(outputs, layouts, strict=True)
        ]

        self.inputs = [argument.node for argument in translator.arguments]
        self._scalars = [(i, scalar_dtype(example(x.node))) for i, x in enumerate(translator.arguments) if not x.layout]
        self._permuted_inputs = _permuted([argument.layout for argument in translator.arguments])
        self._permuted_outputs = _permuted(layouts)
        self._tensor_count = len(self.inputs)
        self._bind_symbols(translator, sources)

        self._outputs = [
            ([expression(size) for size in example(node).shape], layout, example(node).dtype)
            for node, layout in zip(outputs, layouts, strict=True)
        ]
        self._allocations: dict[tuple[int, ...], list[_Allocation]] = {}
        self._device = device
        target = "cuda" if device.type == "cuda" else target
        options = _core.CompileOptions(target, torch.get_num_threads(), "", gpu=device.index or 0)
        shared = neighbour._model if neighbour and target != "interp" else None
        self._model: _core.Model = _core.compile_program(translator.builder.finish(results), options, shared)

    def _bind_symbols(self, translator: Translator, sources: Mapping[sympy.Symbol, Source]) -> None:
        """Records where each size symbol's value is found in a call.

        Graft reads symbols from the shapes of its arguments. A symbol that no shape contains is passed as an extra,
        empty tensor of shape [symbol, 0].
        """
        shown = {
            expression(size): (i, axis)
            for i, argument in enumerate(translator.arguments)
            for axis, size in enumerate(example(argument.node).shape if argument.layout else ())
        }
        self._symbols = list(translator.symbols)
        self._places: list[tuple[int, int | None]] = []
        for symbol, dim in translator.symbols.items():
            if symbol in shown:
                self._places.append(shown[symbol])
                continue
            node, axis = sources[symbol]
            self._places.append((len(self.inputs), axis))
            self.inputs.append(node)
            translator.builder.argument("u8", [dim, _core.Dim(0)])

    def _plan(self, sizes: tuple[int, ...]) -> list[_Allocation]:
        """Computes and caches the outputs' shapes and strides for these values of the symbols."""
        values = {symbol: sympy.Integer(size) for symbol, size in zip(self._symbols, sizes, strict=True)}
        allocations = []
        for formulas, layout, dtype in self._outputs:
            shape = [int(formula.xreplace(values)) for formula in formulas]
            allocations.append((shape, layout.strides(shape), dtype))
        if len(self._allocations) >= _MAX_CACHED_SIZES:
            self._allocations.clear()
        self._allocations[sizes] = allocations
        return allocations

    def __call__(self, *given: Any) -> list[torch.Tensor]:
        device = self._device
        sizes = tuple(given[i] if axis is None else given[i].shape[axis] for i, axis in self._places)
        inputs = list(given[: self._tensor_count])
        for i, dtype in self._scalars:
            inputs[i] = torch.full((), inputs[i], dtype=dtype, device=device)
        for i, order in self._permuted_inputs:
            inputs[i] = inputs[i].permute(order)
        for size, (i, _) in zip(sizes, self._places, strict=True):
            if i >= self._tensor_count:
                inputs.append(torch.empty((size, 0), dtype=torch.uint8, device=device))

        outputs = [
            torch.empty_strided(shape, strides, dtype=dtype, device=device)
            for shape, strides, dtype in self._allocations.get(sizes) or self._plan(sizes)
        ]
        buffers = outputs.copy()
        for i, order in self._permuted_outputs:
            buffers[i] = buffers[i].permute(order)
        _core.run_into(self._model, inputs, buffers)
        return outputs


def _permuted(layouts: Sequence[Layout | None]) -> list[tuple[int, tuple[int, ...]]]:
    """Returns the index and the axis order of each layout that is not row-major."""
    return [(i, layout.order) for i, layout in enumerate(layouts) if layout and not layout.is_row_major]
