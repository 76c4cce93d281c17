"""Matrix products, attention, normalisation, convolution and pooling."""

import math
from collections.abc import Sequence

from graft._core import Dim, Expr, Sliding
from graft.torch._site import Operand, Site, Size, Unsupported, as_dim, aten, fixed, is_float, lowers


def _transposed(x: Expr) -> Expr:
    return x.transpose([*range(x.rank - 2), -1, -2])


@lowers(aten.mm.default, aten.bmm.default)
def matmul(_site: Site, a: Expr, b: Expr) -> Expr:
    return a @ b


@lowers(aten.addmm.default)
def addmm(site: Site, bias: Expr, a: Expr, b: Expr, beta: Operand, alpha: Operand) -> Expr:
    product = site.operand(a.unrounded_matmul(b)) * site.operand(alpha)
    return product if beta == 0 else product + site.operand(bias) * site.operand(beta)


@lowers(aten.native_layer_norm.default)
def layer_norm(
    _site: Site, x: Expr, shape: list[Size], scale: Expr | None, bias: Expr | None, epsilon: float
) -> list[Expr]:
    y, mean, inverse_deviation = x.standardize(list(range(x.rank - len(shape), x.rank)), epsilon)
    y = y if scale is None else y * scale.cast(y.element)
    return [y if bias is None else y + bias.cast(y.element), mean, inverse_deviation]


