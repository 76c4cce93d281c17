"""Chooses the layout of the tensors that a forward graph saves for the backward one.

On the host, convolutions and the ops around them work with the channels last. No user sees a saved tensor, so it
can stay that way, which spares a transpose in each graph:

    forward:   return loss, y    =>   return loss, clone(y, channels last)
    backward:  f(y)              =>   f(clone(y, as it was))

Within a region a clone costs nothing. An op that stays in PyTorch still gets the strides that it was traced with.
"""

import torch
from torch import fx

from graft.torch._layout import Layout, expression, is_dense
from graft.torch._site import aten
from graft.torch._translate import example


def _after_convolutions(graph: fx.Graph) -> set[fx.Node]:
    """Returns the host's convolutions, and the non-view nodes computed from them with the same batch and rank."""
    found: set[fx.Node] = set()
    for node in graph.nodes:
        if node.target is aten.convolution.default:
            if example(node).device.type == "cpu":
                found.add(node)
        elif not getattr(node.target, "is_view", False):
            if any(each in found and _batch_and_rank(each) == _batch_and_rank(node) for each in node.all_input_nodes):
                found.add(node)
    return found


def _batch_and_rank(node: fx.Node) -> object:
    fake = example(node)
    fake = fake[0] if isinstance(fake, list | tuple) and fake else fake
    return (expression(fake.shape[0]), fake.ndim) if isinstance(fake, torch.Tensor) and fake.ndim else None


def _with_channels_last(fake: torch.Tensor) -> torch.Tensor:
    layout = Layout((0, *range(2, fake.ndim), 1))
    with fake.fake_mode:  # type: ignore[attr-defined]
        return fake.new_empty([fake.shape[axis] for axis in layout.order]).permute(layout.inverse)


def _clone_for(users: list[fx.Node], node: fx.Node, fake: torch.Tensor) -> None:
    """Makes `users` use a clone of `node` that has the layout of `fake`."""
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    how = torch.contiguous_format if Layout.of(fake).is_row_major else formats.get(fake.ndim, torch.preserve_format)
    with node.graph.inserting_before(min(users)):
        clone = node.graph.call_function(aten.clone.default, (node,), {"memory_format": how})
    clone.meta["val"] = fake
    for user in users:
        user.replace_input_with(node, clone)


def save_channels_last(forward: fx.GraphModule, backward: fx.GraphModule, visible: int) -> None:
    """Rewrites both graphs. The first `visible` results of `forward` go to the user, and the rest are saved."""
    output = forward.graph.output_node()
    images = _after_convolutions(forward.graph) - set(output.args[0][:visible])
    arguments = {node.name: node for node in backward.graph.find_nodes(op="placeholder") if node.users}
    for saved in output.all_input_nodes:
        fake, argument = example(saved), arguments.get(saved.name)
        if saved in images and argument and is_dense(fake) and Layout.of(fake).is_row_major:
            argument.meta["val"] = _with_channels_last(fake)
            _clone_for([output], saved, example(argument))
            _clone_for(list(argument.users), argument, fake)
    forward.recompile()
    backward.recompile()
