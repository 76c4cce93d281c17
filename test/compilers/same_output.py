"""same_output.py GRAFT OTHER DATA: two builds of the command emit the same IR and the same source."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

first, second, data = map(Path, sys.argv[1:])
models = [*data.glob("workloads/*/model.onnx"), *data.glob("operators/*/model.onnx"), *data.glob("paddle/*/model.json")]
cases = list(product(sorted(models), ["--emit ir", "--emit source", "--emit source --target cuda --symbolic"]))


def compile_with_both(case):
    command = ["compile", case[0], *case[1].split()]
    return [subprocess.run([graft, *command], capture_output=True, check=False) for graft in (first, second)]


compared, different = 0, []
with ThreadPoolExecutor(os.cpu_count()) as pool:
    for (model, flags), (a, b) in zip(cases, pool.map(compile_with_both, cases), strict=True):
        compared += a.returncode == 0
        if (a.returncode, a.stdout, a.stderr) != (b.returncode, b.stdout, b.stderr):
            different.append(f"{model} {flags}\n{b.stderr.decode()}")
print(f"{compared} outputs compared")
sys.exit("".join(different) or (None if compared > len(models) else "too few models compile"))
