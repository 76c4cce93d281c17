"""Ops that move elements to places that tensors decide."""

from graft._core import Dim, Expr
from graft.torch._site import Operand, Site, Size, Unsupported, aten, lowers


def _with_an_axis(x: Expr) -> Expr:
    return x if x.rank else x.unsqueeze([0])


@lowers(aten.embedding.default)
def embedding(_site: Site, table: Expr, indices: Expr, *_for_backward: object) -> Expr:
    return table.take(indices.not_negative(), 0)


@lowers(aten.index_select.default)
def index_select(site: Site, x: Expr, axis: int, indices: Expr) -> Expr:
    return _with_an_axis(x).take(indices.not_negative(), axis).reshape(site.dims)


@lowers(aten.gather.default)
def gather(site: Site, x: Expr, axis: int, indices: Expr, _sparse_grad: bool) -> Expr:
    return _with_an_axis(x).take_along(_with_an_axis(indices.not_negative()), axis).reshape(site.dims)


@lowers(aten.index.Tensor, aten._unsafe_index.Tensor)
def index(_site: Site, x: Expr, indices: list[Expr | None]) -> Expr:
    """NumPy's rule: the axes of the indices replace adjacent indexed axes, and else come first."""
    given = {axis: each for axis, each in enumerate(indices) if each is not None}
    if any(each.element in ("bool", "u8") for each in given.values()):
        raise Unsupported("the number of elements that a mask picks depends on the data")
    together = sum((each.cast("i64") for each in given.values()), next(iter(given.values())).cast("i64"))
    first = min(given) if max(given) - min(given) + 1 == len(given) else 0
    free = (axis for axis in range(x.rank + together.rank) if not first <= axis < first + together.rank)
    sources = [-1 if axis in given else next(free) for axis in range(x.rank)]
    return x.gather([each.broadcast_to(together.dims) for each in given.values()], first, sources)


@lowers(aten.index_put.default, aten._unsafe_index_put.default)
def index_put(site: Site, x: Expr, indices: list[Expr | None], values: Expr, accumulate: bool) -> Expr:
    mask = indices[0]
    if len(indices) == 1 and mask is not None and mask.element == "bool" and values.rank == 0:
        return mask.unsqueeze(list(range(mask.rank, x.rank))).where(x + values if accumulate else values, x)
    at = index(site, site.builder.positions(x.dims), indices)
    values = values.reshape(values.dims[max(values.rank - at.rank, 0) :]).broadcast_to(at.dims)
    return site.operand(x).scatter(at, site.operand(values), "add" if accumulate else "replace")


def _put_slices(site: Site, x: Expr, axis: int, indices: Expr, source: Expr, combiner: str) -> Expr:
    x = _with_an_axis(site.operand(x))
    at = site.builder.positions(x.dims).take(_with_an_axis(indices), axis)
    return x.scatter(at, source.broadcast_to(at.dims), combiner).reshape(site.dims)


# PyTorch's decompositions of these three take a negative index in all. Its kernels take one only to fill.


@lowers(aten.index_add.default)
def index_add(site: Site, x: Expr, axis: int, indices: Expr, source: Expr, alpha: Operand) -> Expr:
    if site.element == "bool":
        return _put_slices(site, x, axis, indices.not_negative(), source & site.operand(alpha), "max")
    return _put_slices(site, x, axis, indices.not_negative(), site.operand(source) * site.promoted(alpha), "add")


@lowers(aten.index_copy.default)
def index_copy(site: Site, x: Expr, axis: int, indices: Expr, source: Expr) -> Expr:
    return _put_slices(site, x, axis, indices.not_negative(), site.operand(source), "replace")


@lowers(aten.index_fill.int_Scalar, aten.index_fill.int_Tensor)
def index_fill(site: Site, x: Expr, axis: int, indices: Expr, value: Operand) -> Expr:
    return _put_slices(site, x, axis, indices.cast("i64"), site.operand(value), "replace")


def _scatter(site: Site, x: Expr, axis: int, indices: Expr, source: Operand, combiner: str) -> Expr:
    x, indices = _with_an_axis(site.operand(x)), _with_an_axis(indices.not_negative())
    updates = site.operand(source)
    for each in range(updates.rank):
        updates = updates.slice(each, Dim(0), indices.dims[each], 1)
    at = site.builder.positions(x.dims).take_along(indices, axis)
    return x.scatter(at, updates.broadcast_to(at.dims), combiner).reshape(site.dims)


@lowers(aten.scatter.src, aten.scatter.value)
def scatter(site: Site, x: Expr, axis: int, indices: Expr, source: Operand) -> Expr:
    return _scatter(site, x, axis, indices, source, "replace")


@lowers(aten.scatter_add.default)
def scatter_add(site: Site, x: Expr, axis: int, indices: Expr, source: Expr) -> Expr:
    return _scatter(site, x, axis, indices, source, "add")


@lowers(aten.scatter_reduce.two)
def scatter_reduce(site: Site, x: Expr, axis: int, indices: Expr, source: Expr, how: str, include_self: bool) -> Expr:
    combiners = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min"}
    if how not in combiners or not include_self:
        raise Unsupported("Graft's scatter has no mean, and always includes the destination")
    return _scatter(site, x, axis, indices, source, combiners[how])


@lowers(aten.nll_loss_backward.default)
def nll_loss_backward(
    site: Site,
    gradient: Expr,
    scores: Expr,
    target: Expr,
    weight: Expr | None,
    reduction: int,
    ignored: Size,
    total_weight: Expr,
) -> Expr:
    """A comparison, which fuses, where PyTorch's decomposition has a scatter. The forward op checked the targets."""
    mean = 1
    gradient = gradient.widen() / total_weight.widen() if reduction == mean else gradient.widen()
    gradient, target = (x.unsqueeze([-1]) if scores.rank == 2 else x for x in (gradient, target.cast("i64")))
    is_target = site.positions(scores.dims, -1).equal(target) & target.not_equal(site.index(ignored))
    loss = gradient.apply("neg") if weight is None else gradient.apply("neg") * weight.widen()
    return is_target.where(loss, loss.like(0))
