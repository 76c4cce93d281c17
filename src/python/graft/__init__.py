"""Graft's passes and tensor compiler. `graft.torch` has the backend for `torch.compile`."""

from pathlib import Path

from graft import _core
from graft._compile import compile
from graft._core import (
    Block,
    Error,
    Model,
    Operation,
    Program,
    Report,
    Rewriter,
    Session,
    TensorInfo,
    Value,
    load,
    parse,
)
from graft._passes import PassManager, PassStatistics, apply_pipeline
from graft._rules import Proof, Rules, prove

__version__ = _core.version
__all__ = [
    "Block",
    "Error",
    "Model",
    "Operation",
    "PassManager",
    "PassStatistics",
    "Program",
    "Proof",
    "Report",
    "Rewriter",
    "Rules",
    "Session",
    "TensorInfo",
    "Value",
    "__version__",
    "apply_pipeline",
    "compile",
    "get_include",
    "load",
    "parse",
    "prove",
]


def get_include() -> str:
    """Returns the include folder to give a C++ compiler for `#include <graft/...>`."""
    return str(Path(__file__).parent / "include")
