"""The backend of `torch.compile(model, backend="graft")`, for inference and training."""

from graft.torch._backend import backend
from graft.torch._report import Fallback, GraphReport, Report, report

__all__ = ["Fallback", "GraphReport", "Report", "backend", "report"]
