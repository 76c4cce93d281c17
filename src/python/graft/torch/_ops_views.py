"""Lowers views, slices, padding and concatenation: ops whose element positions depend only on shapes."""

from graft._core import Dim, Expr
from graft.torch._layout import Layout, is_dense
from graft.torch._site import Operand, Site, Size, Unsupported, as_dim, as_dims, aten, fixed, lowers, prims, product


def _wrap_negative(position: Size, extent: Dim) -> Dim:
    """Adds `extent` to a negative position. For most positions the sign is known, and the formula folds."""
    if isinstance(position, int):
        position = max(-(2**56), min(position, 2**56))
    is_negative = (as_dim(position) * -1).max(0).min(1)
    return as_dim(position) + is_negative * extent


def _slice_start(start: Size | None, extent: Dim) -> Dim:
    return _wrap_negative(start or 0, extent).max(0)


@lowers(
    aten.alias.default,
    aten.view.default,
    aten.view_copy.default,
    aten._unsafe_view.default,
    aten.squeeze.dims,
    aten.unsqueeze.default,
)
def reshape(site: Site, x: Expr, *_how: object) -> Expr:
    return x.reshape(site.dims)


def _memory_orders(
    site: Site, sizes: list[Size], strides: list[Size], offset: Size | None, x: Expr
) -> tuple[Layout, Layout]:
    """Returns the layouts of `x` and of an `as_strided` view of it.

    The view must hold each element of `x` exactly once, as it does after a global pooling.
    """
    inner_first: list[int] = []
    pending = [axis for axis, size in enumerate(sizes) if as_dim(size).constant != 1]
    step = Dim(1)
    while (axis := next((each for each in pending if as_dim(strides[each]) == step), None)) is not None:
        pending.remove(axis)
        inner_first.append(axis)
        step *= sizes[axis]
    starts_there = offset is None or as_dim(offset).constant == 0
    if pending or step != product(x.dims) or not starts_there or not is_dense(site.examples[0]):
        raise Unsupported("it reads its operand's storage")
    units = [axis for axis in range(len(sizes)) if axis not in inner_first]
    return Layout.of(site.examples[0]), Layout((*units, *reversed(inner_first)))


def _reinterpret(x: Expr, old: Layout, dims: list[Dim], new: Layout) -> Expr:
    """Reads the memory of `x`, laid out as `old`, as a tensor of shape `dims` laid out as `new`."""
    return x.transpose(old.order).reshape([dims[axis] for axis in new.order]).transpose(new.inverse)


@lowers(aten.as_strided.default)
def strided(site: Site, x: Expr, sizes: list[Size], strides: list[Size], offset: Size | None) -> Expr:
    whole, view = _memory_orders(site, sizes, strides, offset, x)
    return _reinterpret(x, whole, site.dims, view)


@lowers(aten.as_strided_scatter.default)
def strided_scatter(
    site: Site, x: Expr, part: Expr, sizes: list[Size], strides: list[Size], offset: Size | None
) -> Expr:
    whole, view = _memory_orders(site, sizes, strides, offset, x)
    return _reinterpret(part, view, x.dims, whole)


@lowers(aten.expand.default)
def expand(site: Site, x: Expr, *_how: object) -> Expr:
    return x.broadcast_to(site.dims)


@lowers(prims.broadcast_in_dim.default)
def broadcast_in_dim(site: Site, x: Expr, shape: list[Size], axes: list[int]) -> Expr:
    return x.unsqueeze([axis for axis in range(len(shape)) if axis not in axes]).broadcast_to(site.dims)


@lowers(aten.permute.default, aten.permute_copy.default)
def permute(_site: Site, x: Expr, axes: list[int]) -> Expr:
    return x.transpose(axes)


@lowers(aten.slice.Tensor)
def slice_(site: Site, x: Expr, axis: int, start: Size | None, _end: Size | None, step: Size) -> Expr:
    return x.slice(axis, _slice_start(start, x.dims[axis]), site.dims[axis], fixed(step))


@lowers(aten.narrow_copy.default)
def narrow(site: Site, x: Expr, axis: int, start: Size, _length: Size) -> Expr:
    return slice_(site, x, axis, start, None, 1)


@lowers(aten.select.int)
def select(site: Site, x: Expr, axis: int, position: Size) -> Expr:
    return x.slice(axis, _wrap_negative(position, x.dims[axis]), Dim(1), 1).reshape(site.dims)


