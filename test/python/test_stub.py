"""The stub in the package is the one that the extension describes. `make refresh` rewrites it."""

import os
import subprocess
import sys
from pathlib import Path

STUB = Path(__file__).resolve().parents[2] / "src/python/graft/_core.pyi"


def test_the_stub_is_current(tmp_path):
    fresh = STUB if os.environ.get("GRAFT_REFRESH") else tmp_path / STUB.name
    subprocess.run([sys.executable, "-m", "nanobind.stubgen", "-q", "-m", "graft._core", "-o", fresh], check=True)
    assert fresh.read_text() == STUB.read_text()
