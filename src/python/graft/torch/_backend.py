"""The backend's entry point. It has AOTAutograd turn Dynamo's graph into ATen graphs, and compiles those."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition

from graft.torch._decompositions import decompositions, keep_bernoulli_row_major
from graft.torch._graph import compile_graph
from graft.torch._saved import save_channels_last
from graft.torch._upsampling import replace_interpolations

aten = torch.ops.aten


def _split_joint_graph(joint: fx.GraphModule, *args: Any, **kwargs: Any) -> tuple[fx.GraphModule, fx.GraphModule]:
    """Splits the joint graph into a forward and a backward graph.

    Aliases are bypassed first: autograd wraps saved tensors in them, which would make one tensor look like several.
    """
    for alias in joint.graph.find_nodes(op="call_function", target=aten.alias.default):
        alias.replace_all_uses_with(alias.args[0], lambda user: user.op != "output")
    with torch._functorch.config.patch(cse=False):  # Graft has its own CSE, and PyTorch's imports all of Inductor.
        forward, backward = min_cut_rematerialization_partition(joint, *args, **kwargs)
    save_channels_last(forward, backward, kwargs["num_fwd_outputs"])
    return forward, backward


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """Compiles a graph for `torch.compile`.

    The only option is "target", which says how to run tensors on the host: "host", or for checking "interp" or
    "cuda-sim". `mode` has no effect.
    """
    settings = dict(options or {})
    target = settings.pop("target", "host")
    if settings:
        raise ValueError(f"Graft has no option {', '.join(map(repr, settings))}; its one option is 'target'")

    def compiler(kind: str) -> Callable[..., Any]:
        return lambda graph, _inputs: compile_graph(graph, kind, target)

    replace_interpolations(module)
    keep_bernoulli_row_major(module)
    return aot_autograd(
        fw_compiler=compiler("forward"),
        bw_compiler=compiler("backward"),
        inference_compiler=compiler("inference"),
        decompositions=decompositions(),
        partition_fn=_split_joint_graph,
    )(module, example_inputs)
