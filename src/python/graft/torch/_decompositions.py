"""Which of PyTorch's decompositions are used, and those that stand in for the ones that differ from its kernels."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch._decomp import core_aten_decompositions, get_decompositions

from graft.torch._layout import Layout
from graft.torch._table import LOWERINGS

aten = torch.ops.aten

# Ops of the core set, or beside it, that PyTorch can write with those that Graft has.
_FURTHER = [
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
_KEPT_WHOLE = {
    aten.bernoulli,  # other random numbers
    aten.linspace,  # other roundings, which show once the values become integers
    aten.logspace,
    aten.multi_margin_loss,  # a NaN spreads further
    aten.multilabel_margin_loss_forward,
    aten.isin,  # a scalar is not rounded to a half's type
}


def _draw_like(x: torch.Tensor, p: float, dtype: torch.dtype) -> torch.Tensor:
    """Draws in the order of the memory of `x`, as `bernoulli_` does. It does not wait for the values of `x`."""
    layout = Layout.of(x)
    blank = torch.empty([x.shape[axis] for axis in layout.order], dtype=dtype, device=x.device)
    return aten.bernoulli.p(blank, p).permute(layout.inverse)


def _bernoulli(x: torch.Tensor, p: float, *, generator: torch.Generator | None = None) -> Any:
    """Tracing turns `bernoulli_` into this op, which by itself draws in row-major order."""
    return NotImplemented if generator or Layout.of(x).is_row_major else _draw_like(x, p, x.dtype)


def keep_bernoulli_row_major(module: fx.GraphModule) -> None:
    """Out of place it draws in row-major order, and after tracing it cannot be told from `bernoulli_`."""
    for part in module.modules():
        if not isinstance(part, fx.GraphModule):
            continue
        for node in list(part.graph.nodes):
            if node.target in (torch.bernoulli, "bernoulli") and node.args and (node.args[1:] or "p" in node.kwargs):
                with part.graph.inserting_before(node):
                    node.update_arg(0, part.graph.call_method("contiguous", node.args[:1]))
        part.recompile()


def _dropout(x: torch.Tensor, p: float, train: bool | None) -> Any:
    """The mask needs no data, so PyTorch can draw it beforehand and the kernels around stay whole."""
    if train is False or not 0 < p < 1:
        return NotImplemented
    keep = _draw_like(x, 1 - p, torch.bool)
    return x * keep * (1 / (1 - p)), keep


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    given = {**core_aten_decompositions(), **get_decompositions(_FURTHER)}
    table = {op: how for op, how in given.items() if op not in LOWERINGS and op.overloadpacket not in _KEPT_WHOLE}
    return {**table, aten.native_dropout.default: _dropout, aten.bernoulli.p: _bernoulli}
