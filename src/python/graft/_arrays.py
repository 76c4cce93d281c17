"""Brings users' arrays to the dense form that the extension reads. A dense one is not copied."""

from typing import Any

import numpy as np

from graft._core import Error

_DLPACK_CPU = 1
_GPU_ALIGNMENT = 16
_NUMPY_KINDS = {"i": "int", "u": "uint", "f": "float"}


def export_torch(torch: Any, x: Any) -> object:
    """A DLPack capsule. The tensor's own `__dlpack__` takes ten times as long."""
    if x.is_neg() or not x.is_contiguous() or (x.is_cuda and x.data_ptr() % _GPU_ALIGNMENT):
        x = x.clone(memory_format=torch.contiguous_format)
    return torch.to_dlpack(x)


def export(x: Any, name: str, element: str) -> object:
    """Anything but a PyTorch tensor, for the input `name`. Only numbers and lists are converted to its type."""
    if not isinstance(x, np.ndarray):
        if hasattr(x, "__dlpack__"):
            if x.__dlpack_device__()[0] != _DLPACK_CPU:
                return x
            x = np.from_dlpack(x)
        elif isinstance(x, int | float | list | tuple) and not isinstance(x, np.generic):
            x = _convert(x, name, element)
        else:
            x = np.asarray(x)
    return x if x.flags.c_contiguous and x.dtype.isnative else x.astype(x.dtype.newbyteorder("="), order="C")


def _convert(numbers: object, name: str, element: str) -> np.ndarray:
    given = np.asarray(numbers)
    if element == "bf16" or given.dtype.kind not in "biuf":
        return given
    with np.errstate(invalid="ignore"):
        converted = given.astype(element if element == "bool" else _NUMPY_KINDS[element[0]] + element[1:])
    if converted.dtype.kind != "f" and not np.array_equal(converted, given):
        raise Error(f'input "{name}" has a value that {element} cannot hold')
    return converted
