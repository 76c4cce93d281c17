"""Each ATen op that Graft has, against eager mode."""

import math

import pytest
import torch
import torch.nn.functional as F
from beside_eager import check, fallbacks, real

EDGES = torch.tensor([0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.5, -7.25, 1e-30, 88.0, math.inf, -math.inf, math.nan])
UNARY = """abs neg sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p tanh erf sigmoid sin cos tan asin acos atan
    sinh cosh asinh acosh atanh floor ceil round trunc sign relu isnan isinf logical_not""".split()
BINARY = "add sub mul minimum maximum eq ne lt le gt ge logical_and logical_or logical_xor".split()


def binary_ops(a, b):
    return [getattr(torch, name)(a, b) for name in BINARY] + [torch.where(a < b, a, b), torch.add(a, b, alpha=3)]


def divisions(a, b):
    return a / b, a // b, a % b, torch.fmod(a, b), torch.div(a, b, rounding_mode="trunc")


def test_floats_at_their_edges():
    def ops(x):
        activations = F.leaky_relu(x, 0.1), F.elu(x, 0.7), F.hardtanh(x), x.clamp(min=0), x.clamp(x[2], x[6])
        powers = [x**exponent for exponent in (0, 1, 2, 3, -1, -2, 0.5, -0.5, 1.5)]
        return [getattr(torch, name)(x) for name in UNARY], activations, powers, 2**x, binary_ops(x, x[:, None])

    assert not fallbacks(check(ops, [EDGES], target="host"))
    assert not fallbacks(check(divisions, [EDGES, EDGES[:, None]], [torch.tensor([1.0]), torch.tensor([0.1])]))


def test_angles_and_lengths_at_their_edges():
    def ops(x):
        pairs = [op(x, x[:, None]) for op in (torch.atan2, torch.hypot, torch.fmin, torch.fmax)]
        return pairs, x.round(decimals=1), x.round(decimals=-1), torch.hypot(x * 1e30, x * 1e30)

    assert not fallbacks(check(ops, [EDGES], target="host"))


