"""modules.py GRAFT: runs the module files that each release stored.

A `*_modules.tar.xz` has a folder for each model, with a module for each processor or GPU, the inputs, and the reference
interpreter's outputs as 0.npy, 1.npy, ...
"""

import math
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from formats import read_npy


def fault_of(module, results):
    inputs = sorted(module.parent.glob("input_*"), key=lambda file: int(file.stem.removeprefix("input_")))
    target = "cuda-sim" if module.stem == "cuda" else "host"
    command = [sys.argv[1], "run", module, "--target", target, "--output-dir", results]
    command += [word for file in inputs for word in ("--input", file)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return done.stderr
    for file in module.parent.glob("*.npy"):
        (shape, expected), (got_shape, got) = read_npy(file), read_npy(results / file.name)
        same = [a == b or math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-5) for a, b in zip(got, expected, strict=False)]
        if got_shape != shape or not all(same):
            return f"output {file.stem} differs"
    return None


ran, faults = 0, []
with tempfile.TemporaryDirectory() as folder:
    for archive in Path(__file__).parent.glob("*_modules.tar.xz"):
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    for module in sorted(Path(folder).glob("*/*/*.graft")):
        if module.stem != "cuda" and platform.machine() != "x86_64":
            continue
        fault = fault_of(module, module.with_suffix(".results"))
        if fault and "lacks avx" in fault:
            continue
        ran += 1
        faults += [f"{module.relative_to(folder)}: {fault}"] if fault else []
print(f"{ran - len(faults)} passed, {len(faults)} failed")
sys.exit("\n".join(faults) or not ran)
