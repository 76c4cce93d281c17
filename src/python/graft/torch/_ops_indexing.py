"""Lowers gathers and scatters: ops whose element positions are given by tensors."""

from collections.abc import Callable

from graft._core import Dim, Expr
from graft.torch._site import Operand, Site, Size, Unsupported, aten, fixed, is_float, lowers, product, with_an_axis


@lowers(aten.embedding.default)
def embedding(_site: Site, table: Expr, indices: Expr, *_for_backward: object) -> Expr:
    return table.take(indices.not_negative(), 0)


@lowers(aten.index_select.default)
def index_select(site: Site, x: Expr, axis: int, indices: Expr) -> Expr:
    return with_an_axis(x).take(indices.not_negative(), axis).reshape(site.dims)


@lowers(aten.gather.default)
def gather(site: Site, x: Expr, axis: int, indices: Expr, _sparse_grad: bool) -> Expr:
    return with_an_axis(x).take_along(with_an_axis(indices.not_negative()), axis).reshape(site.dims)


@lowers(aten.index.Tensor, aten._unsafe_index.Tensor)
def index(_site: Site, x: Expr, indices: list[Expr | None]) -> Expr:
    """Follows NumPy's advanced indexing: the indices' axes replace the indexed axes if adjacent, else come first."""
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
    """Scatters whole slices of `source` into `x`, at `indices` along `axis`."""
    x = with_an_axis(site.operand(x))
    at = site.builder.positions(x.dims).take(with_an_axis(indices), axis)
    return x.scatter(at, source.broadcast_to(at.dims), combiner).reshape(site.dims)


# PyTorch's decompositions of the next three ops accept a negative index. Of its kernels, only `index_fill` does.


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
    x, indices = with_an_axis(site.operand(x)), with_an_axis(indices.not_negative())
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


@lowers(aten.scatter.reduce, aten.scatter.value_reduce)
def scatter_and_combine(site: Site, x: Expr, axis: int, indices: Expr, source: Operand, how: str) -> Expr:
    return scatter_reduce(site, x, axis, indices, site.promoted(source), "sum" if how == "add" else "prod", True)


def _reduce_into(
    site: Site, put: Callable[[Expr, Expr, str], Expr], x: Expr, source: Expr, how: str, include_self: bool
) -> Expr:
    """Lowers a scatter with the reduction `how`. `put(destination, updates, combiner)` does one scatter."""
    x, source = site.operand(x), site.operand(source)
    if site.element == "bool":
        if how == "mean":
            raise Unsupported("bools have no mean")
        how = {"sum": "amax", "prod": "amin"}.get(how, how)
    combiner = {"sum": "add", "mean": "add", "prod": "mul", "amax": "max", "amin": "min"}[how]
    if not include_self:  # Reset the updated elements: to the identity, or for max and min to any update.
        start = source if combiner in ("max", "min") else source.like(1 if combiner == "mul" else 0)
        x = put(x, start, "replace")
    y = put(x, source, combiner)
    if how != "mean":
        return y
    counts = put(x.like(float(include_self)).broadcast_to(x.dims), x.like(1), "add").max(1)
    return y / counts if is_float(y.element) else y.floor_divide(counts)


@lowers(aten.scatter_reduce.two)
def scatter_reduce(site: Site, x: Expr, axis: int, indices: Expr, source: Expr, how: str, include_self: bool) -> Expr:
    def put(destination: Expr, updates: Expr, combiner: str) -> Expr:
        return _scatter(site, destination, axis, indices, updates, combiner)

    return _reduce_into(site, put, x, source, how, include_self)


@lowers(aten.index_reduce.default)
def index_reduce(site: Site, x: Expr, axis: int, indices: Expr, source: Expr, how: str, include_self: bool) -> Expr:
    def put(destination: Expr, updates: Expr, combiner: str) -> Expr:
        return _put_slices(site, destination, axis, indices.not_negative(), updates, combiner)

    return _reduce_into(site, put, x, source, how, include_self)


@lowers(aten.put.default)
def put_flat(site: Site, x: Expr, indices: Expr, source: Expr, accumulate: bool) -> Expr:
    combiner = "replace" if not accumulate else "max" if site.element == "bool" else "add"
    return site.operand(x).scatter(indices, site.operand(source).reshape(indices.dims), combiner)


@lowers(aten.masked_scatter.default)
def masked_scatter(site: Site, x: Expr, mask: Expr, source: Expr) -> Expr:
    if product(source.dims).constant == 0:
        raise Unsupported("there are no elements")
    mask = mask.broadcast_to(site.dims)
    taken = mask.cast("i64").reshape([product(site.dims)]).cumsum(0).reshape(site.dims)
    return mask.where(source.reshape([product(source.dims)]).take((taken - 1).max(0), 0), x)


@lowers(aten.masked_scatter_backward.default)
def masked_scatter_backward(site: Site, gradient: Expr, mask: Expr, _sizes: list[Size]) -> Expr:
    """Packs the gradient's masked elements. The others are scattered to a spare last element, which is dropped."""
    mask, count = mask.broadcast_to(gradient.dims).reshape([product(gradient.dims)]), product(site.dims)
    at = mask.where(mask.cast("i64").cumsum(0) - 1, site.index(count))
    packed = site.full(0, [count + 1]).scatter(at, gradient.reshape(at.dims), "replace")
    return packed.slice(0, Dim(0), count, 1).reshape(site.dims)


@lowers(
    aten.replication_pad1d_backward.default,
    aten.replication_pad2d_backward.default,
    aten.replication_pad3d_backward.default,
)
def replication_pad_backward(site: Site, gradient: Expr, _x: Expr, amounts: list[Size]) -> Expr:
    """The padding on each side is summed into the nearest element that was not cropped."""
    y = gradient.widen()
    for i, (low, high) in enumerate(zip(map(fixed, amounts[0::2]), map(fixed, amounts[1::2]), strict=True)):
        axis = y.rank - 1 - i
        before, after = Dim(max(low, 0)), Dim(max(high, 0))
        length = y.dims[axis] - before - after
        if min(low, high) < 0 and fixed(length) < 1:
            raise Unsupported("it crops the whole axis")
        at = site.positions([*y.dims[:axis], length, *y.dims[axis + 1 :]], axis)
        inside = y.slice(axis, before, length, 1)
        for edge, start, count in (Dim(0), Dim(0), before), (length - 1, before + length, after):
            total = y.slice(axis, start, count, 1).reduce("sum", [axis])
            inside += at.equal(site.index(edge)).where(total, y.like(0))
        y = inside.pad_axis(axis, before - low, after - high, 0)
    return y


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
    """Uses a comparison, which fuses, where PyTorch's decomposition scatters. The forward op checked the targets."""
    mean = 1
    gradient = gradient.widen() / total_weight.widen() if reduction == mean else gradient.widen()
    gradient, target = (x.unsqueeze([-1]) if scores.rank == 2 else x for x in (gradient, target.cast("i64")))
    is_target = site.positions(scores.dims, -1).equal(target) & target.not_equal(site.index(ignored))
    loss = gradient.apply("neg") if weight is None else gradient.apply("neg") * weight.widen()
    return is_target.where(loss, loss.like(0))
