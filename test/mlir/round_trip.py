"""MLIR's files come back from Graft the same, and Graft's from MLIR: round_trip.py MLIR_OPT GRAFT"""

import difflib
import subprocess
import sys
from pathlib import Path

mlir_opt, graft = sys.argv[1:]
HERE = Path(__file__).parent


def run(text, *command):
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{command}: {result.stderr[:3000]}")
    return result.stdout


def mlir(text, *flags):
    return run(text, mlir_opt, "--allow-unregistered-dialect", "--mlir-print-op-generic", *flags)


def check(name, expected, actual):
    if expected != actual:
        sys.exit("".join(difflib.unified_diff(expected.splitlines(True), actual.splitlines(True), name, "back"))[:5000])
    print("same:", name)


LOWERINGS = [
    [],
    ["--one-shot-bufferize=bufferize-function-boundaries", "--convert-linalg-to-affine-loops"],
    [
        "--one-shot-bufferize=bufferize-function-boundaries",
        "--convert-linalg-to-loops",
        "--expand-strided-metadata",
        "--lower-affine",
        "--convert-scf-to-cf",
        "--convert-to-llvm",
        "--strip-debuginfo",
        "--ensure-debug-info-scope-on-llvm-func",
    ],
]
for path in sorted(HERE.glob("*.mlir")):
    for passes in LOWERINGS if path.stem == "structured" else [[]]:
        for flags in ([], ["--mlir-print-debuginfo"], ["--mlir-print-debuginfo", "--mlir-print-local-scope"]):
            text = mlir(path.read_text(), *passes, *flags)
            back = run(text, graft, "opt", "--allow-unregistered", "--generic")
            check(f"{path.name} {passes[-1:]} {flags}", mlir(text, *flags), mlir(back, *flags))

# Graft's own dialects. MLIR sorts attributes and renames values, so Graft prints both sides.
for name in ("preprocess/forms.mlir", "preprocess/decompose.mlir", "preprocess/sizes.mlir"):
    generic = [graft, "opt", "--generic", "--split-input-file"]
    own = run((HERE.parent / name).read_text().partition("// EXPECT:")[0], *generic)
    check(name, own, run(mlir(own, "--split-input-file"), *generic))
