"""Times Graft on the host beside its peers, in one run, and checks every result.

    python compare.py RUNNER FOLDER [--threads N] [--runs N] [--peers a,b] [--json FILE] [NAME...]

FOLDER holds what workloads.py and model_families.py write at size `cpu`. The name `minilm` is the real
all-MiniLM-L6-v2, from huggingface.co, at batch 8 and sequence 128. The sides take turns, with the
caches swept before each. A run is the medians of some rounds, and the table gives the run whose
ratio is the median, in milliseconds. Set MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=17179869184,
or the peers pay for page faults.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

Arrays = list[np.ndarray]
SWEEP = np.zeros(128 << 20, np.uint8)


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    inputs: Arrays
    expected: Arrays
    dims: dict[str, int]  # the model's symbolic dimensions, at these inputs


@dataclass(frozen=True)
class Side:
    outputs: Arrays
    run: Callable[[], float]  # milliseconds


def session(model: Path, threads: int) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return ort.InferenceSession(model, options, ["CPUExecutionProvider"])


def with_openvino(model: Path, feed: Mapping[str, np.ndarray], threads: int) -> Callable[[], Arrays] | None:
    """Kept to f32, and with the sizes left open, as Graft has them. None if it cannot run the model."""
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    try:
        request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
        request.infer(feed)
    except RuntimeError:
        return None
    return lambda: list(request.infer(feed, share_inputs=True, share_outputs=True).to_tuple())


def load_case(folder: Path, name: str) -> Case:
    def tensors(kind: str) -> Arrays:
        files = sorted((folder / name / "test_data_set_0").glob(f"{kind}_*.pb"))
        return [onnx.numpy_helper.to_array(onnx.load_tensor(file)).copy() for file in files]

    if name == "minilm":
        from huggingface_hub import hf_hub_download

        model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", local_dir=folder / name))
        random = np.random.default_rng(0)
        ids = random.integers(1000, 30000, (8, 128))
        mask = (np.arange(128) < random.integers(64, 129, (8, 1))).astype(np.int64)
        inputs = [ids, mask, np.zeros_like(ids)]
    else:
        model, inputs = folder / name / "model.onnx", tensors("input")
    reference = session(model, 1)
    ports = list(zip(reference.get_inputs(), inputs, strict=True))
    expected = tensors("output") or reference.run(None, {port.name: x for port, x in ports})
    dims = {dim: n for port, x in ports for dim, n in zip(port.shape, x.shape, strict=True) if isinstance(dim, str)}
    return Case(name, model, inputs, expected, dims)


def in_process(call: Callable[[], Arrays]) -> Side:
    def run() -> float:
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1e3

    return Side([np.array(output) for output in call()], run)


def graft(case: Case, threads: int, runner: Path, dims: dict[str, int]) -> Side:
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/input_{i}.npy" for i in range(len(case.inputs))]
        for file, x in zip(files, case.inputs, strict=True):
            np.save(file, x)
        command = [str(runner), str(threads), str(case.model), folder, *(f"{d}={n}" for d, n in dims.items()), *files]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

        def run() -> float:
            assert process.stdout
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline() or sys.exit(f"Graft failed on {case.name}"))

        run()
        return Side([np.load(f"{folder}/{i}.npy") for i in range(len(case.expected))], run)


def onnxruntime(case: Case, threads: int) -> Side | None:
    runtime = session(case.model, threads)
    feed = {port.name: x for port, x in zip(runtime.get_inputs(), case.inputs, strict=True)}
    return in_process(lambda: runtime.run(None, feed))


def openvino(case: Case, threads: int) -> Side | None:
    names = [port.name for port in onnx.load(case.model, load_external_data=False).graph.input]
    call = with_openvino(case.model, dict(zip(names, case.inputs, strict=True)), threads)
    return in_process(call) if call else None


def inductor(case: Case, threads: int) -> Side | None:
    import torch
    import workloads
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    builder = next((b for b in workloads.SUBGRAPHS if b.__name__ == case.name), None)
    if builder is None:
        return None
    if not pick_vec_isa():
        sys.exit("Inductor found no vector instructions, and would be timed on scalar code")
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    torch.compiler.reset()
    compiled = torch.compile(workloads.build(builder, "small").module, dynamic=False)
    tensors = [torch.from_numpy(x) for x in case.inputs]
    return in_process(lambda: [y.numpy() for y in compiled(*tensors)])


def jax(case: Case, threads: int) -> Side | None:
    import jax_subgraphs

    call = jax_subgraphs.compiled(case.name, case.inputs)
    return in_process(call) if call else None


PEERS = {"onnxruntime": onnxruntime, "openvino": openvino, "inductor": inductor, "jax": jax}


def measure(case: Case, sides: dict[str, Side], rounds: int) -> dict[str, float]:
    for name, side in sides.items():
        for got, expected in zip(side.outputs, case.expected, strict=True):
            tolerance = 1e-5 * np.abs(expected).max()
            np.testing.assert_allclose(got, expected, rtol=1e-3, atol=tolerance, err_msg=f"{name} on {case.name}")
        side.run()
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            time.sleep(0.03)  # until the last side's threads stop spinning
            np.add(SWEEP, 1, out=SWEEP)
            times[name].append(side.run())
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Graft on the host beside its peers.")
    parser.add_argument("runner", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--dim", action="store_true", help="also time Graft with the sizes fixed")
    parser.add_argument("--json", type=Path, help="write the ratios there, for chart.py")
    parser.add_argument("--peers", default=",".join(PEERS))
    args = parser.parse_intermixed_args()
    peers = args.peers.split(",")
    # XLA sizes its pool by this, and has no other reliable setting.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-args.threads :])

    columns = ["graft", *["graft --dim"] * args.dim, *peers]
    print(f"\n| threads: {args.threads} | " + " | ".join(columns) + " | best peer / graft | largest error |")
    print("|---" * (len(columns) + 3) + "|")
    ratios: dict[str, dict[str, float]] = {}

    def ratio_in(times: dict[str, float]) -> float:
        return min(times[peer] for peer in peers if peer in times) / times["graft"]

    for name in args.names or sorted({path.name for path in args.folder.iterdir()} | {"minilm"}):
        case = load_case(args.folder, name)
        sides = {"graft": graft(case, args.threads, args.runner, {})}
        if case.dims and args.dim:
            sides["graft --dim"] = graft(case, args.threads, args.runner, case.dims)
        sides |= {peer: side for peer in peers if (side := PEERS[peer](case, args.threads))}
        times = sorted((measure(case, sides, args.rounds) for _ in range(args.runs)), key=ratio_in)[args.runs // 2]
        ratios.setdefault("models" if case.dims else "subgraphs", {})[name] = ratio_in(times)
        error = max(np.abs(a - b).max() for a, b in zip(sides["graft"].outputs, case.expected, strict=True))
        cells = [f"{times[column]:.2f}" if column in times else "" for column in columns]
        print(f"| {name} | {' | '.join(cells)} | {ratio_in(times):.2f} | {error:.0e} |", flush=True)
    for kind, each in ratios.items():
        print(f"Geometric mean over the {kind}: {statistics.geometric_mean(each.values()):.2f}")
    if args.json:
        args.json.write_text(json.dumps({"threads": args.threads, "ratios": ratios}))


if __name__ == "__main__":
    main()
