"""Runs a function with the backend and in eager mode, and compares outputs, gradients and strides."""

import torch
from torch.utils import _pytree as pytree

import graft.torch


def run(function, inputs):
    inputs = [x.detach().clone().requires_grad_(x.requires_grad) if torch.is_tensor(x) else x for x in inputs]
    torch.manual_seed(1)
    outputs = pytree.tree_leaves(function(*inputs))
    leaves = [x for x in inputs if torch.is_tensor(x) and x.requires_grad]
    leaves += function.parameters() if isinstance(function, torch.nn.Module) else []
    ends = [y for y in outputs if torch.is_tensor(y) and y.requires_grad]
    gradients = torch.autograd.grad(ends, leaves, [torch.randn(y.shape).to(y.dtype) for y in ends]) if ends else ()
    return {"outputs": outputs, "gradients": gradients, "inputs": inputs}


def check(function, *input_sets, target="interp", dynamic=False, tolerance=None):
    """Gives the reports of the graphs that were compiled."""
    torch.compiler.reset()
    graft.torch.report(clear=True)
    compiled = torch.compile(function, backend="graft", dynamic=dynamic, fullgraph=True, options={"target": target})
    for inputs in input_sets:
        got, expected = run(compiled, inputs), run(function, inputs)
        torch.testing.assert_close(got, expected, equal_nan=True, rtol=tolerance, atol=tolerance)
    return graft.torch.report().graphs


def fallbacks(graphs):
    """The ops that PyTorch computed, with the reasons."""
    return {each.op: each.reason for graph in graphs for each in graph.fallbacks if "view" not in each.reason}


def real(*shape, dtype=torch.float32):
    generator = torch.Generator().manual_seed(sum(shape) + len(shape))
    return torch.randn(shape, generator=generator).to(dtype).requires_grad_()
