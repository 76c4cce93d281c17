"""Selects PyTorch's decompositions, and replaces those whose results differ from its eager kernels."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch._decomp import core_aten_decompositions, get_decompositions

from graft.torch._layout import Layout
from graft.torch._table import LOWERINGS

aten = torch.ops.aten

# Ops that `core_aten_decompositions` leaves whole, but that PyTorch can decompose into ops that Graft has.
_EXTRA_DECOMPOSED = [
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._native_batch_norm_legit_no_training,
    aten._batch_norm_no_update,
    aten._batch_norm_with_update_functional,
    aten.batch_norm_backward,
    aten.dist,
    aten.linalg_vector_norm,
    aten.native_batch_norm,
    aten.upsample_bilinear2d,
    aten.upsample_nearest1d,
    aten.upsample_nearest2d,
]

# PyTorch runs these itself, since their decompositions give other results than their kernels.
_NOT_DECOMPOSED = {
    aten.bernoulli,  # draws other random numbers
    aten.linspace,  # rounds differently, which shows once the values become integers
    aten.logspace,
    aten.multi_margin_loss,  # a NaN spreads further
    aten.multilabel_margin_loss_forward,
    aten.isin,  # a scalar is not rounded to a 16-bit float
}


def _draw_like(x: torch.Tensor, p: float, dtype: torch.dtype) -> torch.Tensor:
    """Draws a Bernoulli mask in the memory order of `x`, as `bernoulli_` does, without depending on its values."""
    layout = Layout.of(x)
    blank = torch.empty([x.shape[axis] for axis in layout.order], dtype=dtype, device=x.device)
    return aten.bernoulli.p(blank, p).permute(layout.inverse)


def _bernoulli(x: torch.Tensor, p: float, *, generator: torch.Generator | None = None) -> Any:
    """Decomposes `bernoulli.p`. Tracing turns `bernoulli_` into that op, which would draw in row-major order."""
    return NotImplemented if generator or Layout.of(x).is_row_major else _draw_like(x, p, x.dtype)


def keep_bernoulli_row_major(module: fx.GraphModule) -> None:
    """Makes the input of each out-of-place `bernoulli(x, p)` contiguous.

    That form draws in row-major order, and after tracing `_bernoulli` cannot tell it from `bernoulli_`.
    """
    for part in module.modules():
        if not isinstance(part, fx.GraphModule):
            continue
        for node in list(part.graph.nodes):
            if node.target in (torch.bernoulli, "bernoulli") and node.args and (node.args[1:] or "p" in node.kwargs):
                with part.graph.inserting_before(node):
                    node.update_arg(0, part.graph.call_method("contiguous", node.args[:1]))
        part.recompile()


def _dropout(x: torch.Tensor, p: float, train: bool | None) -> Any:
    """Decomposes dropout. The mask needs no data, so PyTorch can draw it first and dropout splits no kernel."""
    if train is False or not 0 < p < 1:
        return NotImplemented
    keep = _draw_like(x, 1 - p, torch.bool)
    return x * keep * (1 / (1 - p)), keep


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    """Returns the table of decompositions for AOTAutograd. Ops that Graft lowers itself are not decomposed."""
    given = {**core_aten_decompositions(), **get_decompositions(_EXTRA_DECOMPOSED)}
    table = {op: how for op, how in given.items() if op not in LOWERINGS and op.overloadpacket not in _NOT_DECOMPOSED}
    return {**table, aten.native_dropout.default: _dropout, aten.bernoulli.p: _bernoulli}
