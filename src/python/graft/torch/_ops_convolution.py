"""Lowers convolutions and their gradients."""

import math
from dataclasses import dataclass, replace

from graft._core import Dim, Expr, Sliding
from graft.torch._site import Site, Size, aten, fixed, lowers, per_axis, product


@dataclass(frozen=True)
class _Filter:
    """The geometry of a convolution. Each list has an entry for each spatial axis."""

    sizes: list[int]
    steps: list[int]
    padding: list[int]
    dilations: list[int]
    groups: int

    @staticmethod
    def of(weight: Expr, stride: list[Size], padding: list[Size], dilation: list[Size], groups: Size) -> "_Filter":
        sizes, steps, low, dilations = (
            per_axis(each, weight.rank - 2) for each in (weight.dims[2:], stride, padding, dilation)
        )
        return _Filter(sizes, steps, low, dilations, fixed(groups))

    def over(self, x: Expr, less_high: list[int]) -> Sliding:
        """Returns the window that slides over `x`, with `less_high` taken off the padding at the end of each axis."""
        high = [amount - less for amount, less in zip(self.padding, less_high, strict=True)]
        return Sliding(x, self.sizes, self.steps, self.dilations, self.padding, high, False)

    def reach(self, axis: int, windows: Dim) -> Dim:
        """Returns the length of the padded axis that `windows` consecutive windows span."""
        return (windows - 1) * self.steps[axis] + (self.sizes[axis] - 1) * self.dilations[axis] + 1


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
    how = _Filter.of(weight, stride, padding, dilation, groups)
    extra = per_axis(output_padding if transposed else [0], x.rank - 2)
    convolve = x.convolve_transposed if transposed else x.convolve
    y = convolve(weight, how.groups, how.over(x, extra), bias is not None)
    return y if bias is None else site.operand(y) + site.operand(bias).unsqueeze(list(range(1, x.rank - 1)))


def _input_gradient(gradient: Expr, dims: list[Dim], weight: Expr, how: _Filter) -> Expr:
    """Returns the input's gradient: a transposed convolution, with zeros for the tail that no window reaches."""
    unreached = []
    for axis, (size, windows) in enumerate(zip(dims[2:], gradient.dims[2:], strict=True)):
        count = (size + 2 * how.padding[axis] - how.reach(axis, windows)).constant
        unreached.append(how.steps[axis] - 1 if count is None else count)
    y = gradient.convolve_transposed(weight, how.groups, how.over(gradient, unreached), False)
    for axis in range(2, y.rank):
        y = y.slice(axis, Dim(0), dims[axis], 1)
    return y


def _by_pixel(x: Expr) -> Expr:
    """Reshapes images to [pixels of all images, channels]."""
    return x.transpose([0, *range(2, x.rank), 1]).reshape([x.dims[0] * product(x.dims[2:]), x.dims[1]])


def _windows(x: Expr, counts: list[Dim], how: _Filter) -> Expr:
    """Returns the im2col form of `x`, [windows of all images, taps, channels], with `counts` windows per axis."""
    for axis, low in enumerate(how.padding):
        x = x.pad_axis(axis + 2, Dim(low), how.reach(axis, counts[axis]) - x.dims[axis + 2] - low, 0)
    windows = x.windows(how.sizes, how.steps, how.dilations)
    dims = [x.dims[0] * product(counts), Dim(math.prod(how.sizes)), x.dims[1]]
    return windows.transpose([0, *range(2, windows.rank), 1]).reshape(dims)


def _from_input_windows(gradient: Expr, x: Expr, how: _Filter) -> Expr:
    """Computes the weight's gradient from the im2col form of the input."""
    windows, groups = _windows(x, gradient.dims[2:], how), Dim(how.groups)
    pixels, taps, channels, outputs = *windows.dims[:2], x.dims[1] // groups, gradient.dims[1] // groups
    windows = windows.reshape([pixels, taps, groups, channels])
    gradient = _by_pixel(gradient).reshape([pixels, groups, outputs])
    if how.groups > 1 and channels.constant == 1:  # Depthwise: a fused sum is quicker than so thin a matmul.
        return (gradient.widen().unsqueeze([1]) * windows.widen()).reduce("sum", [0]).transpose([0, 2, 3, 1])
    columns = windows.transpose([2, 0, 1, 3]).reshape([groups, pixels, taps * channels])
    return (gradient.transpose([1, 2, 0]) @ columns).reshape([groups * outputs, taps, channels]).transpose([0, 2, 1])


def _from_gradient_windows(gradient: Expr, x: Expr, how: _Filter) -> Expr:
    """Computes the weight's gradient from the im2col form of the output's gradient.

    This needs strides of 1. The outputs that a pixel affects then form a window too, with the taps reversed.
    """
    padding = [fixed(how.reach(axis, Dim(1))) - 1 - low for axis, low in enumerate(how.padding)]
    windows = _windows(gradient, x.dims[2:], replace(how, padding=padding))
    pixels, taps, outputs = windows.dims
    sums = windows.reshape([pixels, taps * outputs]).transpose([1, 0]) @ _by_pixel(x)
    return sums.reshape([taps, outputs, x.dims[1]]).flip(0).transpose([1, 2, 0])


def _weight_gradient(gradient: Expr, x: Expr, weight: Expr, how: _Filter) -> Expr:
    """Returns, for each tap, the sum over all pixels of the gradient times the input under that tap: one matmul.

    Either operand can be the one in im2col form. The gradient's windows are gathered only when they are needed, whereas
    a backward graph has all its inputs from the start, so their windows would all be in memory at once. The gradient is
    therefore preferred, unless it has more than twice as many channels.
    """
    is_narrow = (gradient.dims[1] - x.dims[1] * 2).max(0).constant == 0
    can_mirror = set(how.steps) == {1} and set(how.sizes) != {1} and how.groups == 1
    form = _from_gradient_windows if can_mirror and is_narrow else _from_input_windows
    return form(gradient, x, how).reshape(weight.dims)


@lowers(aten.convolution_backward.default)
def convolution_backward(
    site: Site,
    gradient: Expr,
    x: Expr,
    weight: Expr,
    _bias_sizes: object,
    stride: list[Size],
    padding: list[Size],
    dilation: list[Size],
    transposed: bool,
    output_padding: list[Size],
    groups: Size,
    _wanted: list[bool],
) -> list[Expr]:
    site.require_host()
    how = _Filter.of(weight, stride, padding, dilation, groups)
    by_bias = gradient.widen().reduce("sum", [0, *range(2, x.rank)]).reshape(gradient.dims[1:2])
    if not transposed:
        return [_input_gradient(gradient, x.dims, weight, how), _weight_gradient(gradient, x, weight, how), by_bias]
    window = how.over(gradient, per_axis(output_padding, x.rank - 2))
    return [gradient.convolve(weight, how.groups, window, False), _weight_gradient(x, gradient, weight, how), by_bias]
