"""same_output.py GRAFT OTHER DATA: two builds of the command emit the same IR and the same source."""

import subprocess
import sys
from pathlib import Path

first, second, data = map(Path, sys.argv[1:])
models = [*data.glob("workloads/*/model.onnx"), *data.glob("operators/*/model.onnx"), *data.glob("paddle/*/model.json")]
compared, different = 0, []
for model in sorted(models):
    for flags in "--emit ir", "--emit source", "--emit source --target cuda --symbolic":
        a, b = (
            subprocess.run([graft, "compile", model, *flags.split()], capture_output=True, check=False)
            for graft in (first, second)
        )
        compared += a.returncode == 0
        if (a.returncode, a.stdout, a.stderr) != (b.returncode, b.stdout, b.stderr):
            different.append(f"{model} {flags}\n{b.stderr.decode()}")
print(f"{compared} outputs compared")
sys.exit("".join(different) or (None if compared > len(models) else "too few models compile"))
