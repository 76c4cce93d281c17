"""The cases of gpu_check.py that use Graft from Python: DLPack, and the backend of torch.compile.

    python3 gpu_cases.py --list GROUP
    python3 gpu_cases.py --target cuda CASE

The simulator cannot hold PyTorch's CUDA tensors, so a rehearsal keeps PyTorch's on the CPU. Each case imports
what it needs, so that a missing package fails only the cases that use it.
"""

import argparse
import contextlib
import copy
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gpu_check import SKIPPED_STATUS

STEP = """
func.func @main(%x: tensor<?x4xTYPE, "n">, %w: tensor<4x4xTYPE>) -> tensor<?x4xTYPE, "n"> {
  %p = nn.matmul %x, %w : tensor<?x4xTYPE, "n">
  %y = prim.sub %p, %x : tensor<?x4xTYPE, "n">
  func.return %y
}
"""
RUNS = 3  # The first is launched, the second recorded and the third replayed.


def compile_step(target: str, element: str = "f32") -> Any:
    """`x @ w - x`: a library call and a kernel."""
    import graft

    return graft.compile(graft.parse(STEP.replace("TYPE", element)), target)


def numbers(rows: int) -> Any:
    """Small integers, so that every type holds the results exactly."""
    import numpy as np

    return np.random.default_rng(rows).integers(-3, 4, (rows, 4)).astype(np.float32)


def torch_device(target: str) -> str:
    return "cuda" if target == "cuda" else "cpu"


def tensor(rows: int, target: str) -> Any:
    import torch

    return torch.from_numpy(numbers(rows)).to(torch_device(target))


def assert_step(got: Any, x: Any, w: Any) -> None:
    import torch

    expected = x.cpu().double() @ w.cpu().double() - x.cpu().double()
    torch.testing.assert_close(got, expected.to(x.device, x.dtype), rtol=0, atol=0)


# DLPack


def arrays_stay_on_the_gpu(target: str) -> None:
    import numpy as np

    model, x, w = compile_step(target), numbers(300), numbers(4)
    [once] = model(model.upload(x), w)
    [twice] = model(once, model.upload(w))
    assert twice.__dlpack_device__() == (2, 0)
    y = x @ w - x
    np.testing.assert_array_equal(model.download(twice), y @ w - y)


def tensors_of_every_float_type(target: str) -> None:
    import torch

    types = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
    for element, dtype in types.items():
        model, x, w = compile_step(target, element), tensor(37, target).to(dtype), tensor(4, target).to(dtype)
        for _ in range(RUNS):
            assert_step(model(x, w)[0], x, w)


def views_and_empty_tensors(target: str) -> None:
    model, x, w = compile_step(target), tensor(9, target), tensor(4, target)
    misaligned = x.flatten()[1:33].view(8, 4)
    for rows, weights in (x[::2], w), (misaligned, w), (x[:0], w), (x, w.T), (x, w.cpu()):
        assert_step(model(rows, weights)[0], rows, weights)


def work_follows_the_current_stream(target: str) -> None:
    import torch

    model, x, w = compile_step(target), tensor(300, target), tensor(4, target)
    stream: Any = contextlib.nullcontext()
    if target == "cuda":
        torch.cuda.synchronize()
        stream = torch.cuda.stream(torch.cuda.Stream())
    with stream:
        for _ in range(RUNS):
            if target == "cuda":
                torch.cuda._sleep(100_000_000)  # Cycles. On another stream, Graft would read the old values.
            x.add_(1)
            assert_step(model(x, w)[0], x, w)


def pytorch_takes_an_array_that_outlives_its_model(target: str) -> None:
    if target != "cuda":
        print("PyTorch cannot read the simulator's memory")
        sys.exit(SKIPPED_STATUS)
    import torch

    model = compile_step(target)
    [y] = model(model.upload(numbers(5)), numbers(4))
    del model
    assert_step(torch.from_dlpack(y), tensor(5, target), tensor(4, target))


def pytorchs_libraries_are_shared(target: str) -> None:
    os.environ.setdefault("CUDA_HOME", "/usr/local/cuda")  # It has a second copy of each.
    x, w = tensor(5, target), tensor(4, target)
    before = x @ w
    assert_step(compile_step(target)(x, w)[0], x, w)
    assert (x @ w).equal(before)
    files = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
    for library in "libcublas.so", "libcublasLt.so", "libnvrtc.so":
        copies = [str(file) for file in files if file.name.startswith(library)]
        print(*copies)
        assert len(copies) <= 1


