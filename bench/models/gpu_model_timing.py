"""Times attention or a model in f16 through Graft's torch.compile backend, beside PyTorch, for gpu_check.py."""

import argparse
import copy
from collections.abc import Callable
from typing import Any

import torch
import workloads
from gpu_check import ATTENTION
from gpu_timing import median_ms, print_figure
from torch import Tensor
from torch.nn import functional

Function = Callable[..., tuple[Tensor, ...]]
Contest = tuple[Function, Function, list[Tensor], Tensor]  # for Graft, its rival, the inputs, the result in f32


def attention(name: str, size: str, device: str) -> Contest:
    """Graft gets the plain form, and the rival is PyTorch's fused kernel."""
    batch, heads, queries, keys, depth, causal = ATTENTION[name]
    if size == "small":
        batch, heads, queries, keys = 1, 2, min(queries, 70), 70
    inputs = [torch.randn(batch, heads, rows, depth, device=device).half() for rows in (queries, keys, keys)]

    def plain(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, ...]:
        scores = q @ k.mT * depth**-0.5
        if causal:
            places = torch.arange(keys, device=device)
            scores = scores.masked_fill(places > places[:, None], -torch.inf)
        return (scores.softmax(-1) @ v,)

    def fused(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, ...]:
        return (functional.scaled_dot_product_attention(q, k, v, is_causal=causal),)

    return plain, fused, inputs, fused(*(x.float() for x in inputs))[0]


def model(name: str, size: Any, device: str) -> Contest:
    """The rival is Inductor."""
    workload = workloads.build(getattr(workloads, name), size)
    module = workload.module.half().to(device)
    inputs = [(x.half() if x.is_floating_point() else x).to(device) for x in workload.inputs.values()]
    exact = copy.deepcopy(module).float()(*(x.float() if x.is_floating_point() else x for x in inputs))[0]
    return module, torch.compile(copy.deepcopy(module), dynamic=False), inputs, exact


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description="Time attention or a model on a GPU.")
    parser.add_argument("name", choices=[*ATTENTION, *(builder.__name__ for builder in workloads.MODELS)])
    parser.add_argument("--target", choices=["cuda", "cuda-sim"], required=True)
    parser.add_argument("--size", choices=["small", "cpu", "gpu"], required=True)
    args = parser.parse_args()

    device = "cuda" if args.target == "cuda" else "cpu"
    function, rival, inputs, exact = (attention if args.name in ATTENTION else model)(args.name, args.size, device)
    options: dict[str, Any] = {} if device == "cuda" else {"target": args.target}
    compiled = torch.compile(function, backend="graft", dynamic=False, options=options)
    print_figure("graft_ms", median_ms(lambda: compiled(*inputs), device))
    print_figure("torch_ms", median_ms(lambda: rival(*inputs), device))

    ours, theirs = ((each(*inputs)[0] - exact).abs().max().item() for each in (compiled, rival))
    print(f"Against f32, Graft is off by {ours:.2g} and PyTorch {torch.__version__} by {theirs:.2g}")
    assert ours <= 3 * theirs + torch.finfo(torch.half).eps * exact.abs().max().item()


if __name__ == "__main__":
    main()
