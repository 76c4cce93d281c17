"""Runs `optimize` on each shape, at a size at which quadratic time would be felt, and evaluates it at a small one.

With --measure it prints, for each shape and pass, the pass's own cost at 10n over that at n: 10 is linear, and 100
quadratic. In brackets is the cost at 10n, in milliseconds or millions of instructions. Valgrind counts those; times
also rise where a program outgrows the processor's cache.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time

from evaluator import Program
from random_passes import PASSES, Refused, objection, optimise
from refinement import Reference
from shapes import SHAPES, constant_branches, nested_scf, program

SMALL = 18
INPUTS = [[a % 2**64, n] for a in (-3, 0, 1, 2, 5, 1000) for n in (0, 1, 2)]


def problem(graft, shape, ssa, size):
    small = program(shape, ssa, SMALL)
    reference = Reference(Program(small), INPUTS)
    if len(reference.runs) < len(INPUTS) // 2:
        return "too few runs of the small program end"
    try:
        if found := objection(reference, optimise(graft, [small], ["optimize"])[0]):
            return f"at size {SMALL}: {found}"
        # Slots that regions store to are promoted only once those are blocks.
        lowering = ["lower-scf"] if shape is nested_scf and not ssa else []
        [output] = optimise(graft, [program(shape, ssa, size)], [*lowering, "optimize"])
    except Refused as error:
        return str(error)
    if "@main" not in output:
        return "@main is gone"
    if "memref.alloca" in output:
        return "a slot is left"
    if shape is constant_branches and ("cf.cond_br" in output or f"constant {size // 2} : i64" not in output):
        return "it is not folded to its result"
    return None


def run_timed(command, text):
    return subprocess.run(
        [*command, "--timing", "--no-verify", "--threads", "1"],
        input=text,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=True,
    ).stderr


def milliseconds(graft, text, name):
    """The least of a few runs."""
    reports = [run_timed([graft, "opt", "-p", name], text) for _ in range(3)]
    return min(float(re.search(r"([\d.]+) ms +[\d.]+%  total", report)[1]) for report in reports)


def instructions(graft, text, name):
    with tempfile.NamedTemporaryFile() as profile:
        options = [f"--callgrind-out-file={profile.name}", "--toggle-collect=*PassRunner::run_instrumented*"]
        report = run_timed(["valgrind", "--tool=callgrind", *options, graft, "opt", "-p", name], text)
    count = int(re.search(r"Collected : (\d+)", report)[1])
    if count == 0:
        sys.exit(f"Valgrind counted nothing: no function matches {options[-1]}")
    return count / 1e6


MEASURES = {"time": milliseconds, "instructions": instructions}


def print_ratios(options, shape, ssa):
    texts = [program(shape, ssa, n) for n in (options.size // 10, options.size)]
    for name in options.passes.split(","):
        short, long = (MEASURES[options.measure](options.graft, text, name) for text in texts)
        print(f"{title(shape, ssa):32} {name:21} {long / max(short, 0.001):6.1f}  ({long:.1f})", flush=True)


def title(shape, ssa):
    return f"{shape.__name__}/{'ssa' if ssa else 'slots'}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft")
    parser.add_argument("--measure", choices=MEASURES)
    parser.add_argument("--size", type=int, default=10_000, help="blocks; with --measure this is 10n")
    parser.add_argument("--passes", default=",".join([*PASSES, "optimize"]), help="for --measure, with commas")
    parser.add_argument("--shapes", default="", help="parts of names, with commas: nested,wide_join/ssa")
    options = parser.parse_args()
    words, failed = options.shapes.split(","), False
    cases = [(s, ssa) for s in SHAPES for ssa in (False, True) if any(word in title(s, ssa) for word in words)]
    if not cases:
        parser.error("no shape has such a name")
    for shape, ssa in cases:
        if options.measure:
            print_ratios(options, shape, ssa)
            continue
        start = time.monotonic()
        found = problem(options.graft, shape, ssa, options.size)
        print(f"{title(shape, ssa):32} {time.monotonic() - start:5.1f} s  {found or 'ok'}", flush=True)
        failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
