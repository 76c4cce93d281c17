"""Measures what a model costs beside its run: peak memory, and the time to compile it.

    python costs.py GRAFT FOLDER

FOLDER is as for compare.py. Graft's memory is its whole process's. ONNX Runtime's is counted from
after Python has imported it.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import workloads
from compare import Case, load_case

MODELS = ["bert", "gpt2", "llama", "minilm", "resnet"]
ONNXRUNTIME = """
import sys, numpy, onnxruntime
def mib(field): return next(int(l.split()[1]) for l in open("/proc/self/status") if l.startswith(field)) / 1024
before = mib("VmRSS")
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
feed = {port.name: numpy.load(file) for port, file in zip(session.get_inputs(), sys.argv[2:])}
for _ in range(3): session.run(None, feed)
print(mib("VmHWM") - before)
"""
# A child's peak starts from its parent's, so a small parent stands between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def output_of(*command: str | Path) -> str:
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    return subprocess.run(command, check=True, capture_output=True, text=True, env=plain).stdout


def saved_inputs(case: Case, folder: Path) -> list[Path]:
    files = [folder / f"{case.name}_{i}.npy" for i in range(len(case.inputs))]
    for file, x in zip(files, case.inputs, strict=True):
        np.save(file, x)
    return files


def main(graft: Path, folder: Path, scratch: Path) -> None:
    def command(model: Path, inputs: list[Path], cache: str) -> list[str | Path]:
        given = [word for file in inputs for word in ("--input", str(file))]
        return [graft, "run", model, "--target", "host", "--cache-dir", scratch / cache, *given]

    def report(words: list[str | Path]) -> dict[str, float]:
        start = time.perf_counter()
        return json.loads(output_of(*words, "--report", "-")) | {"s": time.perf_counter() - start}

    def median(field: str, reports: list[dict[str, float]]) -> float:
        return statistics.median(each[field] for each in reports)

    print("\n| model | first result, s | warm compile_ms | passes_ms | Graft, MiB | ONNX Runtime, MiB |")
    print("|---" * 6 + "|")
    for name in MODELS:
        case = load_case(folder, name)
        inputs = saved_inputs(case, scratch)
        cold = [report(command(case.model, inputs, f"{name}{i}")) for i in range(3)]
        cached = command(case.model, inputs, f"{name}0")
        warm = [report(cached) for _ in range(3)]
        ours = float(output_of(sys.executable, "-c", PEAK, *cached, "--threads", "1", "--repeat", "3"))
        theirs = float(output_of(sys.executable, "-c", ONNXRUNTIME, case.model, *inputs))
        times = f"{median('s', cold):.2f} | {median('compile_ms', warm):.0f} | {median('passes_ms', warm):.0f}"
        print(f"| {name} | {times} | {ours:.0f} | {theirs:.0f} |", flush=True)

    passes = []
    for depth in (3, 30):
        exported = folder.with_name(f"{folder.name}-bert-{depth}")
        if not exported.exists():
            workloads.export(workloads.bert("small", depth), exported)
        inputs = sorted(exported.glob("*/input_*.pb"))
        passes.append(median("passes_ms", [report(command(exported / "model.onnx", inputs, "deep")) for _ in range(5)]))
    print(f"Passes on a narrow bert of 6 layers: {passes[0]:.0f} ms; of 60: {passes[1] / passes[0]:.1f} times that")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
