"""Times calls that take turns in one process, each with warm caches, as in a server."""

import statistics
import time
from collections.abc import Callable, Sequence


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def steady(call: Callable[[], object]) -> Callable[[], float]:
    """Gives the median of calls that take about 0.2 s in all."""
    return lambda: statistics.median([milliseconds(call) for _ in range(int(200 / milliseconds(call)) + 2)])


def in_turns(sides: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """The median of what each side gives."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, own in zip(sides, times, strict=True):
            time.sleep(0.1)  # until the last side's threads stop spinning
            own.append(side())
    return [statistics.median(own) for own in times]
