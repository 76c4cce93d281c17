"""Times what a server sees of all-MiniLM-L6-v2: loading its module, and calls that overlap.

    python serving.py RUN_MODULE FOLDER

RUN_MODULE is the program of examples/run_module, and FOLDER is as for compare.py.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from compare import Arrays, load_case

import graft

ONNXRUNTIME = """
import sys, time, onnxruntime
start = time.perf_counter()
onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
print(f"ready in {(time.perf_counter() - start) * 1e3} ms")
"""


def tokens(batch: int, length: int) -> Arrays:
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, length))
    return [ids, np.ones_like(ids), np.zeros_like(ids)]


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def ready_ms(*command: str | Path) -> float:
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return float(re.findall(r"ready in (\S+) ms", printed)[0])


def time_loading(run_module: Path, module: Path, model: Path) -> None:
    stripped = module.with_name("stripped")
    subprocess.run(["strip", run_module, "-o", stripped], check=True)
    rounds = [(ready_ms(stripped, module), ready_ms(sys.executable, "-c", ONNXRUNTIME, model)) for _ in range(7)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"A program of {stripped.stat().st_size / 1000:.0f} kB is ready in {ours:.0f} ms; ONNX Runtime in {theirs:.0f}"
    )


def time_short_beside_long(model: graft.Model) -> None:
    short, long = tokens(1, 32), tokens(32, 128)

    def short_calls() -> list[float]:
        times = []
        for _ in range(200):
            time.sleep(0.01)
            times.append(milliseconds(lambda: model(*short)))
        return times

    def long_calls() -> None:
        while not done.is_set():
            model(*long)

    done = threading.Event()
    alone = short_calls()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(long_calls)
        beside = short_calls()
        done.set()
        running.result()
    for name, times in ("alone", alone), ("beside a long one", beside):
        median, most = np.quantile(times, [0.5, 0.95])
        print(f"  A short call {name}: median {median:.1f} ms, 95% within {most:.1f}")


def time_two_callers(model: graft.Model) -> None:
    inputs = tokens(1, 128)

    def calls_a_second(callers: int) -> float:
        with ThreadPoolExecutor(callers) as pool:
            return 40e3 / milliseconds(lambda: list(pool.map(lambda _: model(*inputs), range(40))))

    rounds = sorted(((calls_a_second(1), calls_a_second(2)) for _ in range(7)), key=lambda pair: pair[1] / pair[0])
    one, two = rounds[len(rounds) // 2]
    print(f"  One caller makes {one:.1f} calls a second, and two make {two / one:.2f} times that")


def main(run_module: Path, folder: Path, scratch: Path) -> None:
    source, module = load_case(folder, "minilm").model, scratch / "minilm.graft"
    graft.compile(source, "host").save(module)
    time_loading(run_module, module, source)
    print("On all cores:")
    time_short_beside_long(graft.Model.load(module))
    print("With one thread to a call:")
    time_short_beside_long(graft.Model.load(module, threads=1))
    time_two_callers(graft.Model.load(module, threads=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
