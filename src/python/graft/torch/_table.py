"""Exports the table of lowerings. Importing the modules `_ops_*.py` fills it."""

from graft.torch import (  # noqa: F401
    _ops_convolution,
    _ops_elementwise,
    _ops_indexing,
    _ops_layers,
    _ops_pooling,
    _ops_reductions,
    _ops_sorting,
    _ops_views,
)
from graft.torch._site import LOWERINGS

__all__ = ["LOWERINGS"]
