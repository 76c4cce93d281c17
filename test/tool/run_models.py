"""run_models.py GRAFT ARGUMENT...: runs `graft test`, and skips it where cuda-sim lacks NVRTC."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

graft, *arguments = sys.argv[1:]
if "cuda-sim" in arguments and os.environ.get("CI") != "true":
    with tempfile.TemporaryDirectory() as folder:
        empty = Path(folder, "empty.mlir")
        empty.write_text("func.func @main() { func.return }")
        probe = subprocess.run(
            [graft, "run", empty, "--target", "cuda-sim"], capture_output=True, text=True, check=False
        )
    if probe.returncode == 1 and "NVRTC" in probe.stderr:
        print("skipped:", probe.stderr)
        sys.exit(77)
sys.exit(subprocess.run([graft, "test", *arguments], check=False).returncode)
