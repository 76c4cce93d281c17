"""Runs the operators of PyTorch's OpInfo with the backend, and compares them with eager mode.

    python opinfo.py [NAME...] [--target interp] [--dtype float32] [--samples 3] [--gradients] [--dynamic]

Each variant of an operator is counted on its own, as one of:

    compiled     PyTorch computed nothing. It may have made views.
    partly       Graft compiled some of the nodes.
    fallback     Graft compiled none.
    untraced     Dynamo or AOTAutograd could not make one graph of it, whatever the backend.
    wrong        A result differs from eager mode's, or the backend raised an error.

The exit status is 1 if any is wrong.
"""

import argparse
import logging
import sys
import warnings
from collections import Counter

import torch
from beside_eager import fallbacks
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import graft.torch

VERDICTS = "compiled", "partly", "fallback", "untraced", "wrong"
UNINITIALISED = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}
ANY_OF_EQUALS = {"topk", "kthvalue"}  # PyTorch does not say which of equal elements' positions it gives.
HALVES = torch.float16, torch.bfloat16


def pick_samples(op, options):
    """Evenly spread, since the first few are mostly scalars and empty tensors."""
    torch.manual_seed(0)
    has_gradients = op.supports_autograd and options.dtype in op.supported_backward_dtypes("cpu")
    samples = list(op.sample_inputs("cpu", options.dtype, requires_grad=options.gradients and has_gradients))
    count = min(options.samples, len(samples))
    return [samples[(2 * i + 1) * len(samples) // (2 * count)] for i in range(count)]


def run(function, sample):
    """The outputs, and the gradients of a random sum of them."""
    arguments = sample.input, sample.args, sample.kwargs
    torch.manual_seed(1)
    outputs = pytree.tree_leaves(function(*arguments))
    leaves = [x for x in pytree.tree_leaves(arguments) if torch.is_tensor(x) and x.requires_grad]
    ends = [y for y in outputs if torch.is_tensor(y) and y.requires_grad and y.layout == torch.strided]
    if not leaves or not ends:
        return outputs
    weights = [torch.rand(y.shape).to(y.dtype) for y in ends]
    gradients = torch.autograd.grad(ends, leaves, weights, allow_unused=True)
    return outputs + [torch.zeros_like(x) if g is None else g for x, g in zip(leaves, gradients, strict=True)]


def has_ties(x):
    return x.unique().numel() < x.numel()


def compare(op, sample, got, expected):
    if op.name in UNINITIALISED:
        got, expected = ([torch.zeros_like(x) for x in each] for each in (got, expected))
    if op.name in ANY_OF_EQUALS and has_ties(sample.input):
        got, expected = got[:1], expected[:1]
    for ours, theirs in zip(got, expected, strict=True):
        tolerance = 1e-4 if getattr(theirs, "dtype", None) == torch.float32 else None  # Sums have another order.
        torch.testing.assert_close(ours, theirs, equal_nan=True, rtol=tolerance, atol=tolerance)


def run_in_f32(function, sample, like):
    """Some of PyTorch's kernels for halves round at each step, where Graft rounds once."""
    wide = sample.transform(lambda x: x.float() if torch.is_tensor(x) and x.dtype in HALVES else x)
    return [x.to(y.dtype) if torch.is_tensor(x) else x for x, y in zip(run(function, wide), like, strict=True)]


def difference(op, sample, got, expected):
    try:
        compare(op, sample, got, expected)
    except (AssertionError, ValueError) as error:
        return " ".join(str(error).split())
    return None


def run_compiled(function, sample, dynamic, **how):
    torch.compiler.reset()
    return run(torch.compile(function, fullgraph=True, dynamic=dynamic, **how), sample)


def judge(op, options):
    """Gives the verdict, and a line of detail."""
    operator = op.op

    def function(x, args, kwargs):
        return operator(x, *args, **kwargs)

    graphs, traced = [], False
    for sample in pick_samples(op, options):
        try:
            expected = run(function, sample)
        except Exception:  # Some samples need a GPU, or have no gradient.
            continue
        graft.torch.report(clear=True)
        try:
            got = run_compiled(function, sample, options.dynamic, backend="graft", options={"target": options.target})
        except Exception as error:
            try:
                run_compiled(function, sample, options.dynamic, backend="aot_eager")
            except Exception:
                continue
            return "wrong", f"{error}".strip().splitlines()[0]
        fault = difference(op, sample, got, expected)
        if fault and options.dtype in HALVES:
            fault = difference(op, sample, got, run_in_f32(function, sample, expected))
        if fault:
            return "wrong", fault
        graphs += graft.torch.report().graphs
        traced = True
    left = fallbacks(graphs)
    if not left:
        return "compiled" if traced else "untraced", ""
    detail = "; ".join(f"{name}: {reason}" for name, reason in left.items())
    return "partly" if any(graph.compiled for graph in graphs) else "fallback", detail


def main():
    parser = argparse.ArgumentParser(description="Count the operators of OpInfo that Graft compiles.")
    parser.add_argument("names", nargs="*", help="operators, such as `sort` or `nn.functional.conv2d`; by default all")
    parser.add_argument("--target", default="interp")
    parser.add_argument("--dtype", type=lambda name: getattr(torch, name), default=torch.float32)
    parser.add_argument("--samples", type=int, default=3, help="of each operator")
    parser.add_argument("--gradients", action="store_true", help="compile and check the backward graph too")
    parser.add_argument("--dynamic", action="store_true", help="with symbolic sizes")
    options = parser.parse_args()
    if unknown := set(options.names) - {op.name for op in op_db}:
        parser.error(f"OpInfo has no {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    # OpInfo wraps a random operator in a function that sets the seed, which Dynamo cannot trace. `run` sets it.
    torch.testing._internal.common_methods_invocations.wrapper_set_seed = lambda f, *args, **kw: f(*args, **kw)

    counts = Counter()
    for op in op_db:
        if options.dtype in op.supported_dtypes("cpu") and (not options.names or op.name in options.names):
            verdict, detail = judge(op, options)
            counts[verdict] += 1
            if verdict != "compiled":
                print(f"{verdict:8} {op.full_name}  {detail}", flush=True)
    print(f"{counts.total()} operators:", ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
