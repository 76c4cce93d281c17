"""Trains under DistributedDataParallel on two processes, with Graft's backend and in eager mode, and compares losses.

    python train_distributed.py [--models encoder gpt resnet18] [--steps N]

The processes meet through a file, and talk by Gloo on the loopback interface.
"""

import argparse
import copy
import os
import tempfile
from collections.abc import Callable

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from train_models import MODELS, assert_all_compiled

import graft.torch

PROCESSES = 2
TOLERANCE = 1e-3
LEARNING_RATE = 1e-4

MakeModel = Callable[[], nn.Module]
MakeBatch = Callable[[], list[torch.Tensor]]


def train(model: Callable[..., torch.Tensor], parameters: list[nn.Parameter], batch: list, steps: int) -> list[float]:
    """The batch is the same at each step, so that the loss falls and a wrong update shows."""
    torch.manual_seed(dist.get_rank())
    optimiser = torch.optim.Adam(parameters, LEARNING_RATE)
    losses = []
    for _ in range(steps):
        optimiser.zero_grad()
        loss = model(*batch)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def assert_replicas_agree(model: nn.Module) -> None:
    own = nn.utils.parameters_to_vector(model.parameters()).detach()
    first = own.clone()
    dist.broadcast(first, 0)
    assert own.equal(first), "the processes have different parameters"


def work(rank: int, store: str, make_model: MakeModel, make_batch: MakeBatch, steps: int) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store=dist.FileStore(store, PROCESSES), rank=rank, world_size=PROCESSES)
    torch.manual_seed(rank)  # The batches differ. DDP sends the first process's parameters to the other.
    model, batch = make_model(), make_batch()
    ours, eager = (DistributedDataParallel(each) for each in (copy.deepcopy(model), model))
    got = train(torch.compile(ours, backend="graft"), list(ours.parameters()), batch, steps)
    expected = train(eager, list(eager.parameters()), batch, steps)

    error = max(abs(a / b - 1) for a, b in zip(got, expected, strict=True))
    graphs = len(graft.torch.report().graphs)
    line = f"  process {rank}: {graphs} graphs, loss {got[0]:.4f} to {got[-1]:.4f}, within {error:.0e} of eager mode's"
    print(f"{line}\n", end="", flush=True)  # in one piece
    torch.testing.assert_close(got, expected, rtol=TOLERANCE, atol=0)
    assert_replicas_agree(ours)
    assert_all_compiled()
    dist.destroy_process_group()


def compare_losses(make_model: MakeModel, make_batch: MakeBatch, steps: int) -> None:
    """Raises if a loss differs. PyTorch cuts the graphs at each bucket, to send its gradients early."""
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(work, (f"{folder}/store", make_model, make_batch, steps), PROCESSES)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare losses with eager mode's under DistributedDataParallel.")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--steps", type=int, default=5)
    args = parser.parse_args()
    for name in args.models:
        print(name, flush=True)
        make_model, make_batch = MODELS[name]
        compare_losses(make_model, make_batch, args.steps)


if __name__ == "__main__":
    main()