@pytest.mark.parametrize("target", ["interp", "host"])
def test_orders_with_ties_and_nans(target):
    def ops(x, bounds):
        ranked = [each.sort(stable=True, descending=down) for each in (x, x > 0) for down in (False, True)]
        middles = x.median(1), x.nanmedian(1), x.median(), x.nanmedian(), (x > 0).long().median(1)
        found = [torch.searchsorted(bounds, x, right=right) for right in (False, True)]
        found += torch.bucketize(x, bounds.long()), torch.searchsorted(x[1:], x[:1], sorter=x[1:].argsort())
        return ranked, middles, found, x.topk(4).values, x.kthvalue(12).values

    x = torch.stack([EDGES.roll(3), EDGES.nan_to_num().round()])
    assert not fallbacks(check(ops, [x, torch.tensor([-1, 0, 0, 0.5, 88])], target=target, tolerance=0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_ops_whose_gradients_stay_in_pytorch(dtype):
    def ops(x, at):
        ways = [(how, keeps) for how in ("prod", "mean", "amax") for keeps in (False, True)]
        reduced = [x.scatter_reduce(1, at, x, how, include_self=keeps) for how, keeps in ways]
        reduced += x.scatter(1, at, 2, reduce="multiply"), (x > 0).scatter_reduce(1, at, x < 0, "sum")
        distances = [torch.cdist(x.float(), x.float() + 1, p) for p in (0, 1, 2, 3, math.inf)]
        return reduced, distances, x.cumprod(1), x.put(at - 1, x[:, :3], accumulate=True), x.narrow_copy(1, -3, 2)

    x = (real(2, 4).detach() * 5).to(dtype)
    assert not fallbacks(check(ops, [x, torch.tensor([[0, 2, 0], [3, 3, 3]])], target="host"))


def test_integers_bools_and_promotion():
    def ops(a, b, x):
        bits = a & b, a | 3, a ^ b, ~a, torch.bitwise_left_shift(a, 2), torch.bitwise_right_shift(a, 1)
        flags = (a > 0) + (b > 0), (a > 0) * (b > 0), (a > 0).sum(), (a > 0).any(), a.cumsum(0), a.sum(), a.prod()
        mixed = a * 0.5, a < 2.5, a + x, b == x, a.sqrt(), x.to(torch.uint8), x.bool(), a.long() + (2**60 + 1), a**3
        return bits, flags, mixed, binary_ops(a, b), divisions(a, b), a.sign(), a.floor(), torch.arange(7, -5, -3)

    a = torch.tensor([-127, -7, 0, 5, 127], dtype=torch.int8)
    assert not fallbacks(check(ops, [a, torch.tensor([[-3], [2]]), torch.tensor([-1.0, 0, 2, 2.9, 200])]))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_float_types(dtype):
    def ops(x, w):
        return F.layer_norm(x, [8]), F.gelu(x * 0.1), x.softmax(-1), x.mean(0), x @ w, x.float().to(dtype)

    inputs = [real(4, 8, dtype=dtype), real(8, 3, dtype=dtype)]
    assert not fallbacks(check(ops, inputs, tolerance=16 * torch.finfo(dtype).eps))


def views(x):
    written = torch.zeros_like(x)
    written[1:, ::2] = x[:-1, ::2]
    written[:, -1] += 1
    moved = (
        x[1:, -3:],
        x[-1],
        x[:, 1::2],
        x[:, 100:],
        x.permute(2, 0, 1),
        x[None].squeeze(0),
        x.flip(0, 2),
        x.roll(1, 1),
    )
    joined = (
        torch.cat([x, x[:, :2]], 1),
        torch.stack(x.split([1, 1, 1], -1)),
        x.repeat(2, 1, 1, 2),
        F.pad(x, (1, -1, 2, 0)),
    )
    copies = *torch.unbind_copy(x, 2), torch.permute_copy(x, (1, 0, 2)), torch.view_copy(x, [-1]), x.unfold(1, 3, 2)
    return [2 * y for y in (*moved, *joined, *copies, x.reshape(-1), x[:, :1].expand_as(x), x.tril(), written)]


def reductions(x):
    sums = x.sum(), x.sum((0, 2), keepdim=True), x.mean(-1), x.var(1), torch.var_mean(x, (0, 1), correction=0), x.norm()
    extremes = x.amax(1), x.amin(), x.max(0), x.min(-1, keepdim=True), x.argmax(), x.argmin(1), x.max(), (x > 0).all(1)
    return sums, extremes, x.cumsum(1), x.softmax(0), x.log_softmax(-1), x.logsumexp(1), x.sum().softmax(0)


def indexing(x):
    at = torch.arange(x.shape[0] + 2) % 2
    spread = (torch.arange(x.shape[1]) % 3).expand(x.shape[0], 2, -1).transpose(1, 2)
    picked = (
        x[at],
        x[:, at, -at],
        x[at, :, at[:, None]],
        x.index_select(1, at),
        x.gather(2, spread),
        F.embedding(at, x[0], 1),
    )
    masked = x.index_put((x > 0,), torch.tensor(2.0))
    put = x.index_add(0, at, x[at]), x.scatter_add(2, spread, x[..., :2]), x.scatter(2, spread, 1.5), masked
    return picked, put


def scatters(x):
    at = torch.arange(x.shape[0]) // 3
    spread = (torch.arange(x.shape[1]) % 2).expand(x.shape[0], 3, -1).transpose(1, 2)
    ways = [(how, keeps) for how in ("mean", "amax", "amin") for keeps in (False, True)]
    reduced = [x.scatter_reduce(1, spread, x.sin(), how, include_self=keeps) for how, keeps in [*ways, ("sum", False)]]
    reduced += [x.index_reduce(0, at, x.sin(), how, include_self=keeps) for how, keeps in ways]
    return reduced, x.masked_scatter(x[0] > 0, x.cos()), x.diagonal_scatter(x[:, 0, :2], 1, 1, 2)


def orders(x):
    ranked = x.sort(1), x.sort(stable=True, dim=0, descending=True), x.topk(2), x.topk(3, 1, False), x.argsort()
    rows = torch.stack([x, x.sin(), x.cos(), x * x], 1)
    return ranked, x.sum().sort(), x.sum().topk(1), rows.kthvalue(2, 1), rows.median(1), rows.nanmedian(1, True)


def losses(x):
    scores, labels = x.flatten(0, 1), torch.arange(x.shape[0] * x.shape[1]) % 3
    weighted = F.cross_entropy(scores, labels, torch.arange(1.0, 4), ignore_index=1)
    each = F.cross_entropy(scores, labels, reduction="none")
    return weighted, each, F.cross_entropy(scores[0], labels[1]), F.mse_loss(x, x.flip(0))


def layers(x):
    w = x[0, :3]
    norms = F.layer_norm(x, [3], w[0], w[1]), F.rms_norm(x, [3], w[0]), F.group_norm(x.transpose(1, 2), 3, w[0], w[1])
    products = F.linear(x, w, w[0]), x @ x.transpose(1, 2), torch.addmm(w, w, w, beta=0.5, alpha=2)
    products += torch.addmv(w[0], w, w[1], alpha=2), torch.addbmm(w, x.mT, x, beta=0.5)
    return norms, products, F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x), F.softplus(x)


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("ops", [views, reductions, indexing, scatters, orders, losses, layers])
def test_values_and_gradients(ops, dynamic):
    first, second = real(4, 5, 3), real(6, 9, 3)
    graphs = check(ops, [first], *([[second]] if dynamic else []), dynamic=dynamic, tolerance=1e-4)
    assert [graph.kind for graph in graphs] == ["forward", "backward"]
    assert not fallbacks(graphs)


def test_pytorch_selects_from_long_rows():
    left = fallbacks(check(lambda x: (x.median(1), x.kthvalue(70), x.median(0)), [real(5, 100)]))
    assert set(left) == {"aten.median.dim", "aten.kthvalue.default"}


def test_attention():
    def ops(q, k, v, mask):
        attend = F.scaled_dot_product_attention
        shared = attend(q, k[:, :2], v[:, :2], enable_gqa=True)
        return attend(q, k, v, is_causal=True), attend(q, k, v, mask, scale=0.3), shared

    mask = torch.arange(7) < torch.arange(5)[:, None]  # The first row attends to nothing.
    inputs = [real(2, 4, 5, 8), real(2, 4, 7, 8), real(2, 7, 4, 8).transpose(1, 2), mask]
    assert not fallbacks(check(ops, inputs, target="host", tolerance=1e-4))


def test_convolution_and_pooling():
    def ops(x, w):
        convolved = F.conv2d(x, w, w[:, 0, 0, 0], 2, (1, 0), groups=2), F.conv1d(x[:, :2, 0], w[:, :, 0], dilation=2)
        spread = F.conv_transpose2d(x, w, stride=2, padding=1, output_padding=1), F.interpolate(x, scale_factor=2)
        largest = F.max_pool2d(x.relu(), 3, 2, 1, ceil_mode=True, return_indices=True), F.max_pool2d(x[0], 2)
        averages = F.avg_pool2d(x, 3, 2, 1, count_include_pad=False), F.avg_pool2d(x, 2, divisor_override=3)
        return convolved, spread, largest, averages, F.adaptive_avg_pool2d(x, (3, 2)), 2 * x.diagonal(1, 2, 3)

    assert not fallbacks(check(ops, [real(2, 4, 7, 6).detach(), real(4, 2, 3, 3).detach()], tolerance=1e-4))
