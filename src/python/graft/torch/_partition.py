"""Decides which nodes of an ATen graph Graft runs, and in which regions.

Each node gets the earliest stage that its operands allow, and the nodes of one stage and device form a region. A view
belongs to no stage: each region that needs it recomputes it. PyTorch makes the views that are needed outside regions,
which costs nothing and keeps the aliasing that the graph promises.
"""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch import fx
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils import _pytree as pytree

from graft.torch._layout import expression, is_dense
from graft.torch._region import Source
from graft.torch._site import Unsupported, aten
from graft.torch._translate import Translator, example

_READ_STORAGE = {aten.as_strided.default, aten.as_strided_scatter.default, aten.as_strided_copy.default}


def tensors_in(node: fx.Node) -> list[torch.Tensor]:
    return [each for each in pytree.tree_leaves(example(node)) if isinstance(each, torch.Tensor)]


def _storage(node: fx.Node) -> StorageWeakRef | None:
    fake = example(node)
    is_strided = isinstance(fake, torch.Tensor) and fake.layout == torch.strided
    return StorageWeakRef(fake.untyped_storage()) if is_strided else None


def _mutates(node: fx.Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    return schema is not None and schema.is_mutable


def _symbol_sources(graph: fx.Graph) -> dict[sympy.Symbol, Source]:
    """Maps each size symbol that the graph's inputs define, and that is never negative, to where its value is."""
    sources: dict[sympy.Symbol, Source] = {}
    for node in graph.find_nodes(op="placeholder"):
        fake = example(node)
        if isinstance(fake, torch.Tensor):
            for axis, size in enumerate(fake.shape):
                sources.setdefault(expression(size), (node, axis))
        elif isinstance(fake, torch.SymInt) and fake.node.shape_env.bound_sympy(fake.node.expr).lower >= 0:
            sources[fake.node.expr] = node, None
    return {symbol: source for symbol, source in sources.items() if symbol.is_Symbol}


@dataclass
class Stage:
    """Nodes that run together, in the graph's order. If `device` is None, PyTorch runs them."""

    device: torch.device | None
    nodes: list[fx.Node] = field(default_factory=list)
    outputs: list[fx.Node] = field(default_factory=list)


class Partition:
    """The stages of a graph, in the order in which they run. `refusals` says why each other op stays in PyTorch."""

    def __init__(self, graph: fx.Graph) -> None:
        self.sources = _symbol_sources(graph)
        self.refusals: dict[fx.Node, str] = {}
        self.views: set[fx.Node] = set()
        self._nodes = list(graph.nodes)
        self._needs: dict[fx.Node, list[fx.Node]] = {}  # the operands of each node that Graft supports
        self._devices: dict[fx.Node, torch.device] = {}  # the device of each of those that is not a view
        self._stage_of: dict[fx.Node, Stage] = {}
        self._needed: set[fx.Node] = set()
        self._classify()
        self.stages = self._schedule()
        self._choose_outputs()

    def is_needed(self, node: fx.Node) -> bool:
        """Whether the node is live. Most arithmetic on sizes is dead, since Graft computes sizes itself."""
        return node in self._needed

    def members(self, stage: Stage) -> list[fx.Node]:
        """Returns the nodes that a region's outputs depend on, including views, in the graph's order."""
        found, pending = set(), list(stage.outputs)
        while pending:
            node = pending.pop()
            if node not in found and (node in self.views or self._stage_of[node] is stage):
                found.add(node)
                pending += self._needs[node]
        return [node for node in self._nodes if node in found]

    def _classify(self) -> None:
        """Translates each node on its own, to find out whether Graft supports it."""
        trial = Translator(self.sources)
        strides_matter = any(node.target in _READ_STORAGE for node in self._nodes)
        given = {_storage(node) for node in self._nodes if strides_matter and node.op == "placeholder"}
        for node in self._nodes:
            if node.op != "call_function":
                continue
            if node.target is operator.getitem:
                self._classify_getitem(node, node.all_input_nodes[0])
                continue
            is_view = getattr(node.target, "is_view", False) or node.target is aten._unsafe_view.default
            trial.forget()
            try:
                trial.translate(node)
                device = _device_of(node)
                if strides_matter and not is_view and not all(map(is_dense, tensors_in(node))):
                    raise Unsupported("`as_strided` may read the gaps between its elements")
                if node.target in _READ_STORAGE and _storage(node.all_input_nodes[0]) in given:
                    raise Unsupported("an input may lie anywhere in its storage")
            except Unsupported as reason:
                self.refusals[node] = str(reason)
                continue
            self._needs[node] = [argument.node for argument in trial.arguments]
            if is_view:
                self.views.add(node)
            else:
                self._devices[node] = device

    def _classify_getitem(self, item: fx.Node, whole: fx.Node) -> None:
        """Classifies a `getitem` node in the same way as the node whose result it picks."""
        if whole in self._needs:
            self._needs[item] = [whole]
        if whole in self.views:
            self.views.add(item)
        if whole in self._devices:
            self._devices[item] = self._devices[whole]

    def _base(self, node: fx.Node) -> fx.Node:
        while node in self.views:
            node = self._needs[node][0]
        return node

    def _schedule(self) -> list[Stage]:
        """Numbers the stages. A node comes one stage after any operand that runs on another device or in PyTorch."""
        numbers: dict[fx.Node, int] = {}
        stages: dict[tuple[int, torch.device | None], Stage] = {}
        earliest = latest = 0
        last_effect: list[fx.Node] = []
        for node in self._nodes:
            if node in self.views:
                continue
            device = self._devices.get(node)
            before = list(self._needs[node] if device else self._through_views(node.all_input_nodes))
            if node.op == "call_function" and node.is_impure():  # Random numbers too are drawn in order.
                before, last_effect = before + last_effect, [node]
            bases = map(self._base, before)
            number = max((numbers[each] + (self._devices.get(each) != device) for each in bases), default=0)
            number = max(number, earliest + (device is not None))
            if _mutates(node) or node.op == "output":  # A barrier: no node moves across it.
                number = earliest = latest + 1
            numbers[node], latest = number, max(latest, number)
            self._stage_of[node] = stages.setdefault((number, device), Stage(device))
            self._stage_of[node].nodes.append(node)
        return [stages[key] for key in sorted(stages, key=lambda key: key[0])]

    def _through_views(self, nodes: Iterable[fx.Node]) -> Iterator[fx.Node]:
        """Yields what PyTorch needs to compute `nodes`, replacing each view by its base and its sizes."""
        pending = list(nodes)
        while pending:
            node = pending.pop()
            if node in self.views:
                pending += node.all_input_nodes
            else:
                yield node

    def _choose_outputs(self) -> None:
        """Finds the live nodes, and the outputs of each region.

        If a tensor is used outside its region only through one view that covers all of it, the region outputs that
        view.
        """
        wanted: dict[fx.Node, set[fx.Node]] = defaultdict(set)  # for each base, it or its views used outside
        for node in reversed(self._nodes):
            if node.is_impure():
                self._needed.add(node)
            if node not in self._needed:
                continue
            if node in self._devices:
                operands = [self._base(each) for each in self._needs[node]]
                outside = [each for each in operands if self._stage_of[each] is not self._stage_of[node]]
            else:
                operands = node.all_input_nodes
                outside = operands[1:] if node in self.views else operands
            self._needed.update(operands)
            for each in outside:
                wanted[self._base(each)].add(each)
        for base in filter(wanted.__contains__, self._devices):
            only, *others = wanted[base]
            self._stage_of[base].outputs.append(only if not others and _covers(only, base) else base)


def _covers(view: fx.Node, base: fx.Node) -> bool:
    """Whether `view` is dense and holds every element of `base`, and no user of it reads its storage."""
    part: Any = example(view)
    if not isinstance(part, torch.Tensor) or any(user.target in _READ_STORAGE for user in view.users):
        return False
    return is_dense(part) and expression(part.numel()) == expression(example(base).numel())


def _device_of(node: fx.Node) -> torch.device:
    device = tensors_in(node)[0].device
    if device.type != "cpu" and (device.type != "cuda" or torch.version.hip):
        raise Unsupported(f"Graft runs on the host and on CUDA devices, not on {device}")
    if node.kwargs.get("pin_memory"):
        raise Unsupported("Graft pins no memory")
    operands = [each for operand in node.all_input_nodes for each in tensors_in(operand)]
    if any(each.device != device and (each.ndim > 0 or each.device.type != "cpu") for each in operands):
        raise Unsupported("it moves data between devices")
    return device