def a_forked_child_is_refused_or_right(target: str) -> None:
    import multiprocessing

    import numpy as np

    import graft

    model, x, w = compile_step(target), numbers(5), numbers(4)

    def call() -> None:
        np.testing.assert_array_equal(model(x, w)[0], x @ w - x)

    def refused_call() -> None:
        np.testing.assert_raises_regex(graft.Error, "forked", call)

    call()
    child = multiprocessing.get_context("fork").Process(target=refused_call if target == "cuda" else call)
    child.start()
    child.join()
    assert child.exitcode == 0
    call()


# torch.compile


def attention_block() -> Any:
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.qkv = nn.LayerNorm(32), nn.Linear(32, 96)
            self.mlp = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32))

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 4, 8)).permute(2, 0, 3, 1, 4)
            mixed = (q @ k.mT / 8**0.5).softmax(-1) @ v
            return x + self.mlp(mixed.transpose(1, 2).flatten(2))

    torch.manual_seed(1)
    return Block()


def check_compiled(
    target: str,
    module: Any,
    shapes: list[tuple[int, ...]],
    *,
    dtype: str = "float32",
    tolerance: float = 1e-4,
    train: bool = False,
) -> None:
    """Compares the outputs, and with `train` the gradients, with those of eager mode in f64 on the CPU."""
    import torch

    import graft.torch

    place = {"device": torch_device(target), "dtype": getattr(torch, dtype)}
    module = module.to(**place)
    reference = copy.deepcopy(module).to("cpu", torch.float64)
    options = {} if target == "cuda" else {"target": target}
    compiled = torch.compile(module, backend="graft", dynamic=len(shapes) > 1, fullgraph=True, options=options)

    def results(function: Any, x: torch.Tensor) -> list[torch.Tensor]:
        with torch.set_grad_enabled(train):
            y = function(x)
        gradients = torch.autograd.grad(y.square().sum(), list(function.parameters())) if train else ()
        return [value.detach().to("cpu", torch.float64) for value in (y, *gradients)]

    for shape in shapes:
        for _ in range(RUNS):
            x = torch.randn(shape).to(**place)
            pairs = zip(results(compiled, x), results(reference, x.to("cpu", torch.float64)), strict=True)
            for got, expected in pairs:
                torch.testing.assert_close(got, expected, rtol=0, atol=tolerance * expected.abs().max().item())
    report = graft.torch.report()
    print(f"PyTorch {torch.__version__}", report, sep="\n")
    assert [graph.kind for graph in report.graphs] == (["forward", "backward"] if train else ["inference"])
    assert all(graph.compiled > graph.nodes / 2 for graph in report.graphs)


def inference(target: str) -> None:
    check_compiled(target, attention_block(), [(2, 12, 32)])


def dynamic_shapes(target: str) -> None:
    check_compiled(target, attention_block(), [(2, 12, 32), (3, 7, 32), (5, 130, 32)])


def training(target: str) -> None:
    check_compiled(target, attention_block(), [(2, 12, 32)], train=True)


def float16(target: str) -> None:
    check_compiled(target, attention_block(), [(2, 12, 32)], dtype="float16", tolerance=4 * 2**-11)


def bfloat16(target: str) -> None:
    check_compiled(target, attention_block(), [(2, 12, 32)], dtype="bfloat16", tolerance=4 * 2**-8)


def convolutions(target: str) -> None:
    import torch
    from torch import nn

    torch.manual_seed(1)
    layers = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 4, 3)
    check_compiled(target, nn.Sequential(*layers).eval(), [(2, 3, 16, 16)])


GROUPS: dict[str, list[Callable[[str], None]]] = {
    "dlpack": [
        arrays_stay_on_the_gpu, tensors_of_every_float_type, views_and_empty_tensors, work_follows_the_current_stream,
        pytorch_takes_an_array_that_outlives_its_model, pytorchs_libraries_are_shared,
        a_forked_child_is_refused_or_right,
    ],
    "torch": [inference, dynamic_shapes, training, float16, bfloat16, convolutions],
}


def main() -> None:
    cases = {case.__name__: case for group in GROUPS.values() for case in group}
    parser = argparse.ArgumentParser(description="Run one Python case of the GPU check.")
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--list", choices=GROUPS, help="print the names of a group's cases")
    choice.add_argument("case", nargs="?", choices=cases)
    parser.add_argument("--target", choices=["cuda", "cuda-sim"], default="cuda")
    args = parser.parse_args()
    if args.list:
        print(*(case.__name__ for case in GROUPS[args.list]), sep="\n")
    else:
        cases[args.case](args.target)


if __name__ == "__main__":
    main()
