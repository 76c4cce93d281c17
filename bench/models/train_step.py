"""Times training steps with Graft's backend, Inductor and eager PyTorch, in one run.

    python train_step.py [--models encoder gpt resnet18] [--threads N] [--rounds N]

A step is the forward and the backward pass; the optimiser is not compiled, and so is left out. Each
side is a process of its own with empty caches, which makes its first call alone. Then the sides take
turns, and the table gives medians. Every gradient is checked against eager mode's in f64, and Graft may
leave nothing to PyTorch but random numbers.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from multiprocessing.connection import Connection

import numpy as np

SIDES = ("graft", "inductor", "eager")
TOLERANCE = 1e-3


def serve(name: str, side: str, threads: int, cache: str, pipe: Connection) -> None:
    """The side "exact" is eager mode in f64."""
    os.environ.update(GRAFT_CACHE_DIR=cache, TORCHINDUCTOR_CACHE_DIR=cache, TMPDIR=cache)
    tempfile.tempdir = cache  # Inductor keeps its precompiled header there.
    import torch
    import torch._dynamo  # Both compilers need it, so neither is charged for the import.
    from train_models import MODELS, assert_all_compiled

    torch.set_num_threads(threads)
    torch.manual_seed(0)
    model, batch = (make() for make in MODELS[name])
    if side == "exact":
        model, batch = model.double(), [x.double() if x.is_floating_point() else x for x in batch]
    state = torch.get_rng_state()
    start = time.perf_counter()
    forward = model if side in ("eager", "exact") else torch.compile(model, backend=side)
    forward(*batch).backward()
    first_call = time.perf_counter() - start
    gradients = [np.asarray(parameter.grad) for parameter in model.parameters()]
    if side == "graft":
        assert_all_compiled()
    if side == "inductor":
        from torch._inductor.cpu_vec_isa import pick_vec_isa

        assert pick_vec_isa(), "Inductor found no vector instructions, and would be timed on scalar code"
    has_other_masks = side == "inductor" and not state.equal(torch.get_rng_state())  # It has its own generator.
    pipe.send((first_call, None if has_other_masks else gradients))
    while pipe.recv():
        model.zero_grad()
        start = time.perf_counter()
        forward(*batch).backward()
        pipe.send(time.perf_counter() - start)


def check(name: str, gradients: dict[str, list[np.ndarray] | None]) -> None:
    """A rounding can flip a ReLU or a maximum, so in a deep network even eager mode may miss the tolerance."""
    known = {side: each for side, each in gradients.items() if each is not None}
    exact = known.pop("exact")
    for order in 2, np.inf:
        errors = {
            side: np.max(
                [
                    np.linalg.norm((got - expected).ravel(), order) / np.linalg.norm(expected.ravel(), order)
                    for got, expected in zip(each, exact, strict=True)
                ]
            )
            for side, each in known.items()
        }
        limit = max(TOLERANCE, 2 * errors["eager"])
        assert limit < 0.5 and all(error <= limit for error in errors.values()), f"{name}'s gradients differ: {errors}"


def measure(name: str, threads: int, rounds: int) -> dict[str, dict[str, float]]:
    spawn = multiprocessing.get_context("spawn")
    pipes, processes, first_call, gradients = {}, [], {}, {}
    times: dict[str, list[float]] = {side: [] for side in SIDES}
    with tempfile.TemporaryDirectory() as cache:
        for side in *SIDES, "exact":
            pipes[side], theirs = spawn.Pipe()
            processes.append(spawn.Process(target=serve, args=(name, side, threads, cache, theirs)))
            processes[-1].start()
            theirs.close()
            first_call[side], gradients[side] = pipes[side].recv()
        for _ in range(1 + rounds):
            for side in SIDES:
                time.sleep(0.03)  # until the last side's threads stop spinning
                pipes[side].send(True)
                times[side].append(pipes[side].recv())
        for pipe, process in zip(pipes.values(), processes, strict=True):
            pipe.send(False)
            process.join()
    check(name, gradients)
    step = {side: 1e3 * statistics.median(each[1:]) for side, each in times.items()}
    return {"step, ms": step, "first call, s": first_call}


def main() -> None:
    from train_models import MODELS

    parser = argparse.ArgumentParser(description="Time training steps beside Inductor's.")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    args, _ = parser.parse_known_args()

    print(f"| training | {' | '.join(SIDES)} | inductor / graft |")
    print("|---" * (len(SIDES) + 2) + "|")
    for name in args.models:
        for what, row in measure(name, args.threads, args.rounds).items():
            figures = " | ".join(f"{row[side]:.1f}" for side in SIDES)
            print(f"| {name}: {what} | {figures} | {row['inductor'] / row['graft']:.2f} |", flush=True)


if __name__ == "__main__":
    main()
