"""The bundle of the GPU check works away from the checkout, as it must on a GPU machine."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_bundle_runs_a_kernel_and_finds_its_tests(build, tmp_path, needs_nvrtc):
    environment = {**os.environ, "PYTHON": sys.executable, "PYTHONPATH": "", "PYTEST_ADDOPTS": "--collect-only"}
    subprocess.run([ROOT / "scripts/gpu-bundle", build], env=environment, check=True)
    subprocess.run(["tar", "xf", build / "graft-gpu-check.tar.gz"], cwd=tmp_path, check=True)
    options = ["--target", "cuda-sim", "--stage", "operators", "--out", tmp_path / "results"]
    # It must not matter which folder it starts in.
    subprocess.run([tmp_path / "graft-gpu-check/run", *options], cwd="/", env=environment, check=True)

    results = map(json.loads, (tmp_path / "results/results.jsonl").read_text().splitlines())
    passed = {result["case"] for result in results if result["outcome"] == "passed"}
    assert passed == {"a first kernel", *(path.stem for path in ROOT.glob("test/python/cuda/test_*.py"))}
