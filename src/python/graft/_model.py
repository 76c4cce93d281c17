"""Compiled models."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from graft import _core
from graft._arrays import export, export_torch
from graft._core import Program, Report


class Model:
    """What `compile` gives. Any thread may call it; runs take turns."""

    def __init__(self, compiled: _core.Compiled) -> None:
        self._compiled = compiled
        self._inputs = list(zip(compiled.input_names, compiled.input_types, strict=True))

    @property
    def input_names(self) -> list[str]:
        return self._compiled.input_names

    @property
    def output_names(self) -> list[str]:
        return self._compiled.output_names

    @property
    def report(self) -> Report:
        return self._compiled.report()

    def __call__(self, /, *inputs: Any, **named: Any) -> list[Any]:
        """Gives PyTorch tensors if any input is one, else NumPy arrays; on the GPU if any input is."""
        if named or len(inputs) != len(self._inputs):
            inputs = self._arrange(inputs, named)
        torch: Any = sys.modules.get("torch")
        dense, as_torch, stream = [], False, 0
        for i, x in enumerate(inputs):
            if type(x) is not np.ndarray and torch and isinstance(x, torch.Tensor):
                dense.append(export_torch(torch, x))
                as_torch = True
                if x.is_cuda:
                    stream = torch.cuda.current_stream(x.device).cuda_stream
            else:
                dense.append(export(x, *self._inputs[i]))
        outputs = self._compiled.run(dense, as_torch, stream)
        return [*map(torch.from_dlpack, outputs)] if as_torch else outputs

    def upload(self, array: np.ndarray) -> Any:
        """Copies a NumPy array to the model's GPU. The result has `__dlpack__`, and can be an input."""
        return self._compiled.upload(export(array, "array", "f32"))

    def download(self, array: Any) -> Any:
        """Copies an array from the model's GPU to NumPy."""
        return self._compiled.download(array)

    def _arrange(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = self.input_names
        rest = names[len(inputs) :]
        problems = [f"{len(inputs)} are given by position"] if len(inputs) > len(names) else []
        problems += [f"{name!r} is missing" for name in rest if name not in named]
        problems += [
            f"{name!r} is {'given twice' if name in names else 'unknown'}" for name in named if name not in rest
        ]
        if problems:
            raise TypeError(f"the model's inputs are {names}, but {' and '.join(problems)}")
        return (*inputs, *(named[name] for name in rest))


def compile(
    model: str | os.PathLike[str] | Program,
    target: str = "auto",
    *,
    dims: Mapping[str, int] | None = None,
    threads: int = 0,
    cache_dir: str | os.PathLike[str] = "",
) -> Model:
    """Compiles a file, or a copy of a program, for "auto", "cuda", "cuda-sim", "host" or "interp".

    `dims` fixes symbolic dimensions of a file. `threads` is for host kernels, with 0 for one on each core.
    """
    if threads < 0:
        raise ValueError(f"threads cannot be {threads}")
    options = _core.CompileOptions(target, threads, os.fspath(cache_dir))
    if not isinstance(model, Program):
        return Model(_core.Compiled(os.fspath(model), dict(dims or {}), options))
    if dims:
        raise TypeError("give `dims` to `load`, since a program's dimensions are already settled")
    return Model(_core.Compiled(model, options))
