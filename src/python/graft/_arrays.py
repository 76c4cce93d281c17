"""Converts the inputs that the extension module cannot read directly. Only the extension calls these."""

import sys
from typing import Any

import numpy as np

from graft._core import Error

_DLPACK_CPU = 1
_GPU_ALIGNMENT = 16
_NUMPY_KINDS = {"i": "int", "u": "uint", "f": "float"}


def arrange(names: list[str], inputs: tuple[object, ...], named: dict[str, object]) -> tuple[object, ...]:
    """Merges positional and named inputs into one tuple, in the order of `names`."""
    rest = names[len(inputs) :]
    problems = [f"{len(inputs)} are given by position"] if len(inputs) > len(names) else []
    problems += [f"{name!r} is missing" for name in rest if name not in named]
    problems += [f"{name!r} is {'given twice' if name in names else 'unknown'}" for name in named if name not in rest]
    if problems:
        raise TypeError(f"the model's inputs are {names}, but {' and '.join(problems)}")
    return (*inputs, *(named[name] for name in rest))


def dense_torch(x: Any) -> object:
    """Returns a DLPack capsule of `x`, or of a copy if `x` is lazily negated, strided, or misaligned on a GPU."""
    torch = sys.modules["torch"]
    if x.is_neg() or not x.is_contiguous() or (x.is_cuda and x.data_ptr() % _GPU_ALIGNMENT):
        x = x.clone(memory_format=torch.contiguous_format)
    return torch.to_dlpack(x)


def torch_stream(x: Any) -> int:
    """Returns the CUDA stream on which PyTorch is queuing work for the device of `x`, or 0 on the host."""
    return sys.modules["torch"].cuda.current_stream(x.device).cuda_stream if x.is_cuda else 0


def dense(x: Any, name: str, element: str) -> tuple[object, bool]:
    """Converts `x`, which is anything but a PyTorch tensor, to an array for the input `name`.

    Only Python numbers, lists and tuples are converted to the input's type, `element`. NumPy has no bf16 of its own, so
    the second result says whether the array holds wider floats that stand for bf16.
    """
    if hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray):
        return _capsule(x) if x.__dlpack_device__()[0] == _DLPACK_CPU else x, False
    if isinstance(x, int | float | list | tuple) and not isinstance(x, np.generic):
        return _convert(x, name, "f64" if element == "bf16" else element), element == "bf16"
    x = np.asarray(x)
    if x.dtype.name == "bfloat16":  # From ml_dtypes, as in ONNX and JAX.
        return x.astype(np.float32, order="C"), True
    return x if x.flags.c_contiguous and x.dtype.isnative else x.astype(x.dtype.newbyteorder("="), order="C"), False


def _capsule(producer: Any) -> object:
    """Returns a DLPack capsule. Only DLPack 1 can export a read-only array, but older producers take no version."""
    try:
        return producer.__dlpack__(max_version=(1, 0))
    except TypeError:
        return producer.__dlpack__()


def _convert(numbers: object, name: str, element: str) -> np.ndarray:
    """Converts Python numbers to an array of `element`. Raises `Error` if an integer or bool cannot hold one."""
    given = np.asarray(numbers)
    if given.dtype.kind not in "biuf":
        return given
    with np.errstate(invalid="ignore"):
        converted = given.astype(element if element == "bool" else _NUMPY_KINDS[element[0]] + element[1:])
    if converted.dtype.kind != "f" and not np.array_equal(converted, given):
        raise Error(f'input "{name}" has a value that {element} cannot hold')
    return converted
