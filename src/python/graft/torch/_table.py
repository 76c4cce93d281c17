"""How each ATen op is written with Graft's ops. The entries are in `_ops_*.py`."""

from graft.torch import _ops_elementwise, _ops_indexing, _ops_layers, _ops_reductions, _ops_views  # noqa: F401
from graft.torch._site import LOWERINGS

__all__ = ["LOWERINGS"]
