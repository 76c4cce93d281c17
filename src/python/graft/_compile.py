"""`graft.compile`, the entry point of the tensor compiler."""

import os
from collections.abc import Mapping

from graft import _core
from graft._core import Model, Program
from graft._rules import Rules, as_rules


def compile(
    model: str | os.PathLike[str] | bytes | bytearray | memoryview | Program,
    target: str = "auto",
    *,
    dims: Mapping[str, int] | None = None,
    threads: int = 0,
    cache_dir: str | os.PathLike[str] = "",
    fusion: bool = True,
    strict_math: bool = False,
    max_trips: int = 0,
    cpu: str = "native",
    rules: Rules | str | None = None,
    seed: int = 0,
    gpu: int = 0,
) -> Model:
    """Compiles a file, ONNX bytes or a copy of a program, for "auto", "cuda", "cuda-sim", "host" or "interp".

    `dims` fixes symbolic dimensions of a model. `threads` is the thread count on the host; 0 is one per usable core.
    `strict_math` turns the inexact rewrites off. Unless `max_trips` is 0, a loop fails if it needs more trips.
    `cpu`, such as "x86-64-v3", compiles for the host so that the saved model runs on any processor of that level.
    `rules` on tensor ops are tried before Graft's own. `seed` determines the random numbers that the model draws.
    `gpu` is CUDA's number for the GPU.
    """
    for name, count in ("threads", threads), ("max_trips", max_trips), ("seed", seed), ("gpu", gpu):
        if count < 0:
            raise ValueError(f"{name} cannot be {count}")
    texts = as_rules(rules)._only_texts("run it on a `Program` with a `PassManager`, and compile that")
    folder = os.fspath(cache_dir)
    options = _core.CompileOptions(target, threads, folder, fusion, strict_math, max_trips, cpu, texts, seed, gpu)
    if isinstance(model, bytes | bytearray | memoryview):
        return _core.compile_bytes(bytes(model), dict(dims or {}), options)
    if not isinstance(model, Program):
        return _core.compile_file(os.fspath(model), dict(dims or {}), options)
    if dims:
        raise TypeError("give `dims` to `load`, since a program's dimensions are already settled")
    return _core.compile_program(model, options)