@lowers(aten.native_group_norm.default)
def group_norm(
    site: Site,
    x: Expr,
    scale: Expr | None,
    bias: Expr | None,
    _batch: Size,
    _channels: Size,
    points: Size,
    groups: int,
    epsilon: float,
) -> list[Expr]:
    batch, channels = x.dims[:2]
    grouped = x.reshape([batch, Dim(groups), channels // groups, as_dim(points)])
    y, *statistics = grouped.standardize([2, 3], epsilon)
    per_channel = [*grouped.dims[1:3], Dim(1)]
    y = y if scale is None else y * scale.cast(y.element).reshape(per_channel)
    y = y if bias is None else y + bias.cast(y.element).reshape(per_channel)
    return [y.reshape(site.dims), *(each.reshape(grouped.dims[:2]) for each in statistics)]


# PyTorch's decomposition of attention gives the weights in place of their log-sum-exp, and so does
# not suit its backward op. Both are written here.


def _attention_scale(site: Site, query: Expr, scale: float | None) -> Expr:
    if scale is not None:
        return query.like(scale)
    return query.like(1) / site.builder.scalar(query.element, query.dims[-1]).apply("sqrt")


def _for_each_head(x: Expr, query: Expr) -> Expr:
    """A head of keys or values may serve several of queries."""
    if x.dims[1] == query.dims[1]:
        return x.widen()
    return x.widen().repeat_each(1, Dim(fixed(query.dims[1]) // fixed(x.dims[1])))


def _attention_scores(
    site: Site, query: Expr, key: Expr, dropout: float, causal: bool, mask: Expr | None, scale: float | None
) -> Expr:
    if dropout:
        raise Unsupported("Graft draws no random numbers")
    scores = query @ _transposed(key) * _attention_scale(site, query, scale)
    if mask is not None:
        scores += mask.cast(scores.element)
    if causal:
        is_past = site.positions(scores.dims, -1) <= site.positions(scores.dims, -2)
        scores = is_past.where(scores, scores.like(-math.inf))
    return scores


@lowers(aten._scaled_dot_product_flash_attention_for_cpu.default)
def attention(
    site: Site,
    query: Expr,
    key: Expr,
    value: Expr,
    dropout: float,
    causal: bool,
    mask: Expr | None,
    scale: float | None,
) -> list[Expr]:
    query, key, value = query.widen(), _for_each_head(key, query), _for_each_head(value, query)
    scores = _attention_scores(site, query, key, dropout, causal, mask, scale)
    # A row that is masked throughout gives zeros.
    top = scores.reduce("max", [-1])
    top = top.equal(-math.inf).where(top.like(0), top)
    powers = (scores - top).apply("exp")
    total = powers.reduce("sum", [-1])
    total = total.equal(0).where(total.like(1), total)
    weights = powers * (total.like(1) / total)
    return [weights @ value, (top + total.apply("log")).reshape(site.results[1][1])]


@lowers(aten._scaled_dot_product_flash_attention_for_cpu_backward.default)
def attention_backward(
    site: Site,
    gradient: Expr,
    query: Expr,
    key: Expr,
    value: Expr,
    output: Expr,
    log_sum_exp: Expr,
    dropout: float,
    causal: bool,
    mask: Expr | None,
    scale: float | None,
) -> list[Expr]:
    """The weights are computed again, so that nothing of quadratic size is kept from the forward pass."""
    gradient, query = gradient.widen(), query.widen()
    keys, values = _for_each_head(key, query), _for_each_head(value, query)
    scores = _attention_scores(site, query, keys, dropout, causal, mask, scale)
    weights = (scores - log_sum_exp.unsqueeze([-1])).apply("exp")
    along_output = (gradient * output.widen()).reduce("sum", [-1])
    by_scores = weights * (gradient @ _transposed(values) - along_output) * _attention_scale(site, query, scale)

    def for_shared_heads(x: Expr, like: Expr) -> Expr:
        batch, heads, *rest = like.dims
        return x.reshape([batch, heads, x.dims[1] // heads, *rest]).reduce("sum", [2]).reshape(like.dims)

    by_key, by_value = _transposed(by_scores) @ query, _transposed(weights) @ gradient
    if key.dims[1] != query.dims[1]:
        by_key, by_value = for_shared_heads(by_key, key), for_shared_heads(by_value, value)
    return [by_scores @ keys, by_key, by_value]


def _per_axis(values: Sequence[Size], count: int) -> list[int]:
    return [fixed(value) for value in values] * (count if len(values) == 1 else 1)


@lowers(aten.convolution.default)
def convolution(
    site: Site,
    x: Expr,
    weight: Expr,
    bias: Expr | None,
    stride: list[Size],
    padding: list[Size],
    dilation: list[Size],
    transposed: bool,
    output_padding: list[Size],
    groups: Size,
) -> Expr:
    sizes, steps, low, dilations, extra = (
        _per_axis(each, x.rank - 2) for each in (weight.dims[2:], stride, padding, dilation, output_padding)
    )
    high = [amount - more for amount, more in zip(low, extra, strict=True)] if transposed else low
    convolve = x.convolve_transposed if transposed else x.convolve
    y = convolve(weight, fixed(groups), Sliding(x, sizes, steps, dilations, low, high, False), bias is not None)
    return y if bias is None else site.operand(y) + site.operand(bias).unsqueeze(list(range(1, x.rank - 1)))


def _batched(x: Expr) -> Expr:
    if not is_float(x.element):
        raise Unsupported("Graft pools only floats as PyTorch does")
    return x if x.rank == 4 else x.unsqueeze([0])


def _pooling(
    x: Expr, size: list[int], stride: list[int], padding: list[int], dilation: list[int], ceil: bool
) -> Sliding:
    size, stride, padding, dilation = (_per_axis(each, 2) for each in (size, stride or size, padding, dilation))
    return Sliding(x, size, stride, dilation, padding, padding, ceil)


@lowers(aten.max_pool2d_with_indices.default)
def max_pool(
    site: Site, x: Expr, size: list[int], stride: list[int], padding: list[int], dilation: list[int], ceil: bool
) -> list[Expr]:
    x = _batched(x)
    window = _pooling(x, size, stride, padding, dilation, ceil)
    taps = x.pooling_windows(window, x.like(-math.inf))
    top = taps.reduce("max", [-2, -1])
    # The last of the NaNs, or else the first of the greatest elements; never the padding.
    nowhere = site.index(2**62)
    positions = site.builder.positions(x.dims[2:]).unsqueeze([0, 1]).pooling_windows(window, nowhere)
    # In a window with a NaN the positions are complemented, which turns their order round.
    flip = top.not_equal(top).where(site.index(-1), site.index(0))
    is_top = taps.equal(top) | taps.not_equal(taps)
    best = is_top.where(positions.apply("xor", [flip]), nowhere).reduce("min", [-2, -1])
    return [top.reshape(site.dims), best.apply("xor", [flip]).reshape(site.dims)]


@lowers(aten.avg_pool2d.default)
def average_pool(
    site: Site,
    x: Expr,
    size: list[int],
    stride: list[int],
    padding: list[int],
    ceil: bool,
    count_padding: bool,
    divisor: int | None,
) -> Expr:
    x = _batched(x).widen()
    window = _pooling(x, size, stride, padding, [1], ceil)
    if divisor is None:
        return x.average_pool(window, count_padding).reshape(site.dims)
    return (x.pooling_windows(window, x.like(0)).reduce("sum", [-2, -1]) / divisor).reshape(site.dims)


@lowers(aten._adaptive_avg_pool2d.default)
def adaptive_average_pool(site: Site, x: Expr, size: list[Size]) -> Expr:
    rows, columns = map(fixed, size)
    return _batched(x).widen().adaptive_pool(2, rows, True).adaptive_pool(3, columns, True).reshape(site.dims)
