"""Checks Graft on a GPU, and times it beside torch.compile and a device-to-device copy.

    python3 gpu_check.py BUILD [--target cuda-sim --size small] [NAME...]

BUILD holds bin/graft, bin/test_gpu and data/. Timing needs torch, onnx, onnxscript and
transformers. With --target cuda-sim the same steps are rehearsed without a GPU.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REPEATS = 30
SANITIZED = {"memcheck": "pointwise*,transposes,reductions*", "racecheck": "transposes,reductions of columns"}


@dataclass(frozen=True)
class Row:
    name: str
    graft_ms: float
    torch_ms: float
    copy_ms: float  # of a copy that moves as many bytes as the inputs and outputs have
    correct: bool


def passes(title: str, command: list[str | Path], target: str) -> bool:
    print(f"== {title}", flush=True)
    return subprocess.run(command, env={**os.environ, "GRAFT_TEST_DEVICE": target}).returncode == 0


def run_tests(build: Path, target: str) -> bool:
    graft, tests = build / "bin/graft", build / "bin/test_gpu"
    models = sorted(path.parent for path in build.glob("data/*/*/model.onnx"))
    if not passes("models", [graft, "test", *models, "--target", target], target):
        return False
    results = [passes("schedules", [tests], target)]
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")
    if sanitizer is None or target != "cuda":
        print("== compute-sanitizer: skipped, as it needs a GPU and must be installed")
        return all(results)
    for tool, cases in SANITIZED.items():
        command: list[str | Path] = [sanitizer, "--tool", tool, "--error-exitcode", "1", tests, f"--test-case={cases}"]
        results.append(passes(f"compute-sanitizer {tool}", command, target))
    return all(results)


def median_ms(work: Callable[[], object], wait: Callable[[], None]) -> float:
    """From the call until the device is idle, which is how Graft reports `run_ms`."""
    times = []
    for _ in range(REPEATS + 3):
        start = time.perf_counter()
        work()
        wait()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times[3:])


def measure(name: str, build: Path, target: str, size: str) -> Row:
    import numpy as np
    import torch
    import workloads

    device = "cuda" if target == "cuda" else "cpu"
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    workload = workloads.build(getattr(workloads, name), size)
    with tempfile.TemporaryDirectory() as temporary, torch.no_grad():
        folder = Path(temporary)
        workloads.export(workload, folder)
        command: list[str | Path] = [build / "bin/graft", "run", folder / "model.onnx", "--target", target]
        for index in range(len(workload.inputs)):
            command += ["--input", folder / f"test_data_set_0/input_{index}.pb"]
        command += ["--repeat", str(REPEATS), "--output-dir", folder, "--report", folder / "report.json"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        graft_ms = json.loads((folder / "report.json").read_text())["run_ms"]

        inputs = [tensor.to(device) for tensor in workload.inputs.values()]
        torch.compiler.reset()
        compiled = torch.compile(workload.module, dynamic=False, fullgraph=True)
        torch_ms = median_ms(lambda: compiled(*inputs), wait)
        outputs = workload.module(*inputs)
        correct = all(
            torch.allclose(
                torch.from_numpy(np.load(folder / f"{index}.npy")).to(device), expected,
                rtol=1e-3, atol=1e-5 * expected.abs().max().item(),
            )
            for index, expected in enumerate(outputs)
        )

    source = torch.zeros(sum(tensor.nbytes for tensor in (*inputs, *outputs)) // 2, dtype=torch.uint8, device=device)
    destination = torch.empty_like(source)
    return Row(name, graft_ms, torch_ms, median_ms(lambda: destination.copy_(source), wait), correct)


def run_timings(build: Path, target: str, size: str, names: list[str]) -> bool:
    try:
        import torch
        import workloads
    except ImportError as error:
        sys.exit(f"gpu_check: the tests passed, but timing needs torch, onnx, onnxscript and transformers ({error})")
    if target == "cuda" and not torch.cuda.is_available():
        sys.exit("gpu_check: the tests passed, but timing needs a torch that is built for CUDA")

    rows = []
    for name in names or [builder.__name__ for builder in workloads.SUBGRAPHS]:
        print(f"== timing {name}", flush=True)
        rows.append(measure(name, build, target, size))

    print(f"== timings on {torch.cuda.get_device_name() if target == 'cuda' else 'the simulator: they mean nothing'}")
    print("| Workload | Graft, ms | torch.compile, ms | Speed-up | Of copy bandwidth | Result |")
    print("|---|---|---|---|---|---|")
    for row in rows:
        print(
            f"| {row.name} | {row.graft_ms:.3f} | {row.torch_ms:.3f} | {row.torch_ms / row.graft_ms:.2f} "
            f"| {row.copy_ms / row.graft_ms:.0%} | {'right' if row.correct else 'WRONG'} |"
        )
    speed_up = statistics.geometric_mean(row.torch_ms / row.graft_ms for row in rows)
    bandwidth = statistics.geometric_mean(row.copy_ms / row.graft_ms for row in rows)
    print(f"| geometric mean | | | {speed_up:.2f} | {bandwidth:.0%} | |")
    return all(row.correct for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Test and time Graft on a GPU.")
    parser.add_argument("build", type=Path, metavar="BUILD")
    parser.add_argument("--target", choices=["cuda", "cuda-sim"], default="cuda")
    parser.add_argument("--size", choices=["small", "cpu", "gpu"], default="gpu")
    parser.add_argument("names", nargs="*", metavar="NAME", help="subgraphs to time; all by default")
    args = parser.parse_intermixed_args()
    build = args.build.resolve()

    # One message if there is no GPU, and not one for each test.
    probe = [build / "bin/graft", "run", build / "data/workloads/swiglu/model.onnx", "--target", args.target]
    if subprocess.run(probe, stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit(1)
    if not run_tests(build, args.target) or not run_timings(build, args.target, args.size, args.names):
        sys.exit("gpu_check: FAILED")


if __name__ == "__main__":
    main()
