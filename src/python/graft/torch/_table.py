"""How each ATen op is written with Graft's ops. The entries are in `_ops_*.py`."""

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
