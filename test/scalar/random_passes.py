"""Runs random programs through random pipelines, and checks that each result refines its program.

A seed fixes the program, its inputs and the pipeline, so `--seed S --count 1` repeats a failure.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from evaluator import Program
from generator import generate
from reader import Unreadable
from refinement import Reference

PASSES = [
    "canonicalize", "cse", "dce", "inline", "inline{recursion=1}", "mem2reg", "sccp", "gvn", "licm", "simplify-cfg",
    "fold-comparisons", "rotate-loops", "unroll-loops", "sink", "eliminate-tail-calls", "symbol-dce", "lower-scf",
    "saturate",
]
BATCH = 4  # So many seeds in a row share a pipeline and a process.
INPUTS = 8


class Refused(Exception):
    pass


def pipeline_of(batch, passes):
    rng = random.Random(f"pipeline {batch}")
    start = rng.choice([[], [], ["mem2reg"], ["lower-scf"], ["lower-scf", "mem2reg"], ["lower-scf", "mem2reg"]])
    if rng.random() < 0.15 and passes is PASSES:
        return rng.choice([[], [], [rng.choice(passes)]]) + ["optimize"]
    return start + rng.choices(passes, k=rng.randint(1, 12 - len(start)))


def optimise(graft, texts, pipeline):
    command = [graft, "opt", "--split-input-file", *(["-p", ",".join(pipeline)] if pipeline else [])]
    try:
        done = subprocess.run(command, input="// -----\n".join(texts), capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired as error:
        raise Refused("graft opt does not end") from error
    parts = re.split(r"^// -----\n", done.stdout, flags=re.MULTILINE)
    if done.returncode or len(parts) != len(texts):
        raise Refused(f"graft opt exits with {done.returncode} and prints {len(parts)} parts:\n{done.stderr[:1500]}")
    return parts


def objection(reference, text):
    try:
        return reference.objection(Program(text))
    except (Unreadable, ValueError, TypeError) as error:
        return f"the evaluator cannot run the output: {error!r}"


def report(graft, seed, text, reference, pipeline, keep):
    """Finds the shortest start of the pipeline that goes wrong, and keeps the program before and after its end."""
    before, where = text, "only together with the other programs of its batch"
    for length in range(len(pipeline) + 1):
        try:
            [after] = optimise(graft, [text], pipeline[:length])
            problem = objection(reference, after)
        except Refused as error:
            after, problem = "", str(error)
        if problem:
            where = f"in pass {length}, {pipeline[length - 1]}" if length else "in reading and printing"
            break
        before = after
    folder = Path(keep or tempfile.mkdtemp(prefix="graft-random-passes-"))
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (("original", text), ("before", before), ("after", after)):
        (folder / f"{seed}-{name}.mlir").write_text(content)
    print(f"seed {seed}: -p '{','.join(pipeline)}' goes wrong {where}\n{problem or ''}", flush=True)
    print(f"kept: {folder}/{seed}-{{original,before,after}}.mlir\n", flush=True)


def run_batch(graft, seeds, pipeline, keep):
    """How many runs were compared, and how many programs failed."""
    programs = [generate(seed, INPUTS) for seed in seeds]
    texts = [text for text, _ in programs]
    references = [Reference(Program(text), inputs) for text, inputs in programs]
    try:
        outputs = optimise(graft, texts, pipeline)
        wrong = [i for i, output in enumerate(outputs) if objection(references[i], output)]
    except Refused:
        wrong = [i for i, text in enumerate(texts) if is_refused(graft, text, pipeline)] or [0]
    for i in wrong:
        report(graft, seeds[i], texts[i], references[i], pipeline, keep)
    return sum(len(reference.runs) for reference in references), len(wrong)


def is_refused(graft, text, pipeline):
    try:
        optimise(graft, [text], pipeline)
    except Refused:
        return True
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft")
    parser.add_argument("--count", type=int, default=500, help="how many programs")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--keep", metavar="DIR", help="where the files of failures go; by default a temporary folder")
    parser.add_argument("--passes", type=lambda text: text.split(","), default=PASSES, help="draw only from these")
    parser.add_argument("--pipeline", type=lambda text: text.split(","), help="use this one for every program")
    parser.add_argument("--max-failures", type=int, default=5, help="stop after so many")
    options = parser.parse_args()
    programs = compared = failures = 0
    for batch, group in groupby(range(options.seed, options.seed + options.count), lambda seed: seed // BATCH):
        seeds = list(group)
        pipeline = options.pipeline or pipeline_of(batch, options.passes)
        runs, wrong = run_batch(options.graft, seeds, pipeline, options.keep)
        programs, compared, failures = programs + len(seeds), compared + runs, failures + wrong
        if failures >= options.max_failures:
            break
    print(f"{programs} programs, {compared} of {programs * INPUTS} runs compared, {failures} programs failed")
    too_few = compared < max(1, 0.7 * programs * INPUTS if programs >= 50 else 0)
    if too_few:
        print("Too few runs were compared.")
    return 1 if failures or too_few else 0


if __name__ == "__main__":
    sys.exit(main())
