"""Rewrite rules written as text, patterns written as Python functions, and proofs of rules."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from graft import _core
from graft._core import Operation, Rewriter, Value

Pattern = Callable[[Operation, Rewriter], object]


class Rules:
    """A set of rules and patterns, for `PassManager` and `compile`. A mistake in a text raises `Error` at once."""

    def __init__(self, text: str | bytes = "", *, name: str = "<rules>") -> None:
        self._texts = _core.RuleSet()
        self._patterns: list[tuple[str, str, int, Callable[[Operation, Rewriter], None]]] = []
        self.add(text, name=name)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Rules":
        """Reads a `.rules` file."""
        return cls(Path(path).read_bytes(), name=os.fspath(path))

    def add(self, text: str | bytes, *, name: str = "<rules>") -> "Rules":
        """Appends the rules written in `text`. Error messages call the text `name`."""
        if text:
            self._texts = self._texts.with_text(text.encode() if isinstance(text, str) else text, name)
        return self

    def pattern(self, op: str, *, benefit: int = 1) -> Callable[[Pattern], Pattern]:
        """Returns a decorator that registers `function(op, rewriter)`, to be called on each op with the name `op`.

        The pattern applies if it calls `rewriter.replace` or `rewriter.erase`. Otherwise, or if it raises, the ops that
        it built are erased.
        """
        if not isinstance(op, str):
            raise TypeError('a pattern needs the name of its op, as in @rules.pattern("prim.exp")')
        _core.check_op_name(op)

        def register(function: Pattern) -> Pattern:
            if not callable(function):
                raise TypeError(f"a pattern is a function, not {type(function).__name__}")
            name = getattr(function, "__name__", "pattern")

            def checked(root: Operation, rewriter: Rewriter) -> None:
                if isinstance(function(root, rewriter), (Operation, Value)):
                    raise TypeError(f"the pattern '{name}' returns its replacement; give that to `rewriter.replace`")

            self._patterns.append((op, name, benefit, checked))
            return function

        return register

    def __len__(self) -> int:
        return len(self._texts) + len(self._patterns)

    def __str__(self) -> str:
        """Returns the rules as text. Patterns that are functions are left out."""
        return str(self._texts)

    def _only_texts(self, instead: str) -> _core.RuleSet:
        """Returns the textual rules. If there is also a function, raises `TypeError` with the advice `instead`."""
        if self._patterns:
            raise TypeError(f"'{self._patterns[0][1]}' is a function and no rule in text; {instead}")
        return self._texts


def as_rules(rules: Rules | str | None) -> Rules:
    if isinstance(rules, str) and rules.endswith(".rules") and "=>" not in rules:
        raise ValueError(f"rules are a `Rules` or a text; `Rules.load({rules!r})` reads that file")
    if rules is None or isinstance(rules, str):
        return Rules(rules or "")
    if not isinstance(rules, Rules):
        raise TypeError(f"rules are a `Rules` or a text, not {type(rules).__name__}; `Rules.load` reads a file")
    return rules


@dataclass(frozen=True)
class Proof:
    """The outcome of trying to prove one rule.

    `verdict` is "proved", "refuted" or "unknown". `detail` gives, respectively, the types that were checked, a
    counter-example, or the reason.
    """

    rule: str
    verdict: str
    detail: str

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __str__(self) -> str:
        return f"{self.verdict} {self.rule} {self.detail}"


def prove(rules: Rules | str, *, widths: Iterable[int] = (), timeout: float = 60) -> list[Proof]:
    """Tries to prove each rule, as `graft prove` does.

    `widths` replaces the integer widths that are tried. `timeout` is in seconds for each rule.
    """
    texts = as_rules(rules)._only_texts("it cannot be proved")
    return [Proof(*line) for line in _core.prove(texts, list(widths), timeout)]
