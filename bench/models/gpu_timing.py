"""Times one subgraph with Graft, torch.compile and a device-to-device copy, for gpu_check.py.

Each figure is printed as soon as it is known, and Graft's comes first, so that a later failure loses little.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import workloads
from gpu_check import FIGURE_PREFIX

REPEATS = 30
WARM_UPS = 3


def median_ms(work: Callable[[], object], device: str) -> float:
    """From the call until the device is idle, which is how Graft reports `run_ms`."""
    times = []
    for _ in range(WARM_UPS + REPEATS):
        start = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times[WARM_UPS:])


def print_figure(name: str, value: float) -> None:
    print(f"\n{FIGURE_PREFIX}{name} {value}", flush=True)


def run_graft(graft: Path, workload: workloads.Workload, target: str, folder: Path) -> float:
    """Gives the median time, and leaves the outputs in `folder` as 0.npy and so on."""
    workloads.export(workload, folder)
    command: list[str | Path] = [graft, "run", folder / "model.onnx", "--target", target]
    for index in range(len(workload.inputs)):
        command += ["--input", folder / f"test_data_set_0/input_{index}.pb"]
    command += ["--repeat", str(REPEATS), "--output-dir", folder, "--report", folder / "report.json"]
    subprocess.run(command, check=True)
    return json.loads((folder / "report.json").read_text())["run_ms"]


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description="Time one subgraph on a GPU.")
    parser.add_argument("graft", type=Path)
    parser.add_argument("name", choices=[builder.__name__ for builder in workloads.SUBGRAPHS])
    parser.add_argument("--target", choices=["cuda", "cuda-sim"], required=True)
    parser.add_argument("--size", choices=["small", "cpu", "gpu"], required=True)
    args = parser.parse_args()

    workload = workloads.build(getattr(workloads, args.name), args.size)
    with tempfile.TemporaryDirectory() as temporary:
        print_figure("graft_ms", run_graft(args.graft, workload, args.target, Path(temporary)))
        device = "cuda" if args.target == "cuda" else "cpu"
        print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if device == 'cuda' else 'the CPU'}")
        inputs = [tensor.to(device) for tensor in workload.inputs.values()]
        outputs = workload.module(*inputs)
        for index, expected in enumerate(outputs):
            got = torch.from_numpy(np.load(f"{temporary}/{index}.npy")).to(device)
            torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-5 * expected.abs().max().item())

    # It moves as many bytes as the inputs and outputs have. Zeros can be quicker than real data.
    size = sum(tensor.nbytes for tensor in (*inputs, *outputs)) // 2
    source = torch.randint(256, (size,), dtype=torch.uint8, device=device)
    destination = torch.empty_like(source)
    print_figure("copy_ms", median_ms(lambda: destination.copy_(source), device))

    compiled = torch.compile(workload.module, dynamic=False, fullgraph=True)
    print_figure("torch_ms", median_ms(lambda: compiled(*inputs), device))


if __name__ == "__main__":
    main()
