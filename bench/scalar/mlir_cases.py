"""Compares Graft with mlir-opt-22 on a folder of .mlir files, each one case.

Text: what Graft reads and prints must be the same program to MLIR. The exit status says whether it is.
Folding: of the cases that MLIR's canonicalizer shrinks, how many Graft's shrinks at least as far. Constants do not
count. Both run mem2reg first on the cases that have it in their names.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

MLIR = ["mlir-opt-22", "--allow-unregistered-dialect", "--mlir-print-op-generic", "--mlir-disable-threading"]
OP = re.compile(r'^\s*(?:%[^="]* = )?"([\w.]+)"\(', re.MULTILINE)
UNCOUNTED = {"arith.constant", "ub.poison", "builtin.module"}

Cases = dict[str, str]


def run(command: list[str], cases: Cases, errors: Cases) -> Cases:
    """The output for each case. One that fails is left out, and its message goes to `errors`."""
    if not cases:
        return {}
    text = "\n// -----\n".join(cases.values())
    try:
        done = subprocess.run([*command, "--split-input-file"], input=text, capture_output=True, text=True, timeout=30)
        parts = re.split(r"^// -----$", done.stdout, flags=re.MULTILINE)
        if done.returncode == 0 and len(parts) == len(cases):
            return {name: part.strip() for name, part in zip(cases, parts, strict=True)}
        message = done.stderr.partition("\n")[0] or f"exits with {done.returncode}"
    except subprocess.TimeoutExpired:
        message = "does not end"
    names = list(cases)
    if len(names) == 1:
        errors[names[0]] = f"{Path(command[0]).name}: {message}"
        return {}
    first, second = names[: len(names) // 2], names[len(names) // 2 :]
    return run(command, {n: cases[n] for n in first}, errors) | run(command, {n: cases[n] for n in second}, errors)


def first_difference(expected: str, found: str) -> str:
    pairs = zip([*expected.splitlines(), "the end"], [*found.splitlines(), "the end"], strict=False)
    return next(f"expected {a.strip()}, found {b.strip()}" for a, b in pairs if a != b)


def check_text(graft: list[str], cases: Cases, generic: Cases) -> bool:
    good = True
    for title, inputs, flags in [
        ("custom to custom", cases, []),
        ("custom to generic", cases, ["--generic"]),
        ("generic to custom", generic, []),
        ("generic to generic", generic, ["--generic"]),
    ]:
        errors: Cases = {}
        for name, text in run(MLIR, run(graft + flags, inputs, errors), errors).items():
            if text != generic[name]:
                errors[name] = first_difference(generic[name], text)
        print(f"{title}: {len(cases) - len(errors)} of {len(cases)} are the same program")
        for name, message in sorted(errors.items()):
            print(f"  {name}: {message}")
        good &= not errors
    return good


def size(generic: str) -> int:
    return sum(name not in UNCOUNTED for name in OP.findall(generic))


def compare_folding(graft: list[str], cases: Cases, generic: Cases) -> None:
    errors: Cases = {}
    ours: Cases = {}
    theirs: Cases = {}
    for passes in (["canonicalize"], ["mem2reg", "canonicalize"]):
        group = {name: text for name, text in cases.items() if ("mem2reg" in name) == ("mem2reg" in passes)}
        theirs |= run(MLIR + [f"--{name}" for name in passes], group, errors)
        ours |= run(MLIR, run([*graft, "-p", ",".join(passes)], group, errors), errors)
    shrunk = [name for name in sorted(theirs) if size(theirs[name]) < size(generic[name])]
    misses = [name for name in shrunk if name not in ours or size(ours[name]) > size(theirs[name])]
    matched = len(shrunk) - len(misses)
    print(f"folding: {matched} of {len(shrunk)} shrink at least as far ({matched / max(len(shrunk), 1):.1%})")
    for name in misses:
        symbol = re.search(r"@[\w.$]+", cases[name])
        result = size(ours[name]) if name in ours else f"fails ({errors[name]})"
        sizes = f"{size(generic[name])} ops, MLIR {size(theirs[name])}, Graft {result}"
        print(f"  {name} {symbol[0] if symbol else ''}: {sizes}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    cases = {path.stem: path.read_text() for path in sorted(options.folder.glob("*.mlir"))}
    errors: Cases = {}
    generic = run(MLIR, cases, errors)
    if errors or not cases:
        parser.error(f"MLIR does not read these cases: {errors}" if errors else "there are no cases")
    graft = [options.graft, "opt", "--allow-unregistered"]
    good = check_text(graft, cases, generic)
    compare_folding(graft, cases, generic)
    return int(not good)


if __name__ == "__main__":
    sys.exit(main())
