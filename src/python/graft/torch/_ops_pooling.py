"""Lowers pooling over two or three axes, and its gradients. PyTorch rewrites 1-D pooling as 2-D."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from graft._core import Dim, Expr, Sliding
from graft.torch._site import Site, Size, Unsupported, aten, fixed, is_float, lowers, per_axis, product


def _pools(two: Any, three: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Registers one lowering for an op's 2-D and 3-D forms. Its second argument is the number of pooled axes."""

    def register(lowering: Callable[..., Any]) -> Callable[..., Any]:
        for count, op in (2, two), (3, three):
            lowers(op.default)(lambda site, *args, count=count: lowering(site, count, *args))
        return lowering

    return register


def _batched(x: Expr, count: int) -> Expr:
    return x if x.rank == count + 2 else x.unsqueeze([0])


def _images(x: Expr, count: int) -> Expr:
    if not is_float(x.element):
        raise Unsupported("Graft pools only floats as PyTorch does")
    return _batched(x, count)


@dataclass(frozen=True)
class _Window:
    sizes: list[int]
    steps: list[int]
    padding: list[int]
    dilations: list[int]

    @staticmethod
    def of(count: int, size: list[int], stride: list[int], padding: list[int], dilation: list[int]) -> "_Window":
        return _Window(*(per_axis(each, count) for each in (size, stride or size, padding, dilation)))

    def over(self, x: Expr, ceil: bool) -> Sliding:
        return Sliding(x, self.sizes, self.steps, self.dilations, self.padding, self.padding, ceil)

    def overlap(self, axis: int) -> int:
        """Returns the greatest number of windows whose spans cover one element."""
        return (self.sizes[axis] - 1) * self.dilations[axis] // self.steps[axis] + 1

    def covering(self, y: Expr, axis: int, extent: Dim, fill: float) -> list[Expr]:
        """Maps `y`, which has an element per window along `axis`, back onto the `extent` positions of the input.

        In result 0, each position holds the element of the last window that starts at or before it. In result n, it
        holds that of the nth window before that one. Where there is no such window it holds `fill`.
        """
        step, low, overlap = self.steps[axis], self.padding[axis], self.overlap(axis)
        starts = (extent + low + step - 1) // step
        shifted = (y.pad_axis(axis + 2, Dim(n), starts - y.dims[axis + 2] - n, fill) for n in range(overlap))
        return [each.repeat_each(axis + 2, Dim(step)).slice(axis + 2, Dim(low), extent, 1) for each in shifted]


def _max_and_position(site: Site, taps: Expr, positions: Expr, axes: list[int]) -> list[Expr]:
    """Returns each window's maximum and its position: that of the last NaN, or else of the first maximum."""
    top = taps.reduce("max", axes)
    # In a window with a NaN the positions are complemented, which reverses their order.
    flip = top.not_equal(top).where(positions.like(-1), positions.like(0))
    is_top = taps.equal(top) | taps.not_equal(taps)
    best = is_top.where(positions.apply("xor", [flip]), _padding_position(positions)).reduce("min", axes)
    return [top.reshape(site.dims), best.apply("xor", [flip]).reshape(site.dims)]


def _padding_position(positions: Expr) -> Expr:
    """Returns the position given to padding, which is greater than every real position."""
    return positions.like(2**30 if positions.element == "i32" else 2**62)


def _pixel_positions(site: Site, dims: list[Dim]) -> Expr:
    """Returns each pixel's flat index in its channel: as i32 if that fits, since a vector holds twice as many."""
    positions = site.builder.positions(dims[2:]).unsqueeze([0, 1])
    count = product(dims[2:]).constant
    return positions.cast("i32") if count is not None and count < 2**30 else positions


