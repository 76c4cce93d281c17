"""Compares Graft's scalar pipeline with MLIR 22's stock passes, on the .mlir programs of a folder.

It checks that each program's output stays the same, and prints the ops that it executes over those that MLIR's passes
leave. With --speed it compares the time that the two take to optimise. A program starts at `@f_main`, whose first
argument is its heap and whose others are in the first line, `// arguments: 20 : i64, true`. It prints with `@emit`.
"""

import argparse
import hashlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from executed_ops import measure, tool

# The best result that MLIR's stock passes gave on these programs.
PEER = (
    "--mem2reg --canonicalize --inline --mem2reg --sccp --canonicalize --cse --lift-cf-to-scf --canonicalize "
    "--loop-invariant-code-motion --cse --convert-scf-to-cf --canonicalize --cse --symbol-dce"
).split()
PEER_WITHOUT_LOOPS = (
    "--mem2reg --canonicalize --inline --mem2reg --sccp --canonicalize --cse --canonicalize --symbol-dce"
).split()


def baseline(text: str, cache: Path | None) -> tuple[int, int, str]:
    """The ops of the original, those of the peer's result, and the digest of the original's output."""
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    key = hashlib.sha256(" ".join([text, *PEER]).encode()).hexdigest()[:16]
    if key not in known:
        count, digest = measure(text, text)
        known[key] = [count, measure(text, tool("mlir-opt-22", *PEER, text=text))[0], digest]
        if cache:
            cache.parent.mkdir(parents=True, exist_ok=True)
            cache.write_text(json.dumps(known, indent=1))
    original, peer, digest = known[key]
    return original, peer, digest


def compare_counts(graft: str, paths: list[Path], pipeline: str, cache: Path | None) -> int:
    ratios = []
    print(f"{'program':36}{'original':>12}{'MLIR':>12}{'Graft':>12}{'ratio':>8}")
    for path in paths:
        text = path.read_text()
        original, peer, expected = baseline(text, cache)
        try:
            count, digest = measure(text, tool(graft, "opt", "-p", pipeline, text=text))
            if digest != expected:
                raise RuntimeError("the output differs")
        except (RuntimeError, subprocess.TimeoutExpired) as error:
            print(f"{path.stem:36}FAILED: {error}", flush=True)
            continue
        ratios.append(count / peer)
        print(f"{path.stem:36}{original:12}{peer:12}{count:12}{ratios[-1]:8.3f}", flush=True)
    if ratios:
        mean, worse = statistics.geometric_mean(ratios), sum(ratio > 1 for ratio in ratios)
        print(f"geometric mean {mean:.3f}, worst {max(ratios):.3f}, {worse} above 1")
    print(f"{len(ratios)} of {len(paths)} programs keep their output")
    return int(len(ratios) < len(paths))


def best_time(command: list[str]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def compare_speed(graft: str, paths: list[Path], pipeline: str) -> int:
    texts = [path.read_text() for path in paths] * 10
    whole = "\n".join(re.sub(r"@([\w.$]+)", rf"@\1_{n}", text) for n, text in enumerate(texts))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "all.mlir"
        path.write_text(whole)
        ours = best_time([graft, "opt", str(path), "-p", pipeline, "--threads", "1"])
        theirs = best_time(["mlir-opt-22", str(path), "--mlir-disable-threading", *PEER_WITHOUT_LOOPS])
    lines = whole.count("\n")
    print(f"{lines} lines, one thread: Graft {ours:.3f} s, MLIR {theirs:.3f} s, ratio {ours / theirs:.3f}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pipeline", default="optimize")
    parser.add_argument("--only", metavar="NAME", default="", help="the programs whose names have this in them")
    parser.add_argument("--cache", type=Path, help="a JSON file for the measurements that do not depend on Graft")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    paths = [path for path in sorted(options.folder.glob("*.mlir")) if options.only in path.stem]
    if not paths:
        parser.error("there are no such programs")
    if options.speed:
        return compare_speed(options.graft, paths, options.pipeline)
    return compare_counts(options.graft, paths, options.pipeline, options.cache)


if __name__ == "__main__":
    sys.exit(main())
