"""Rebuilds an ATen graph, replacing each region that Graft can run with a call of its compiled program."""

import operator
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import fx

from graft.torch._partition import Partition, tensors_in
from graft.torch._region import Region
from graft.torch._report import GRAPHS, Fallback, GraphReport

_VIEW_REASON = "only PyTorch uses this view, and it copies nothing"


def compile_graph(module: fx.GraphModule, kind: str, target: str) -> Callable[[list[Any]], Any]:
    """Compiles the regions of a graph, records a report, and returns a function of a list of its arguments."""
    partition = Partition(module.graph)
    graph = fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}
    compiled: set[fx.Node] = set()

    def copy_of(node: fx.Node) -> fx.Node:
        if node not in copies:
            copies[node] = graph.node_copy(node, copy_of)
        return copies[node]

    regions = 0
    last_regions: dict[torch.device, Region] = {}
    for stage in partition.stages:
        if stage.device is None:
            for node in filter(partition.is_needed, stage.nodes):
                copy_of(node)
        elif stage.outputs:
            members = partition.members(stage)
            region = Region(
                members, stage.outputs, partition.sources, stage.device, target, last_regions.get(stage.device)
            )
            last_regions[stage.device] = region
            call = graph.call_function(_as_function(region), tuple(map(copy_of, region.inputs)))
            copies.update(
                {node: graph.call_function(operator.getitem, (call, i)) for i, node in enumerate(stage.outputs)}
            )
            compiled.update(members)
            regions += 1

    counted = [node for node in module.graph.nodes if _is_tensor_op(node) and (node in compiled or node in copies)]
    fallbacks = tuple(
        Fallback(str(node.target), partition.refusals.get(node, _VIEW_REASON), _source(node))
        for node in counted
        if node not in compiled
    )
    GRAPHS.append(GraphReport(kind, len(counted), regions, fallbacks))

    graph.set_codegen(fx.graph._BoxedCodeGen())  # It empties the list of arguments, so that they can be freed early.
    forward = fx.GraphModule(module, graph).forward

    def run(arguments: list[Any]) -> Any:
        return forward(arguments)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def _as_function(region: Region) -> Callable[..., Any]:
    """Wraps a region in a function, since FX requires a callee to have a name."""

    def graft_region(*inputs: Any) -> list[torch.Tensor]:
        return region(*inputs)

    return graft_region


def _is_tensor_op(node: fx.Node) -> bool:
    return node.op == "call_function" and node.target is not operator.getitem and bool(tensors_in(node))


def _source(node: fx.Node) -> str:
    """Returns `file:line` of the innermost frame of the node's stack trace that is outside PyTorch, or ""."""
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [f"{file}:{line}" for file, line in frames if not file.startswith(torch.__path__[0])]
    return own[-1] if own else ""
