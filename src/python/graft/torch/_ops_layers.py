"""Lowers matrix products, normalisation and attention."""

import math

from graft._core import Dim, Expr
from graft.torch._site import Operand, Site, Size, Unsupported, as_dim, aten, fixed, lowers


def _transposed(x: Expr) -> Expr:
    return x.transpose([*range(x.rank - 2), -1, -2])


@lowers(aten.mm.default, aten.bmm.default)
def matmul(_site: Site, a: Expr, b: Expr) -> Expr:
    return a @ b


@lowers(aten.addmm.default)
def addmm(site: Site, bias: Expr, a: Expr, b: Expr, beta: Operand, alpha: Operand) -> Expr:
    product = site.operand(a.unrounded_matmul(b)) * site.operand(alpha)
    return product if beta == 0 else product + site.operand(bias) * site.operand(beta)


@lowers(aten.addmv.default)
def addmv(site: Site, bias: Expr, a: Expr, vector: Expr, beta: Operand, alpha: Operand) -> Expr:
    return addmm(site, bias.unsqueeze([-1]), a, vector.unsqueeze([-1]), beta, alpha).reshape(site.dims)


@lowers(aten.addbmm.default)
def addbmm(site: Site, bias: Expr, a: Expr, b: Expr, beta: Operand, alpha: Operand) -> Expr:
    """Folds the batch axis into the contracted axis, which makes this one `addmm`."""
    rows, depth, columns = a.dims[1], a.dims[0] * a.dims[2], b.dims[2]
    return addmm(site, bias, a.transpose([1, 0, 2]).reshape([rows, depth]), b.reshape([depth, columns]), beta, alpha)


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


# PyTorch's decomposition of attention returns the weights in place of their log-sum-exp, which the
# backward op needs. So both the forward and the backward op are lowered here.


def _attention_scale(site: Site, query: Expr, scale: float | None) -> Expr:
    if scale is not None:
        return query.like(scale)
    return query.like(1) / site.builder.scalar(query.element, query.dims[-1]).apply("sqrt")


def _repeat_heads(x: Expr, query: Expr) -> Expr:
    """Repeats the heads of keys or values to match those of `query`, for grouped-query attention."""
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
    query, key, value = query.widen(), _repeat_heads(key, query), _repeat_heads(value, query)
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
    keys, values = _repeat_heads(key, query), _repeat_heads(value, query)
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
