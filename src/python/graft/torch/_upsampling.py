"""Makes `F.interpolate` read the pixels that it reads in eager mode.

PyTorch's decompositions and kernels differ there. The decompositions run before a backend's table is consulted,
so the calls are replaced earlier, in Dynamo's graph.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import fx
from torch._prims_common import suggest_memory_format
from torch.fx.experimental.symbolic_shapes import statically_known_true

# The functions to replace, each with its fixed mode if it has no `mode` argument.
_FUNCTIONS: dict[Any, str | None] = {F.interpolate: None, F.upsample: None, F.upsample_nearest: "nearest"}


@functools.lru_cache(maxsize=256)
def _probe_kernel(
    shape: tuple[int, ...], layout: torch.memory_format, dtype: torch.dtype, device: torch.device, **how: Any
) -> list[torch.Tensor]:
    """Finds the pixels that the eager kernel picks, by resizing for each axis an image of positions along it."""
    rank = len(shape) - 2
    tables = []
    for axis in range(rank):
        ramp = torch.arange(shape[axis + 2], dtype=dtype, device=device).view(-1, *[1] * (rank - 1 - axis))
        picked = F.interpolate(ramp.expand(shape).contiguous(memory_format=layout), **how)
        tables.append(picked[(0, 0, *(slice(None) if each == axis else 0 for each in range(rank)))].long())
    return tables


@torch.library.custom_op("graft::nearest_pixels", mutates_args=())
def _nearest_pixels(
    shape: Sequence[int],
    extents: Sequence[int],
    scales: Sequence[float],
    mode: str,
    channels_last: bool,
    dtype: torch.dtype,
    device: torch.device,
) -> list[torch.Tensor]:
    """Returns, for each axis, the source of each output position. Eager mode's rounding depends on every argument."""
    layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
    layout = layouts[len(shape)] if channels_last else torch.contiguous_format
    how = {"scale_factor": tuple(scales)} if scales else {"size": tuple(extents)}
    few_channels = (1, min(shape[1], 4), *shape[2:])  # Above four, the count does not affect the kernel.
    return [table.clone() for table in _probe_kernel(few_channels, layout, dtype, device, mode=mode, **how)]


@_nearest_pixels.register_fake
def _nearest_pixels_shapes(_shape: Sequence[int], extents: Sequence[int], *others: Any) -> list[torch.Tensor]:
    return [torch.empty(extent, dtype=torch.int64, device=others[-1]) for extent in extents]


@torch.library.custom_op("graft::interpolate_bytes", mutates_args=())
def _interpolate_bytes(
    x: torch.Tensor, extents: Sequence[int], scales: Sequence[float], mode: str, align_corners: bool
) -> torch.Tensor:
    """Runs eager mode's kernel for uint8, whose fixed-point arithmetic rounds after each axis."""
    y = F.interpolate(x, None if scales else tuple(extents), tuple(scales) or None, mode, align_corners)
    return y.contiguous(memory_format=suggest_memory_format(x))


@_interpolate_bytes.register_fake
def _interpolated_bytes_shape(x: torch.Tensor, extents: Sequence[int], *_others: Any) -> torch.Tensor:
    return torch.empty(*x.shape[:2], *extents, dtype=x.dtype, device=x.device, memory_format=suggest_memory_format(x))


def _nearest(x: torch.Tensor, y: torch.Tensor, mode: str, scales: list[float]) -> torch.Tensor:
    """Resizes `x` by nearest neighbour. `y` is the decomposition's result, which gives the shape, type and layout.

    A ratio that is a power of two involves no rounding, and so just repeats each pixel. The gradient of a repeat is a
    sum, which fuses, whereas that of the decomposition's gather is a scatter.
    """
    ratios = [2**power for power in range(6)]
    pairs = zip(x.shape[2:], y.shape[2:], strict=True)
    exact = [ratio for old, new in pairs for ratio in ratios if statically_known_true(old * ratio == new)]
    if len(exact) == x.ndim - 2 and all(scale in ratios for scale in scales):
        repeated = x.to(y.dtype)
        for axis, ratio in enumerate(exact, 2):
            repeated = repeated.repeat_interleave(ratio, axis)
        return repeated.contiguous(memory_format=suggest_memory_format(y))
    channels_last = suggest_memory_format(x) != torch.contiguous_format
    dtype = torch.float64 if x.dtype == torch.float64 else torch.float32
    tables = _nearest_pixels(x.shape, y.shape[2:], scales, mode, channels_last, dtype, x.device)
    indices = [table.view(-1, *[1] * (len(tables) - 1 - axis)) for axis, table in enumerate(tables)]
    picked = torch.ops.aten.index.Tensor(x.to(y.dtype), [None, None, *indices])
    return picked.contiguous(memory_format=suggest_memory_format(y))


def _effective_scales(x: torch.Tensor, y: torch.Tensor, mode: str, scales: list[float]) -> list[float]:
    """Returns the scales that the eager kernel in effect uses.

    A scale may leave an extent unchanged, as 1.1 leaves 5. Some kernels then copy the input, whatever the scale.
    """
    triples = zip(scales, x.shape[2:], y.shape[2:], strict=True)
    unchanged = [scale == 1 or (1 < scale < 2 and bool(old == new)) for scale, old, new in triples]
    copies = all(unchanged) if x.is_cuda else mode.endswith("linear")
    return [1.0 if copies and same else scale for scale, same in zip(scales, unchanged, strict=True)]


def _as_in_eager_mode(function: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    def interpolate(*args: Any, **kwargs: Any) -> torch.Tensor:
        y = function(*args, **kwargs)
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        named = call.arguments
        x, mode, scales = named["input"], _FUNCTIONS[function] or named["mode"], named["scale_factor"]
        if scales is None or named.get("recompute_scale_factor"):
            scales = []
        scales = list(map(float, scales if isinstance(scales, list | tuple) else [scales] * (x.ndim - 2)))
        if mode.startswith("nearest"):
            return _nearest(x, y, mode, scales)
        if mode == "area" or named.get("antialias"):
            return y
        if x.dtype == torch.uint8:
            return _interpolate_bytes(x, y.shape[2:], scales, mode, bool(named["align_corners"]))
        if not scales:
            return y
        effective = _effective_scales(x, y, mode, scales)
        return y if effective == scales else function(**{**named, "scale_factor": effective})

    return interpolate


def replace_interpolations(module: fx.GraphModule) -> None:
    """Replaces each call of an interpolation function with a wrapper that matches eager mode."""
    for part in module.modules():
        if not isinstance(part, fx.GraphModule):
            continue
        for function in _FUNCTIONS:
            for node in part.graph.find_nodes(op="call_function", target=function):
                with part.graph.inserting_before(node):
                    replacement = part.graph.call_function(_as_in_eager_mode(function), node.args, node.kwargs)
                node.replace_all_uses_with(replacement, propagate_meta=True)
                part.graph.erase_node(node)
        part.recompile()
