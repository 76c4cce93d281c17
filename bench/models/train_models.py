"""The models of train_step.py and train_distributed.py. Each takes a batch, and gives the loss."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import nn

BATCH, LENGTH, VOCABULARY, WIDTH, HEADS, LAYERS = 8, 128, 4096, 256, 4, 4
IMAGE, CLASSES = 224, 1000
DROPOUT = 0.1


class Encoder(nn.Module):
    """PyTorch's own transformer layers."""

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
        return F.cross_entropy(self.head(x).flatten(0, 1), following.flatten())


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projections = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Dropout(DROPOUT))
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 4 * WIDTH),
            nn.GELU("tanh"),
            nn.Linear(4 * WIDTH, WIDTH),
            nn.Dropout(DROPOUT),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = self.projections(x).split(WIDTH, dim=-1)
        query, key, value = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(query, key, value, dropout_p=DROPOUT, is_causal=True)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class GPT(nn.Module):
    """GPT-2's design: learnt positions, dropout, and one table for the input and the output."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.Sequential(nn.Dropout(DROPOUT), *(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        for table in self.tokens, self.positions:
            nn.init.normal_(table.weight, std=0.02)

    def forward(self, tokens: torch.Tensor, following: torch.Tensor) -> torch.Tensor:
        x = self.blocks(self.tokens(tokens) + self.positions(torch.arange(tokens.shape[1])))
        return F.cross_entropy(F.linear(x, self.tokens.weight).flatten(0, 1), following.flatten())


class ResNet18(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        import torchvision

        self.network = torchvision.models.resnet18(num_classes=CLASSES)

    def forward(self, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return F.cross_entropy(self.network(images), labels)


def text() -> list[torch.Tensor]:
    return [torch.randint(VOCABULARY, (BATCH, LENGTH)) for _ in range(2)]


def pictures() -> list[torch.Tensor]:
    return [torch.randn(BATCH, 3, IMAGE, IMAGE), torch.randint(CLASSES, (BATCH,))]


MODELS: dict[str, tuple[Callable[[], nn.Module], Callable[[], list[torch.Tensor]]]] = {
    "encoder": (Encoder, text),
    "gpt": (GPT, text),
    "resnet18": (ResNet18, pictures),
}


def assert_all_compiled() -> None:
    """But for dropout's masks, which PyTorch allocates and draws, and for views, which cost nothing."""
    import graft.torch

    report = graft.torch.report()
    left = {each.op for graph in report.graphs for each in graph.fallbacks if "this view" not in each.reason}
    assert "backward" in [graph.kind for graph in report.graphs], report
    assert left <= {"aten.bernoulli.p", "aten.empty.memory_format"}, report
