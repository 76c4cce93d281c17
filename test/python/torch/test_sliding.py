"""Convolution, pooling and upsampling, with their gradients, against eager mode."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from beside_eager import check, fallbacks, real
from torch import nn

import graft.torch


def convolutions(x):
    w, signal, volume = x[:2, :, :3, :3].repeat(2, 1, 1, 1), x[:, :, 0], x[:, :2, :4, None].expand(-1, -1, -1, 3, -1)
    plain = F.conv2d(x, w, w[:, 0, 0, 0], padding=1), F.conv2d(x, w[..., :2], padding=(3, 0), dilation=(2, 1))
    strided = F.conv2d(x, w, stride=2, padding=1), F.conv2d(x, w[..., :1, :1], stride=(3, 2))
    grouped = F.conv2d(x, w[:, :2], stride=(1, 2), groups=2), F.conv2d(x, w[:, :1].repeat(2, 1, 1, 1), groups=4)
    other_ranks = F.conv1d(signal, w[:, :, 0], stride=2, dilation=2), F.conv3d(volume, w[:, :2, :2, None], padding=1)
    return plain, strided, grouped, other_ranks, F.conv2d(x[:, :1], w[:, :1], padding="same")


def transposed_convolutions(x):
    w = x[:2, :, :3, :3].reshape(4, 2, 3, 3)
    spread = F.conv_transpose2d(x, w, w[0, :, 0, 0], stride=2, padding=1, output_padding=1)
    return spread, F.conv_transpose2d(x, w, groups=2), F.conv_transpose2d(x, w, dilation=2, output_padding=1)


def max_pools(x):
    overlapping = F.max_pool2d(x.relu(), 3, 2, 1, ceil_mode=True, return_indices=True), F.max_pool2d(x, 6, 1, 2)
    apart = F.max_pool2d(x[0], 2), F.max_pool2d(x, 2, 3), F.max_pool2d(x, 2, (1, 2), dilation=2)
    other_ranks = F.max_pool1d(x[0], 3, 2, 1), F.max_pool3d(x, 2, (1, 2, 2), return_indices=True)
    adaptive = F.adaptive_max_pool2d(x, (3, 4), True), F.adaptive_max_pool3d(x, (2, 9, 1), True)
    restored = F.max_unpool2d(*F.max_pool2d(x[..., :6], 2, return_indices=True), 2)
    return overlapping, apart, other_ranks, adaptive, restored


def average_pools(x):
    padded = [F.avg_pool2d(x, 3, 2, 1, ceil, counts) for ceil in (False, True) for counts in (False, True)]
    plain = F.avg_pool2d(x, 2, divisor_override=3), F.avg_pool2d(x[0], 2, 3), F.avg_pool2d(x, (3, 4), (1, 2))
    other_ranks = F.avg_pool1d(x[0], 3, 2), F.avg_pool3d(x, 3, 2, 1, ceil_mode=True)
    return padded, plain, other_ranks, F.adaptive_avg_pool2d(x, (3, 11)), F.adaptive_avg_pool3d(x, (2, 4, 3))


def resizings(x):
    repeated = F.interpolate(x, scale_factor=(2, 4)), F.interpolate(x[0], scale_factor=2, mode="nearest-exact")
    padded = F.pad(x, (2, 1, 0, 3), "replicate"), F.pad(x[0], (1, 2), "replicate"), F.pad(x, (1, 2, 2, 0), "reflect")
    volume = F.pad(x, (1, 0, 0, 1, 2, 2), "replicate")
    return repeated, padded, volume, F.interpolate(x, scale_factor=2, mode="bilinear")


@pytest.mark.parametrize("dynamic", [False, True], ids=["host", "dynamic"])
@pytest.mark.parametrize("ops", [convolutions, transposed_convolutions, max_pools, average_pools, resizings])
def test_values_and_gradients(ops, dynamic):
    inputs = [[real(2, 4, 7, 8)], [real(3, 4, 10, 13)]] if dynamic else [[real(2, 4, 7, 8)]]
    graphs = check(ops, *inputs, dynamic=dynamic, target="interp" if dynamic else "host", tolerance=1e-4)
    assert "backward" in [graph.kind for graph in graphs] and not fallbacks(graphs)


def test_an_infinite_gradient_stays_within_its_window():
    def ops(x):
        scale = torch.tensor([1, math.inf, 1])
        pooled = F.max_pool1d(x, 3, 2), F.avg_pool1d(x, 3, 2), F.adaptive_avg_pool1d(x, 3)
        return [(y * scale).sum() for y in (*pooled, F.conv1d(x, torch.ones(1, 1, 3), stride=2))]

    for i in range(4):
        assert not fallbacks(check(lambda x, i=i: ops(x)[i], [real(1, 1, 8)]))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_other_float_types(dtype):
    def ops(x, w):
        return F.avg_pool2d(F.conv2d(F.max_pool2d(x, 3, 1), w, padding=1), 2)

    inputs = [real(2, 2, 6, 6, dtype=dtype), real(3, 2, 3, 3, dtype=dtype)]
    assert not fallbacks(check(ops, inputs, tolerance=16 * torch.finfo(dtype).eps))


class Residual(nn.Sequential):
    def forward(self, x):
        return (x + super().forward(x)).relu()


def network(*middle):
    torch.manual_seed(0)
    stem = nn.Conv2d(3, 8, 5, 2, 2, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    block = Residual(nn.Conv2d(8, 8, 3, 1, 1, bias=False), nn.BatchNorm2d(8))
    return nn.Sequential(*stem, block, *middle, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=["nchw", "nhwc"])
def test_a_residual_network_trains_in_two_regions(layout):
    torch.compiler.reset()
    graft.torch.report(clear=True)
    eager = network().to(memory_format=layout)
    model, x = copy.deepcopy(eager), real(4, 3, 20, 20).detach().to(memory_format=layout)
    for each in torch.compile(model, backend="graft"), eager:
        optimiser = torch.optim.SGD(each.parameters(), lr=0.1)
        for _ in range(3):
            optimiser.zero_grad()
            F.cross_entropy(each(x), torch.arange(4)).backward()
            optimiser.step()
    torch.testing.assert_close(model.state_dict(), eager.state_dict(), rtol=1e-4, atol=1e-4)
    assert [(graph.regions, graph.fallbacks) for graph in graft.torch.report().graphs] == [(1, ())] * 2


def test_images_are_saved_with_their_channels_last_and_returned_as_in_eager_mode():
    def ops(x, w):
        y = F.conv2d(x, w).relu()
        return F.conv2d(torch.lgamma(F.conv2d(y, w).exp()), w), y

    inputs, saved = [real(2, 3, 9, 9), real(3, 3, 2, 2).detach().mul(0.2).requires_grad_()], []
    assert set(fallbacks(check(ops, inputs, tolerance=1e-4))) == {"aten.lgamma.default", "aten.digamma.default"}
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        got = torch.compile(ops, backend="graft", options={"target": "interp"})(*inputs)
    torch.testing.assert_close(got, ops(*inputs), check_stride=True, rtol=1e-4, atol=1e-4)
    inner = [x for x in saved if x.shape == (2, 3, 7, 7)]
    assert inner and all(x.is_contiguous(memory_format=torch.channels_last) for x in inner)


def test_an_empty_batch():
    def ops(x, w):
        return F.avg_pool2d(F.max_pool2d(F.conv2d(x, w, padding=1), 3, 2), 2), F.conv2d(x, w, stride=2)

    assert not fallbacks(check(ops, [real(0, 2, 8, 8), real(3, 2, 3, 3)], target="host"))
