"""Lowers reductions, scans and softmax."""

import math
from typing import Any

from graft._core import Dim, Expr
from graft.torch._site import Operand, Site, aten, lowers, prims, product

Axes = int | list[int] | None


def _axes(x: Expr, axes: Axes) -> list[int]:
    """Returns the axes to reduce. `None` and `[]` mean all axes. A tensor of rank 0 has none, whatever `axes` says."""
    if axes is None or axes == [] or x.rank == 0:
        return list(range(x.rank))
    return [axes] if isinstance(axes, int) else axes


def _reduction(kind: str, *ops: Any) -> None:
    @lowers(*ops)
    def lower(site: Site, x: Expr, axes: Axes = None, _keep_dims: bool = False) -> Expr:
        if not kind.startswith("arg"):
            x = site.operand(site.operand(x, site.element))
        return x.reduce(kind, _axes(x, axes)).reshape(site.dims)


_reduction("sum", aten.sum.dim_IntList, prims.sum.default)
_reduction("product", aten.prod.default, aten.prod.dim_int)
_reduction("max", aten.amax.default, aten.max.default)
_reduction("min", aten.amin.default, aten.min.default)
_reduction("argmax", aten.argmax.default)
_reduction("argmin", aten.argmin.default)


@lowers(aten.any.default, aten.any.dim, aten.any.dims)
def any_(site: Site, x: Expr, axes: Axes = None, _keep_dims: bool = False) -> Expr:
    return x.cast("bool").reduce("max", [] if axes == [] else _axes(x, axes)).reshape(site.dims)


@lowers(aten.max.dim)
def max_and_position(site: Site, x: Expr, axis: int, _keep_dims: bool) -> list[Expr]:
    return [x.reduce(kind, _axes(x, axis)).reshape(site.dims) for kind in ("max", "argmax")]


@lowers(aten.min.dim)
def min_and_position(site: Site, x: Expr, axis: int, _keep_dims: bool) -> list[Expr]:
    return [x.reduce(kind, _axes(x, axis)).reshape(site.dims) for kind in ("min", "argmin")]


@lowers(aten.mean.default, aten.mean.dim)
def mean(site: Site, x: Expr, axes: Axes = None, _keep_dims: bool = False) -> Expr:
    return site.operand(x).mean(_axes(x, axes)).reshape(site.dims)


@lowers(aten.var_mean.correction)
def variance_and_mean(site: Site, x: Expr, axes: Axes, correction: Operand | None, _keep_dims: bool) -> list[Expr]:
    # PyTorch's CPU kernel sums in f64, where no square overflows or vanishes. Batch norm keeps to
    # f32, like the other normalisations, since that is three times as fast.
    in_f64 = x.element in ("f32", "bf16") and not site.on_gpu and "batch_norm" not in site.origin
    x, axes = x.cast("f64") if in_f64 else x.widen(), _axes(x, axes)
    count = product([x.dims[axis] for axis in axes])
    average = x.mean(axes)
    centred = x - average
    degrees = site.builder.scalar(x.element, count) - site.operand(1 if correction is None else correction, x.element)
    variance = (centred * centred).reduce("sum", axes) / degrees.max(0)
    return [variance.reshape(site.dims), average.reshape(site.dims)]


@lowers(aten.var.correction, prims.var.default)
def variance(site: Site, x: Expr, axes: Axes, correction: Operand | None, keep_dims: bool = False) -> Expr:
    return variance_and_mean(site, x, axes, correction, keep_dims)[0]


@lowers(aten.std_mean.correction)
def deviation_and_mean(site: Site, x: Expr, axes: Axes, correction: Operand | None, keep_dims: bool) -> list[Expr]:
    square, average = variance_and_mean(site, x, axes, correction, keep_dims)
    return [square.apply("sqrt"), average]


@lowers(aten.std.correction)
def deviation(site: Site, x: Expr, axes: Axes, correction: Operand | None, keep_dims: bool) -> Expr:
    return deviation_and_mean(site, x, axes, correction, keep_dims)[0]


@lowers(aten.cumsum.default)
def cumsum(site: Site, x: Expr, axis: int) -> Expr:
    x = site.operand(x, site.element)
    return x.cumsum(axis) if x.rank else x


@lowers(aten.cumprod.default)
def cumprod(site: Site, x: Expr, axis: int) -> Expr:
    x = site.operand(x, site.element)
    return x.cumprod(axis) if x.rank else x


@lowers(aten._cdist_forward.default)
def distances(_site: Site, a: Expr, b: Expr, p: float, _mode: int | None) -> Expr:
    gaps = (a.widen().unsqueeze([-2]) - b.widen().unsqueeze([-3])).apply("abs")
    if p == 0:
        total = gaps.apply("ceil").min(1).reduce("sum", [-1])
    elif p == math.inf:
        total = gaps.reduce("max", [-1]).max(0)
    elif p == 2:
        total = (gaps * gaps).reduce("sum", [-1]).apply("sqrt")
    else:
        total = gaps.power(gaps.like(p)).reduce("sum", [-1]).power(gaps.like(1 / p))
    return total.reshape(total.dims[:-1])


@lowers(aten._softmax.default)
def softmax(site: Site, x: Expr, axis: int, _half_to_float: bool) -> Expr:
    return site.operand(x).reshape(x.dims or [Dim(1)]).softmax(axis).reshape(site.dims)


@lowers(aten._log_softmax.default)
def log_softmax(site: Site, x: Expr, axis: int, _half_to_float: bool) -> Expr:
    return site.operand(x).reshape(x.dims or [Dim(1)]).log_softmax(axis).reshape(site.dims)
