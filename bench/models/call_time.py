"""Times a call to a tiny compiled model from C++, and from Python with NumPy and with PyTorch.

python call_time.py CALL_TIME_PROGRAM
"""

import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import torch

import graft

CALLS, ROUNDS = 50_000, 7
PROGRAM = """
func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %sum = prim.add %a, %b : tensor<4xf32>
  func.return %sum
}
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tiny.mlir")
        path.write_text(PROGRAM)
        model = graft.compile(path, "host")

        def from_python(x: object) -> float:
            return 1e6 * timeit.timeit(lambda: model(x, x), number=CALLS) / CALLS

        sides = {
            "C++": lambda: float(subprocess.check_output([sys.argv[1], path, str(CALLS)])),
            "NumPy": lambda: from_python(np.ones(4, np.float32)),
            "PyTorch": lambda: from_python(torch.ones(4)),
        }
        rounds = [[measure() for measure in sides.values()] for _ in range(ROUNDS)]
    print(f"| call | {' | '.join(sides)} |\n" + "|---" * (len(sides) + 1) + "|")
    print(f"| microseconds | {' | '.join(f'{statistics.median(each):.1f}' for each in zip(*rounds, strict=True))} |")


if __name__ == "__main__":
    main()