@lowers(aten.split_with_sizes.default)
def split(site: Site, x: Expr, _sizes: list[Size], axis: int) -> list[Expr]:
    pieces, start = [], Dim(0)
    for _, dims in site.results:
        pieces.append(x.slice(axis, start, dims[axis], 1))
        start += dims[axis]
    return pieces


@lowers(aten.unbind_copy.int)
def unbind(site: Site, x: Expr, axis: int) -> list[Expr]:
    return [select(site, x, axis, position) for position in range(len(site.results))]


@lowers(aten.unfold.default)
def unfold(site: Site, x: Expr, axis: int, size: int, step: int) -> Expr:
    if x.rank == 0 or size == 0:
        return x.broadcast_to(site.dims) if size else site.full(0)
    axis, last = axis % x.rank, x.rank - 1
    windows = x.transpose([*range(axis), *range(axis + 1, x.rank), axis]).windows([fixed(size)], [fixed(step)], [1])
    return windows.transpose([*range(axis), last, *range(axis, last), last + 1])


def _diagonal(site: Site, x: Expr, length: Dim, offset: int, rows: int, columns: int) -> Expr:
    rows, columns = rows % x.rank, columns % x.rank
    others = [axis for axis in range(x.rank) if axis not in (rows, columns)]
    along = site.builder.positions([length])
    indices = [along + max(-offset, 0), along + max(offset, 0)]
    return x.transpose([*others, rows, columns]).gather(indices, len(others), [*range(len(others)), -1, -1])


@lowers(aten.diagonal.default)
def diagonal(site: Site, x: Expr, offset: int, rows: int, columns: int) -> Expr:
    return _diagonal(site, x, site.dims[-1], offset, rows, columns)


@lowers(aten.diagonal_scatter.default)
def diagonal_scatter(site: Site, x: Expr, part: Expr, offset: int, rows: int, columns: int) -> Expr:
    at = _diagonal(site, site.builder.positions(x.dims), part.dims[-1], offset, rows, columns)
    return x.scatter(at, part.cast(x.element), "replace")


@lowers(aten.cat.default)
def concatenate(site: Site, parts: list[Expr], axis: int) -> Expr:
    # A vector of no elements may stand among tensors of any rank.
    kept = [part.cast(site.element) for part in parts if part.rank > 1 or part.dims[0].constant != 0]
    return Expr.concat(kept, axis) if kept else site.full(0)


@lowers(aten.flip.default)
def flip(_site: Site, x: Expr, axes: list[int]) -> Expr:
    for axis in axes if x.rank else []:
        x = x.flip(axis)
    return x


@lowers(aten.repeat.default)
def repeat(_site: Site, x: Expr, counts: list[Size]) -> Expr:
    return x.unsqueeze(list(range(len(counts) - x.rank))).tile(as_dims(counts))


@lowers(aten.constant_pad_nd.default)
def pad(site: Site, x: Expr, amounts: list[Size], value: Operand) -> Expr:
    from_last = as_dims([*amounts, *[0] * (2 * x.rank - len(amounts))])
    return x.pad(from_last[0::2][::-1], from_last[1::2][::-1], site.operand(value, x.element))


@lowers(aten.slice_scatter.default)
def slice_scatter(
    site: Site, x: Expr, part: Expr, axis: int, start: Size | None, _end: Size | None, step: Size
) -> Expr:
    extent, length, step = x.dims[axis], part.dims[axis], fixed(step)
    if length.constant == 0:
        return x
    first = _slice_start(start, extent).min(extent)
    part = part.cast(x.element)
    if step == 1:
        after = x.slice(axis, first + length, extent - first - length, 1)
        return Expr.concat([x.slice(axis, Dim(0), first, 1), part, after], axis)
    offset = site.positions(x.dims, axis) - site.index(first)
    is_replaced = (
        (offset >= 0) & (offset < site.index(length * step)) & offset.apply("rem", [site.index(step)]).equal(0)
    )
    low, high = as_dims([0] * x.rank), as_dims([0] * x.rank)
    low[axis], high[axis] = first, extent - first - length * step
    return is_replaced.where(part.repeat_each(axis, Dim(step)).pad(low, high, part.like(0)), x)