@_pools(aten.max_pool2d_with_indices, aten.max_pool3d_with_indices)
def max_pool(
    site: Site, count: int, x: Expr, size: list[int], stride: list[int], low: list[int], dilation: list[int], ceil: bool
) -> list[Expr]:
    x = _images(x, count)
    window = _Window.of(count, size, stride, low, dilation).over(x, ceil)
    positions = _pixel_positions(site, x.dims)
    positions = positions.pooling_windows(window, _padding_position(positions))
    return _max_and_position(site, x.pooling_windows(window, x.like(-math.inf)), positions, list(range(-count, 0)))


def _scatter_to_pixels(site: Site, count: int, values: Expr, indices: Expr, combiner: str) -> Expr:
    """Scatters `values` to `indices`, which are flat positions within each channel.

    The scatter works with the channels last, which is the layout that tensors have between convolutions.
    """
    batch, channels, *extents = [Dim(1), *site.dims][-count - 2 :]

    def by_pixel(x: Expr) -> Expr:
        x = _batched(x, count)
        return x.transpose([0, *range(2, x.rank), 1]).reshape([batch, product(x.dims[2:]), channels])

    at = site.builder.positions([batch, product(extents), channels]).take_along(by_pixel(indices).not_negative(), 1)
    values = by_pixel(values).widen()
    y = values.like(0).broadcast_to([batch, *extents, channels]).scatter(at, values, combiner)
    return y.transpose([0, count + 1, *range(1, count + 1)]).reshape(site.dims)


@_pools(aten.max_pool2d_with_indices_backward, aten.max_pool3d_with_indices_backward)
def max_pool_backward(
    site: Site,
    count: int,
    gradient: Expr,
    _x: Expr,
    size: list[int],
    stride: list[int],
    low: list[int],
    dilation: list[int],
    _ceil: bool,
    indices: Expr,
) -> Expr:
    """If no windows overlap, compares each position with its window's index, which fuses. Otherwise it scatters."""
    window = _Window.of(count, size, stride, low, dilation)
    if any(window.overlap(axis) > 1 for axis in range(count)):
        return _scatter_to_pixels(site, count, gradient, indices, "add")
    dims = [Dim(1), *site.dims][-count - 2 :]
    own = _pixel_positions(site, dims)
    y, chosen = _batched(gradient, count), _batched(indices, count).wrapping_cast(own.element)
    for axis, extent in enumerate(dims[2:]):
        [y], [chosen] = window.covering(y, axis, extent, 0), window.covering(chosen, axis, extent, -1)
    return chosen.equal(own).where(y, y.like(0)).reshape(site.dims)


@_pools(aten.max_unpool2d, aten.max_unpool3d)
def max_unpool(site: Site, count: int, x: Expr, indices: Expr, *_sizes: object) -> Expr:
    return _scatter_to_pixels(site, count, x, indices, "replace")


@_pools(aten.avg_pool2d, aten.avg_pool3d)
def average_pool(
    site: Site,
    count: int,
    x: Expr,
    size: list[int],
    stride: list[int],
    low: list[int],
    ceil: bool,
    count_padding: bool,
    divisor: int | None,
) -> Expr:
    x = _images(x, count).widen()
    window = _Window.of(count, size, stride, low, [1]).over(x, ceil)
    if divisor is None:
        return x.average_pool(window, count_padding).reshape(site.dims)
    return (x.pooling_windows(window, x.like(0)).reduce("sum", list(range(-count, 0))) / divisor).reshape(site.dims)


@_pools(aten.avg_pool2d_backward, aten.avg_pool3d_backward)
def average_pool_backward(
    site: Site,
    count: int,
    gradient: Expr,
    _x: Expr,
    size: list[int],
    stride: list[int],
    padding: list[int],
    _ceil: bool,
    count_padding: bool,
    divisor: int | None,
) -> Expr:
    """Works one axis at a time, which is valid since a window's divisor is the product of its lengths."""
    window = _Window.of(count, size, stride, padding, [1])
    y = _images(gradient, count).widen()
    y = y if divisor is None else y / divisor
    for axis, extent in enumerate(site.dims[-count:]):
        length, step, low = window.sizes[axis], window.steps[axis], window.padding[axis]
        if divisor is None:
            counted = low if count_padding else 0
            start = site.positions(y.dims, axis + 2) * step - low
            y /= ((start + length).min(site.index(extent + counted)) - start.max(-counted)).cast(y.element)
        parts = window.covering(y, axis, extent, 0)
        if length % step:  # The earliest window ends within the step.
            past_start = (site.positions(parts[0].dims, axis + 2) + low).apply("rem", [site.index(step)])
            parts[-1] = (past_start < length % step).where(parts[-1], y.like(0))
        y = functools.reduce(operator.add, parts)
    return y.reshape(site.dims)


