"""From Dynamo's graph to ATen graphs, by AOTAutograd."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition

from graft.torch._graph import compile_graph
from graft.torch._table import LOWERINGS

aten = torch.ops.aten

# Ops of the core set, or beside it, that PyTorch can write with those that Graft has.
_FURTHER_DECOMPOSITIONS = [
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._native_batch_norm_legit_no_training,
    aten._batch_norm_no_update,
    aten._batch_norm_with_update_functional,
    aten.batch_norm_backward,
    aten.native_batch_norm,
    aten.upsample_bilinear2d,
    aten.upsample_nearest1d,
    aten.upsample_nearest2d,
]


def _dropout(x: torch.Tensor, p: float, train: bool | None) -> Any:
    """The mask needs no data, so PyTorch can draw it beforehand and the kernels around stay whole."""
    if train is False or not 0 < p < 1:
        return NotImplemented
    keep = aten.bernoulli.p(torch.empty(x.shape, dtype=torch.bool, device=x.device), 1 - p)
    return x * keep * (1 / (1 - p)), keep


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    table = {**core_aten_decompositions(), **get_decompositions(_FURTHER_DECOMPOSITIONS)}
    table[aten.native_dropout.default] = _dropout
    table.pop(aten.bernoulli.p, None)  # As it is, it draws the numbers that eager mode does.
    return {op: decompose for op, decompose in table.items() if op not in LOWERINGS}


def _split_joint_graph(joint: fx.GraphModule, *args: Any, **kwargs: Any) -> tuple[fx.GraphModule, fx.GraphModule]:
    """Autograd wraps what it saves in aliases, which would make one tensor look like several."""
    for alias in joint.graph.find_nodes(op="call_function", target=aten.alias.default):
        alias.replace_all_uses_with(alias.args[0], lambda user: user.op != "output")
    with torch._functorch.config.patch(cse=False):  # Graft does its own, and PyTorch's imports all of Inductor.
        return min_cut_rematerialization_partition(joint, *args, **kwargs)


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """The one option is "target", for tensors on the host: "host", or to check it "interp" or "cuda-sim".

    `mode` has no effect.
    """
    settings = dict(options or {})
    target = settings.pop("target", "host")
    if settings:
        raise ValueError(f"Graft has no option {', '.join(map(repr, settings))}; its one option is 'target'")

    def compiler(kind: str) -> Callable[..., Any]:
        return lambda graph, _inputs: compile_graph(graph, kind, target)

    return aot_autograd(
        fw_compiler=compiler("forward"),
        bw_compiler=compiler("backward"),
        inference_compiler=compiler("inference"),
        decompositions=decompositions(),
        partition_fn=_split_joint_graph,
    )(module, example_inputs)
