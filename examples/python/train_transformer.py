"""Trains a small transformer with Graft's backend, beside a copy in eager PyTorch, and compares them at each step.

The task is to continue arithmetic progressions, modulo the size of the vocabulary.
"""

import copy
import sys

import torch
import torch.nn.functional as F
from torch import nn

import graft.torch

STEPS, BATCH, LENGTH, VOCABULARY, WIDTH, HEADS, LAYERS = 50, 16, 32, 64, 64, 4, 2
TOLERANCE = 1e-3
LEAST_COMPILED = 0.95  # The share of each graph's nodes that Graft must compile.


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.projections = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = self.projections(self.norm(x)).split(WIDTH, dim=-1)
        query, key, value = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: torch.Tensor, following: torch.Tensor) -> torch.Tensor:
        x = self.tokens(tokens) + self.positions(torch.arange(tokens.shape[1]))
        return F.cross_entropy(self.head(self.blocks(x)).flatten(0, 1), following.flatten())


def make_batch() -> tuple[torch.Tensor, torch.Tensor]:
    start, step = torch.randint(VOCABULARY, (BATCH, 1)), torch.randint(1, 4, (BATCH, 1))
    numbers = (start + step * torch.arange(LENGTH + 1)) % VOCABULARY
    return numbers[:, :-1], numbers[:, 1:]


def relative_difference(got: torch.Tensor | None, expected: torch.Tensor | None) -> float:
    assert got is not None and expected is not None
    return ((got - expected).abs().max() / expected.abs().max()).nan_to_num(nan=torch.inf).item()


def main() -> int:
    torch.manual_seed(0)
    eager = Transformer()
    model = torch.compile(copy.deepcopy(eager), backend="graft")
    optimisers = [torch.optim.AdamW(each.parameters(), lr=3e-3) for each in (model, eager)]

    worst_loss = worst_gradient = 0.0
    for step in range(1, STEPS + 1):
        batch = make_batch()
        loss, eager_loss = model(*batch), eager(*batch)
        loss.backward()
        eager_loss.backward()
        worst_loss = max(worst_loss, relative_difference(loss, eager_loss))
        for ours, theirs in zip(model.parameters(), eager.parameters(), strict=True):
            worst_gradient = max(worst_gradient, relative_difference(ours.grad, theirs.grad))
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        if step == 1 or step % 10 == 0:
            print(f"step {step:2}: loss {loss.item():.5f}, eager {eager_loss.item():.5f}")

    report = graft.torch.report()
    print(report)
    print(f"Largest relative difference: {worst_loss:.0e} in a loss, {worst_gradient:.0e} in a gradient")
    is_compiled = [graph.compiled >= LEAST_COMPILED * graph.nodes for graph in report.graphs]
    return 0 if max(worst_loss, worst_gradient) <= TOLERANCE and is_compiled == [True, True] else 1


if __name__ == "__main__":
    sys.exit(main())
