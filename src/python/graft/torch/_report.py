"""Reports which nodes Graft compiled, and which stayed in PyTorch."""

from collections import Counter, deque
from dataclasses import dataclass


@dataclass(frozen=True)
class Fallback:
    """An ATen node that PyTorch runs."""

    op: str
    reason: str
    source: str  # `file:line` in the model, if PyTorch knows it


@dataclass(frozen=True)
class GraphReport:
    """How much of one ATen graph Graft compiled."""

    kind: str  # "forward", "backward" or "inference"
    nodes: int  # ATen nodes, not counting arithmetic on sizes
    regions: int  # the programs that Graft made of them
    fallbacks: tuple[Fallback, ...]

    @property
    def compiled(self) -> int:
        return self.nodes - len(self.fallbacks)

    def __str__(self) -> str:
        regions = f"{self.regions} region{'' if self.regions == 1 else 's'}"
        lines = [f"{self.kind}: Graft compiled {self.compiled} of {self.nodes} ATen nodes, in {regions}"]
        for fallback, count in Counter(self.fallbacks).items():
            source = f" at {fallback.source}" if fallback.source else ""
            lines.append(f"  {count} x {fallback.op}{source}: {fallback.reason}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Report:
    """The reports of several graphs, oldest first."""

    graphs: tuple[GraphReport, ...]

    def __str__(self) -> str:
        return "\n".join(map(str, self.graphs)) or "Graft has compiled no graph"


# PyTorch finds the backend by its name, so there is no object of the user's to keep these in.
GRAPHS: deque[GraphReport] = deque(maxlen=1000)


def report(*, clear: bool = False) -> Report:
    """Reports the graphs that this process has compiled, up to the last 1,000. `clear` then forgets them.

    A backward graph is compiled, and so appears, when it first runs.
    """
    result = Report(tuple(GRAPHS))
    if clear:
        GRAPHS.clear()
    return result
