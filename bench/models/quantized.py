"""Times quantised models beside ONNX Runtime, and a bf16 transformer beside PyTorch's eager mode.

    python quantized.py FOLDER [--threads N] [NAME...]

FOLDER holds what quantized_models.py writes. An error is the distance from the f32 original's first output, as a share
of that output's length.
"""

import argparse
import statistics
from functools import partial
from pathlib import Path

import numpy as np
from compare import session
from turns import in_turns, steady

import graft


def distance(x: np.ndarray, exact: np.ndarray) -> float:
    return float(np.linalg.norm(x - exact) / np.linalg.norm(exact))


def print_row(name: str, times: list[float], errors: list[float]) -> float:
    ours, theirs = times
    cells = f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} | {errors[0]:.4f} | {errors[1]:.4f}"
    print(f"| {name} | {cells} |", flush=True)
    if not errors[0] <= 1.25 * errors[1]:
        raise SystemExit(f"{name} is further from its original than the peer's result is")
    return theirs / ours


def compare_onnx(folder: Path, threads: int, rounds: int) -> float:
    feed = dict(np.load(folder / "inputs.npz"))
    exact = session(folder / "original.onnx", threads).run(None, feed)[0]
    model, peer = graft.compile(folder / "model.onnx", "host", threads=threads), session(folder / "model.onnx", threads)
    calls = [lambda: model(**feed), lambda: peer.run(None, feed)]
    errors = [distance(call()[0], exact) for call in calls]
    return print_row(folder.name, in_turns([steady(call) for call in calls], rounds), errors)


def compare_bf16(threads: int, rounds: int) -> None:
    import torch
    import transformers

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    for repository, shape in (
        ("sentence-transformers/all-MiniLM-L6-v2", (1, 32)),
        ("sentence-transformers/all-MiniLM-L6-v2", (8, 128)),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", (1, 128)),
    ):
        inputs = torch.randint(1000, 30000, (8, *shape))
        exact = transformers.AutoModel.from_pretrained(repository, dtype=torch.float32)
        eager = transformers.AutoModel.from_pretrained(repository, dtype=torch.bfloat16)
        nets = torch.compile(eager, backend="graft", dynamic=False), eager
        errors = [
            statistics.mean(distance(net(ids)[0].float().numpy(), exact(ids)[0].numpy()) for ids in inputs)
            for net in nets
        ]
        calls = [partial(net, inputs[0]) for net in nets]
        name = f"{repository.partition('/')[2]} {shape[0]}x{shape[1]}"
        print_row(name, in_turns([steady(call) for call in calls], rounds), errors)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time quantised and 16-bit models.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="of models, or bf16")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_intermixed_args()

    def print_head(peer: str) -> None:
        print(f"\n| threads: {args.threads} | Graft, ms | {peer}, ms | ratio | Graft's error | {peer}'s error |")
        print("|---" * 6 + "|")

    if folders := [path for path in sorted(args.folder.iterdir()) if not args.names or path.name in args.names]:
        print_head("ONNX Runtime")
        ratios = [compare_onnx(folder, args.threads, args.rounds) for folder in folders]
        print(f"Geometric mean: {statistics.geometric_mean(ratios):.2f}")
    if not args.names or "bf16" in args.names:
        print_head("eager")
        compare_bf16(args.threads, args.rounds)


if __name__ == "__main__":
    main()
