"""Lowers sorting, order statistics and searching. NaN sorts last, and sorts are stable."""

from graft._core import Expr
from graft.torch._site import Operand, Site, Size, Unsupported, as_dim, aten, fixed, lowers, product, with_an_axis

# Up to this length, comparing all pairs of a row in vectors is quicker than PyTorch's selection.
_SHORT_ROW = 32


def _ranks(site: Site, x: Expr, axis: int) -> Expr:
    """Returns each element's position in its sorted row, by comparing all pairs of elements."""
    axis %= x.rank
    x = x.cast("i32") if x.element == "bool" else x.widen()
    other, own = x.unsqueeze([axis]), x.unsqueeze([axis + 1])
    dims = [*x.dims[: axis + 1], *x.dims[axis:]]
    is_earlier = site.positions(dims, axis + 1).cast("i32") < site.positions(dims, axis).cast("i32")
    is_less = (other < own) | (own.not_equal(own) & other.equal(other))
    is_at_most = (other <= own) | own.not_equal(own)
    return (is_less | (is_at_most & is_earlier)).cast("i32").reduce("sum", [axis + 1]).reshape(x.dims)


def _select(site: Site, x: Expr, axis: int, rank: Expr) -> list[Expr]:
    """Returns the element of each row that would be at `rank` after sorting, and its position in the row."""
    if not 0 < (x.dims[axis].constant or 0) <= _SHORT_ROW:
        raise Unsupported(f"Graft selects only from rows of a fixed length up to {_SHORT_ROW}, where it is quicker")
    is_chosen = _ranks(site, x, axis).equal(rank.cast("i32"))
    at = (site.positions(x.dims, axis).cast("i32") * is_chosen.cast("i32")).reduce("sum", [axis]).cast("i64")
    return [x.take_along(at, axis).reshape(site.dims), at.reshape(site.dims)]


@lowers(aten.sort.default)
def sort(site: Site, x: Expr, axis: int, descending: bool) -> list[Expr]:
    x = with_an_axis(x)
    order = x.argsort(axis, descending)
    return [x.take_along(order, axis).reshape(site.dims), order.reshape(site.dims)]


@lowers(aten.sort.stable)
def stable_sort(site: Site, x: Expr, _stable: bool | None, axis: int, descending: bool) -> list[Expr]:
    return sort(site, x, axis, descending)


@lowers(aten.topk.default)
def top_k(site: Site, x: Expr, k: Size, axis: int, largest: bool, _sorted: bool) -> list[Expr]:
    if x.rank == 0:
        return [x, site.index(0)]
    return x.top_k(axis, as_dim(k), largest)


@lowers(aten.kthvalue.default)
def kth_value(site: Site, x: Expr, k: Size, axis: int, _keep_dims: bool) -> list[Expr]:
    return _select(site, with_an_axis(x), axis, site.index(k) - 1)


def _median(site: Site, x: Expr, axis: int | None, skips_nan: bool) -> Expr | list[Expr]:
    """Returns the lower median and its position. Without an axis, returns only the median of all elements."""
    if axis is None:
        return _median_along(site, x.reshape([product(x.dims)]), 0, skips_nan)[0]
    return _median_along(site, with_an_axis(x), axis, skips_nan)


def _median_along(site: Site, x: Expr, axis: int, skips_nan: bool) -> list[Expr]:
    numbers = x.equal(x).cast("i64").reduce("sum", [axis])
    rank = (numbers - 1).max(0) / 2
    if not skips_nan:  # The first NaN comes straight after the numbers.
        rank = (numbers < site.index(x.dims[axis])).where(numbers, rank)
    return _select(site, x, axis, rank)


@lowers(aten.median.default, aten.median.dim)
def median(site: Site, x: Expr, axis: int | None = None, _keep_dims: bool = False) -> Expr | list[Expr]:
    return _median(site, x, axis, skips_nan=False)


@lowers(aten.nanmedian.default, aten.nanmedian.dim)
def median_of_numbers(site: Site, x: Expr, axis: int | None = None, _keep_dims: bool = False) -> Expr | list[Expr]:
    return _median(site, x, axis, skips_nan=True)


@lowers(aten.searchsorted.Tensor, aten.searchsorted.Scalar)
def search_sorted(
    site: Site, bounds: Expr, x: Operand, _out_int32: bool, right: bool, side: str | None, sorter: Expr | None
) -> Expr:
    """Lowers to a fully unrolled binary search."""
    if sorter is not None:
        bounds = bounds.take_along(sorter.not_negative(), -1)
    bounds, x = (site.operand(each, site.common_element()) for each in (bounds, x))
    count = fixed(bounds.dims[-1])
    low, high = (site.index(each).broadcast_to(site.dims) for each in (0, count))
    for _ in range(count.bit_length()):
        middle = (low + high).apply("shr", [site.index(1)])
        at = middle.min(count - 1)
        bound = bounds.take(at, 0) if bounds.rank == 1 else bounds.take_along(at, -1)
        stays = (bound > x if right or side == "right" else bound >= x) | low.equal(high)
        low, high = stays.where(low, middle + 1), stays.where(middle, high)
    return low


@lowers(aten.bucketize.Tensor, aten.bucketize.Scalar)
def bucketize(site: Site, x: Operand, bounds: Expr, out_int32: bool, right: bool) -> Expr:
    return search_sorted(site, bounds, x, out_int32, right, None, None)
