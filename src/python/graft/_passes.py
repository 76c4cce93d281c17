"""`PassManager`, and `apply_pipeline`, which runs the tensor compiler's passes."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TextIO

from graft import _core
from graft._core import Program, Value
from graft._rules import Rules, as_rules

ReplacementHook = Callable[[Value, Value, bool], None]


@dataclass
class PassStatistics:
    """The totals of all runs of one pass. `counts` holds what the pass itself counted."""

    seconds: float = 0
    runs: int = 0
    changes: int = 0
    counts: Counter[str] = field(default_factory=Counter)


def _names(passes: str | Iterable[str]) -> list[str]:
    return [passes] if isinstance(passes, str) else list(passes)


class PassManager:
    """Runs a pipeline, written as for `graft opt -p`, on any number of programs.

    Like the option `--rules`, `rules` supplies rules to `canonicalize`, `optimize`, `apply-rules` and `saturate`.
    """

    def __init__(
        self, pipeline: str = "", *, verify: bool = True, threads: int = 1, rules: Rules | str | None = None
    ) -> None:
        if threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self.statistics: dict[str, PassStatistics] = {}
        self._verify, self._threads = verify, threads
        self._rules = as_rules(rules)
        self._steps: list[str] = []
        self._hooks: list[ReplacementHook] = []
        self.print_ir(after=())
        self.add(pipeline)

    def add(self, pipeline: str) -> "PassManager":
        """Appends passes. A mistake in the text raises `Error` at once."""
        if pipeline.strip():
            _core.check_pipeline(pipeline)
            self._steps.append(pipeline)
        return self

    def print_ir(
        self,
        *,
        before: str | Iterable[str] = (),
        after: str | Iterable[str] = "all",
        only_on_change: bool = False,
        file: TextIO | None = None,
    ) -> "PassManager":
        """Prints the IR around the named passes, or "all", to `file` or else to stderr."""
        self._printing = (_names(before), _names(after), only_on_change)
        self._file = file
        return self

    def on_value_replaced(self, hook: ReplacementHook) -> ReplacementHook:
        """Calls `hook(old, new, all_uses)` just before each replacement. This method can be used as a decorator.

        If a hook raises, `run` raises that exception once the passes have finished.
        """
        self._hooks.append(hook)
        return hook

    def run(self, program: Program) -> None:
        """Runs the passes on `program`, in place. The first pass that fails raises `Error`."""
        _core.run_passes(program, self._settings())

    def _settings(self) -> _core.PassSettings:
        pipeline = ",".join(self._steps)
        callbacks = (self._print, self._hooks, self._record)
        rules = (self._rules._texts, self._rules._patterns)
        return _core.PassSettings(pipeline, self._verify, self._threads, *self._printing, *callbacks, *rules)

    def _print(self, text: str) -> None:
        (self._file or sys.stderr).write(text)

    def _record(self, name: str, seconds: float, runs: int, changes: int, counts: Iterable[tuple[str, int]]) -> None:
        total = self.statistics.setdefault(name, PassStatistics())
        total.seconds += seconds
        total.runs += runs
        total.changes += changes
        total.counts.update(dict(counts))


def apply_pipeline(
    *programs: Program, target: str = "host", make_pass_manager: Callable[[], PassManager] = PassManager
) -> None:
    """Lowers each program, such as a forward and a backward one, in place to kernels for "host" or "cuda".

    Each stage asks `make_pass_manager` for a manager, and runs its passes after the manager's own.
    """
    for program in programs:
        _core.apply_pipeline(program, target, lambda: make_pass_manager()._settings())
