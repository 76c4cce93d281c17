"""Measures examples/bril on the .bril programs of a folder, such as Bril's benchmarks.

It checks each optimised program's output against NAME.out, and prints the instructions that it executes over those in
NAME.prof. With --originals it runs the programs as they are, which checks the interpreter: every ratio must be 1.
"""

import argparse
import runpy
import statistics
import subprocess
import sys
from pathlib import Path

INTERPRETER = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples/bril/interpreter.py"))
# Checking the type of every argument takes too long in programs that run more instructions than this.
MOST_CHECKED = 5_000_000


def measure(path: Path, bril_opt: str | None) -> tuple[int, int]:
    """The instructions that the program executes, before and after."""
    before = int(path.with_suffix(".prof").read_text().split()[-1])
    text = subprocess.check_output([bril_opt, str(path)], timeout=120) if bril_opt else path.read_bytes()
    output, after = INTERPRETER["run"](text.decode(), checks_types=before <= MOST_CHECKED)
    if output != path.with_suffix(".out").read_bytes().decode():
        raise RuntimeError("the output differs")
    if not bril_opt and after != before:
        raise RuntimeError(f"counted {after} instructions, not {before}")
    return before, after


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bril_opt")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", metavar="NAME", default="", help="the programs whose names have this in them")
    parser.add_argument("--originals", action="store_true")
    options = parser.parse_args()
    paths = [path for path in sorted(options.folder.glob("*.bril")) if options.only in path.stem]
    if not paths:
        parser.error("there are no such programs")

    ratios = []
    print(f"{'program':36}{'before':>12}{'after':>12}{'ratio':>8}")
    for path in paths:
        try:
            before, after = measure(path, None if options.originals else options.bril_opt)
        except (RuntimeError, OSError, subprocess.SubprocessError, INTERPRETER["BrilError"]) as error:
            print(f"{path.stem:36}FAILED: {error}", flush=True)
            continue
        ratios.append(max(after, 1) / max(before, 1))
        print(f"{path.stem:36}{before:12}{after:12}{ratios[-1]:8.3f}", flush=True)
    if ratios:
        mean, worse = statistics.geometric_mean(ratios), sum(ratio > 1 for ratio in ratios)
        print(f"geometric mean {mean:.3f}, worst {max(ratios):.3f}, {worse} above 1")
    print(f"{len(ratios)} of {len(paths)} programs keep their output")
    return int(len(ratios) < len(paths))


if __name__ == "__main__":
    sys.exit(main())
