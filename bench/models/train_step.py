"""Times a transformer's training step with Graft's backend, Inductor and eager PyTorch, in one run.

    python train_step.py [--threads N] [--rounds N]

A step is the forward and the backward pass; the optimiser is not compiled, and so is left out. Each
side is a process of its own with empty caches, which makes its first call alone. Then the sides take
turns, and the table gives medians. Every gradient is checked against eager mode's.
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
BATCH, LENGTH, VOCABULARY, WIDTH, HEADS, LAYERS = 8, 128, 4096, 256, 4, 4


def serve(side: str, threads: int, cache: str, pipe: Connection) -> None:
    os.environ.update(GRAFT_CACHE_DIR=cache, TORCHINDUCTOR_CACHE_DIR=cache, TMPDIR=cache)
    tempfile.tempdir = cache  # Inductor keeps its precompiled header there.
    import torch
    import torch._dynamo  # Both compilers need it, so neither is charged for the import.
    from torch import nn

    class Model(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tokens = nn.Embedding(VOCABULARY, WIDTH)
            self.positions = nn.Parameter(torch.randn(LENGTH, WIDTH))
            self.layers = nn.ModuleList(
                nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True)
                for _ in range(LAYERS)
            )
            self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY))
            self.mask = nn.Transformer.generate_square_subsequent_mask(LENGTH)

        def forward(self, tokens: torch.Tensor, following: torch.Tensor) -> torch.Tensor:
            x = self.tokens(tokens) + self.positions
            for layer in self.layers:
                x = layer(x, self.mask, is_causal=True)
            return nn.functional.cross_entropy(self.head(x).flatten(0, 1), following.flatten())

    torch.set_num_threads(threads)
    torch.manual_seed(0)
    model = Model()
    batch = [torch.randint(VOCABULARY, (BATCH, LENGTH)) for _ in range(2)]
    start = time.perf_counter()
    forward = model if side == "eager" else torch.compile(model, backend=side)
    forward(*batch).backward()
    first_call = time.perf_counter() - start
    if side == "inductor":
        from torch._inductor.cpu_vec_isa import pick_vec_isa

        assert pick_vec_isa(), "Inductor found no vector instructions, and would be timed on scalar code"
    pipe.send((first_call, [np.asarray(parameter.grad) for parameter in model.parameters()]))
    while pipe.recv():
        model.zero_grad()
        start = time.perf_counter()
        forward(*batch).backward()
        pipe.send(time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a training step beside Inductor's.")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    args, _ = parser.parse_known_args()

    spawn = multiprocessing.get_context("spawn")
    pipes, processes, first_call, gradients = {}, [], {}, {}
    times: dict[str, list[float]] = {side: [] for side in SIDES}
    with tempfile.TemporaryDirectory() as cache:
        for side in SIDES:
            pipes[side], theirs = spawn.Pipe()
            processes.append(spawn.Process(target=serve, args=(side, args.threads, cache, theirs)))
            processes[-1].start()
            theirs.close()
            first_call[side], gradients[side] = pipes[side].recv()
        for _ in range(1 + args.rounds):
            for side, pipe in pipes.items():
                time.sleep(0.03)  # until the last side's threads stop spinning
                pipe.send(True)
                times[side].append(pipe.recv())
        for pipe, process in zip(pipes.values(), processes, strict=True):
            pipe.send(False)
            process.join()

    for side in SIDES:
        for got, expected in zip(gradients[side], gradients["eager"], strict=True):
            np.testing.assert_allclose(got, expected, rtol=0, atol=1e-3 * np.abs(expected).max(), err_msg=side)
    step = {side: 1e3 * statistics.median(each[1:]) for side, each in times.items()}
    print(f"| training | {' | '.join(SIDES)} | inductor / graft |")
    print("|---" * (len(SIDES) + 2) + "|")
    for name, row in ("step, ms", step), ("first call, s", first_call):
        print(f"| {name} | {' | '.join(f'{row[side]:.1f}' for side in SIDES)} | {row['inductor'] / row['graft']:.2f} |")


if __name__ == "__main__":
    main()