# Of `count` adaptive windows over `extent` elements, window i covers [floor(i e / c), ceil((i + 1) e / c)).
# The windows over an element are given by the same formula, with the two numbers exchanged.


def _adaptive_bounds(site: Site, extent: Dim, count: Dim) -> tuple[Expr, Expr]:
    """Returns the start and the exclusive end of each of the `count` windows."""
    scaled = site.builder.positions([count]) * site.index(extent)
    return scaled / site.index(count), (scaled + site.index(extent + count - 1)) / site.index(count)


def _adaptive_windows(site: Site, x: Expr, axis: int, count: Dim, fill: Expr) -> Expr:
    """Splits `axis` into an axis of `count` windows and an axis of their elements, padded with `fill`."""
    extent = x.dims[axis]
    if (extent % count).constant == 0:
        return x.reshape([*x.dims[:axis], count, extent // count, *x.dims[axis + 1 :]])
    first, end = (each.unsqueeze([1]) for each in _adaptive_bounds(site, extent, count))
    at = first + site.builder.positions([(extent + count - 1) // count + 1])
    return (at < end).unsqueeze(list(range(2, x.rank + 1 - axis))).where(x.take(at.min(end - 1), axis), fill)


@_pools(aten._adaptive_avg_pool2d, aten._adaptive_avg_pool3d)
def adaptive_average_pool(site: Site, count: int, x: Expr, sizes: list[Size]) -> Expr:
    x = _images(x, count).widen()
    for axis, size in enumerate(sizes, 2):
        x = x.adaptive_pool(axis, fixed(size), True)
    return x.reshape(site.dims)


@_pools(aten._adaptive_avg_pool2d_backward, aten._adaptive_avg_pool3d_backward)
def adaptive_average_pool_backward(site: Site, count: int, gradient: Expr, _x: Expr) -> Expr:
    y = _images(gradient, count).widen()
    for axis, extent in enumerate(site.dims[-count:], 2):
        first, end = _adaptive_bounds(site, extent, y.dims[axis])
        y /= (end - first).cast(y.element).unsqueeze(list(range(1, y.rank - axis)))
        sums = _adaptive_windows(site, y, axis, extent, y.like(0)).reduce("sum", [axis + 1])
        y = sums.reshape([*y.dims[:axis], extent, *y.dims[axis + 1 :]])
    return y.reshape(site.dims)


@_pools(aten.adaptive_max_pool2d, aten.adaptive_max_pool3d)
def adaptive_max_pool(site: Site, count: int, x: Expr, sizes: list[int]) -> list[Expr]:
    if 0 in sizes:
        return [site.full(0)] * 2
    taps = _images(x, count)
    positions = _pixel_positions(site, taps.dims)
    for axis, size in zip(range(2, 2 + 2 * count, 2), sizes, strict=True):
        taps = _adaptive_windows(site, taps, axis, Dim(fixed(size)), taps.like(-math.inf))
        positions = _adaptive_windows(site, positions, axis, Dim(fixed(size)), _padding_position(positions))
    return _max_and_position(site, taps, positions, list(range(3, 3 + 2 * count, 2)))


@_pools(aten.adaptive_max_pool2d_backward, aten.adaptive_max_pool3d_backward)
def adaptive_max_pool_backward(site: Site, count: int, gradient: Expr, _x: Expr, indices: Expr) -> Expr:
    return _scatter_to_pixels(site, count, gradient, indices, "add")
