from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2))
        self.body = nn.Sequential(nn.Conv2d(8, 64, 3), nn.Flatten(), nn.Dropout(0.1))
        self.head = nn.Sequential(nn.Linear(576, 512), nn.Tanh(), nn.Linear(512, 4))

    def forward(self, images, labels):
        return F.cross_entropy(self.head(self.body(self.stem(images))), labels)


def make_batch():
    return [torch.randn(4, 3, 12, 12), torch.randint(4, (4,))]


def test_two_processes_have_eager_modes_losses(monkeypatch, capfd):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[3] / "bench/models")
    import train_distributed

    train_distributed.compare_losses(Classifier, make_batch, steps=5)
    assert capfd.readouterr().out.count(": 4 graphs") == 2  # The head fills a bucket, so the model is cut in two.
