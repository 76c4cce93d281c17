"""Inputs at which a plausible formula, or PyTorch's own decomposition, differs from eager mode."""

import math

import pytest
import torch
import torch.nn.functional as F
from beside_eager import check, fallbacks, real

import graft


@pytest.mark.parametrize("target", ["interp", "host"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_logarithms_are_exact_at_powers(dtype, target):
    def ops(twos, tens, others):
        return twos.log2().floor(), twos.log2().ceil(), tens.log10().floor(), tens.log10().ceil(), others.log2().floor()

    limits = torch.finfo(dtype)
    twos = torch.tensor([2.0**n for n in range(-120, 120)], dtype=dtype)
    tens = torch.tensor([10.0**n for n in range(23 if dtype == torch.float64 else 11)], dtype=dtype)
    below_a_power = 2.0**47 - 1 if dtype == torch.float64 else 2.0**19 - 1
    others = [0, -1, math.inf, math.nan, limits.max / 3, limits.tiny / 1024, below_a_power]
    assert not fallbacks(check(ops, [twos, tens, torch.tensor(others, dtype=dtype)], target=target, tolerance=0))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_scalars_and_integers_beside_halves(dtype):
    def ops(x, scalar, whole):
        rounded = x + 0.3, x - 0.3, 0.3 - x, x % 0.3, x.fmod(0.3), 0.3 % x, x.add(x, alpha=0.3), x - scalar, scalar * x
        unrounded = x * 0.3, x / 0.3, x // 0.3, x.div(0.3, rounding_mode="trunc"), x * scalar, F.leaky_relu(-x, 0.3)
        return rounded, unrounded, F.hardshrink(x, 0.3), F.softshrink(x, 0.3), x + whole, x * whole

    x = torch.cat([torch.arange(1, 33) * 0.3, torch.arange(1, 33) * 0.1]).to(dtype)
    assert not fallbacks(check(ops, [x, torch.tensor(0.3), torch.arange(2049, 2113)], tolerance=0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_deviations_near_the_limits(dtype):
    def ops(x, large):
        return x.std(1).log(), torch.std_mean(x, 1)[0].log(), large.var().log(), torch.var_mean(large)[0].log()

    x = torch.tensor([[1e19], [1e30], [1e38], [1e-30]]) * torch.tensor([1.0, -1, 3, 3, 1, -2])
    assert not fallbacks(check(ops, [x.to(dtype), torch.tensor([1e19, -1e19] * 2, dtype=dtype)], target="host"))


@pytest.mark.parametrize(
    "op",
    [
        lambda x, at: x.index_add(0, at, x[:1]),
        lambda x, at: x.index_copy(0, at, x[:1]),
        lambda x, at: F.max_unpool1d(x[None, None, :1], at[None, None], 2),
    ],
    ids=["index_add", "index_copy", "max_unpool"],
)
def test_negative_indices_that_eager_mode_refuses(op):
    check(op, [real(4).detach(), torch.tensor([1])])
    for form in op, torch.compile(op, backend="graft", options={"target": "interp"}):
        with pytest.raises((graft.Error, IndexError, RuntimeError), match="out of|invalid max index"):
            form(real(4).detach(), torch.tensor([-1]))


def test_negative_indices_that_eager_mode_takes():
    def ops(x, at):
        return x.index_fill(1, at, 2.0), x.index_fill(-1, at[0], x[0, 0]), x.take(at), x[at]

    assert not fallbacks(check(ops, [real(3, 4).detach(), torch.tensor([-1, 1])]))


def test_evenly_spaced_integers():
    def ops(x):
        spaced = torch.linspace(4.3, -3, 50, dtype=x.dtype), torch.logspace(0.5, 3.5, 7, dtype=x.dtype)
        return [x + y for y in (*spaced, torch.linspace(0, 299, 24).long())]

    check(ops, [torch.zeros(1, dtype=torch.int64)])


def test_max_pool_points_at_the_last_nan_or_else_the_first_maximum():
    nan, low = math.nan, -math.inf
    x = torch.tensor([[[1, nan, 2, 2, low, low], [nan, 0, 2, 1, low, low]]], requires_grad=True)
    check(lambda x: [F.max_pool2d(x, 2, 2, padding, return_indices=True) for padding in (0, 1)], [x])


def test_dropout_draws_in_the_order_of_memory():
    def ops(x):
        y = x.permute(2, 0, 1) * 2
        return F.dropout(y), F.dropout(y + 1, inplace=True), F.alpha_dropout(y, training=True), F.dropout(x.mT[:, ::2])

    check(ops, [real(3, 6, 9)])
    check(lambda x: (torch.bernoulli(x.t() * 2, 0.3), (x.t() + 1).bernoulli(p=0.6)), [real(6, 9).detach()])


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
def test_interpolation_reads_eager_modes_pixels(dynamic):
    def ops(x):
        nearest = [F.interpolate(x, scale_factor=scale) for scale in (1 / 3, 1.15, 2.15)]
        large = F.interpolate(x, size=82, mode="nearest-exact"), F.interpolate(x.double(), size=82)
        return nearest, large, F.interpolate(x, scale_factor=1.15, mode="bilinear")

    check(ops, [real(1, 2, 4, 5).detach()], [real(1, 2, 6, 30).detach()], dynamic=dynamic, tolerance=1e-4)


def test_interpolation_of_bytes():
    image = (torch.arange(96).reshape(2, 3, 4, 4) * 37).to(torch.uint8)
    check(lambda x: [F.interpolate(x, scale_factor=1.7, mode=mode) for mode in ("bilinear", "bicubic")], [image])


def test_the_gradient_of_nearest_interpolation():
    check(lambda x: F.interpolate(x, scale_factor=1.5), [real(2, 4, 6, 5).to(memory_format=torch.channels_last)])


def test_strided_views_of_a_whole_storage():
    def ops(x):
        y = x.t().exp()
        return y.as_strided((2, 1, 6), (1, 7, 2)) * 2, torch.as_strided_scatter(y, x.flatten(), (12,), (1,)) * 2

    assert not fallbacks(check(ops, [real(3, 4).detach()]))
    start = torch.compile(lambda x: x.as_strided((4,), (1,), 0) + 1, backend="graft", options={"target": "interp"})
    for x in torch.arange(8.0).split(4):
        assert start(x).tolist() == [1, 2, 3, 4]
