"""Times models beside ONNX Runtime and OpenVINO, with warm caches, and checks their results.

    python shipped.py FOLDER [--threads N] [NAME...]

FOLDER holds what shipped_models.py or operator_models.py writes. The first result is timed from the file, with an empty
cache. An error is the distance from ONNX Runtime's output as a share of that output's length, for the worst output. It
is that of checked.onnx, where there is one. OpenVINO's cell is empty if it cannot run the model.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from compare import session, with_openvino
from turns import in_turns, steady

import graft

Call = Callable[[], Sequence[np.ndarray]]


def error_of(outputs: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> float:
    pairs = zip(outputs, expected, strict=True)
    return max(float(np.linalg.norm(x - y) / np.linalg.norm(y)) if x.shape == y.shape else np.inf for x, y in pairs)


def compare(folder: Path, threads: int, rounds: int) -> float:
    path, feed = folder / "model.onnx", dict(np.load(folder / "inputs.npz"))
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        model = graft.compile(path, "host", threads=threads, cache_dir=cache)
        outputs = model(**feed)
        first = time.perf_counter() - start
    runtime, other = session(path, threads), with_openvino(path, feed, threads)
    calls: list[Call] = [lambda: model(**feed), lambda: runtime.run(None, feed), *filter(None, [other])]
    times = in_turns([steady(call) for call in calls], rounds)
    ratio = min(times[1:]) / times[0]
    if (checked := folder / "checked.onnx").exists():
        outputs, runtime = graft.compile(checked, "host")(**feed), session(checked, threads)
    error = error_of(outputs, runtime.run(None, feed))
    cells = " | ".join([*(f"{ms:.2f}" for ms in times), ""][:3])
    print(f"| {folder.name} | {cells} | {ratio:.2f} | {first:.1f} | {error:.0e} |", flush=True)
    if not error <= 1e-3:
        raise SystemExit(f"{folder.name} differs from ONNX Runtime's result")
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description="Time models beside ONNX Runtime and OpenVINO.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_intermixed_args()
    columns = "Graft, ms | ONNX Runtime | OpenVINO | best peer / Graft | first result, s | error"
    print(f"\n| threads: {args.threads} | {columns} |\n{'|---' * 7}|")
    folders = [path for path in sorted(args.folder.iterdir()) if not args.names or path.name in args.names]
    ratios = [compare(folder, args.threads, args.rounds) for folder in folders]
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
