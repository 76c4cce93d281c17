"""Checks Graft on a GPU, and times it beside torch.compile and a device-to-device copy.

    python3 gpu_check.py BUILD [--stage NAME]... [--out DIR] [--target cuda-sim --size small]

BUILD holds bin/, data/ and python/. A stage is a list of cases. Each case is a process of its own, since
a fault on a GPU lasts until the process ends, and no case depends on another. As each ends, its result is
added to DIR/results.jsonl and its output to DIR/log.txt. With --target cuda-sim the same steps are
rehearsed without a GPU.
"""

import argparse
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
SKIPPED_STATUS = 77  # of a case that cannot run on this machine
TIMEOUT_STATUS = 124  # of `timeout`
FIGURE_PREFIX = "figure: "  # of a line such as `figure: graft_ms 0.21`
LOGGED_CHARACTERS = 30_000  # of each case
SHOWN_LINES = 12  # of a case that fails

ATTENTION = {  # batch, heads, queries, keys, depth, causal
    "attention_64": (16, 16, 1024, 1024, 64, False),
    "attention_128_causal": (4, 16, 4096, 4096, 128, True),
    "attention_one_query": (8, 32, 1, 8192, 128, False),
}
SUBGRAPHS = {
    "time-pointwise": ["bias_gelu", "swiglu", "rope", "adam_step", "transpose_add"],
    "time-rows": ["residual_layernorm", "rmsnorm", "masked_softmax", "cross_entropy"],
    "time-columns": ["batchnorm_stats", "column_sum", "layernorm_backward"],
}
TIMED = {**SUBGRAPHS, "time-attention": list(ATTENTION), "time-models": ["bert", "resnet", "llama"]}
SANITIZED = {
    "memcheck": "pointwise*,transposes,reductions*,heads*,run_on_device takes*",
    "racecheck": "transposes,reductions of columns",
}


@dataclass(frozen=True)
class Case:
    name: str
    command: Sequence[str | Path]  # empty if it cannot run here
    proof: str = ""  # It has passed only if its output has this.
    excuse: str | None = None  # A failure whose output has this is the machine's, and counts as a skip.


@dataclass(frozen=True)
class Result:
    stage: str
    case: str
    outcome: str  # "passed", "skipped", "FAILED", "TIMED OUT" or "NOT RUN"
    seconds: float = 0
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def is_good(self) -> bool:
        return self.outcome in ("passed", "skipped")


# Stages


def model_cases(args: argparse.Namespace) -> list[Case]:
    folders = sorted(path.parent for path in args.build.glob("data/*/*/model.onnx"))
    graft = args.build / "bin/graft"
    return [Case(f"{path.parent.name}/{path.name}", [graft, "test", path, "--target", args.target]) for path in folders]


def unit_cases(args: argparse.Namespace, selection: str) -> list[Case]:
    tests = args.build / "bin/test_gpu"
    listing = subprocess.check_output([tests, "--list-test-cases", "--no-version", "--no-colors", selection], text=True)
    names = [line for line in listing.splitlines() if not line.startswith(("[doctest]", "===="))]
    # doctest splits its filters at commas. It also succeeds if none matches, hence the proof.
    proof = " 1 passed | 0 failed"
    return [Case(name, [tests, "--no-colors", "--test-case=" + name.replace(",", "?")], proof) for name in names]


def kernel_cases(args: argparse.Namespace) -> list[Case]:
    # The tests of models_test.cpp need the simulator's counts, and files of the source tree.
    return unit_cases(args, "--source-file-exclude=*models_test.cpp,*resident_test.cpp")


def python_cases(args: argparse.Namespace, group: str) -> list[Case]:
    script = [sys.executable, str(HERE / "gpu_cases.py")]
    names = subprocess.check_output([*script, "--list", group], text=True).split()
    return [Case(name, [*script, "--target", args.target, name]) for name in names]


def resident_cases(args: argparse.Namespace) -> list[Case]:
    return unit_cases(args, "--source-file=*resident_test.cpp") + python_cases(args, "dlpack")


def pytest_cases() -> list[Case]:
    # The bundle has them beside this script.
    tests = HERE / "tests" if (HERE / "tests").exists() else HERE.parents[1] / "test/python"
    files = sorted(tests.glob("cuda/test_*.py"))
    return [Case(path.stem, [sys.executable, "-m", "pytest", "-q", path]) for path in files]


def timing_cases(args: argparse.Namespace, stage: str) -> list[Case]:
    script: list[str | Path] = [sys.executable, HERE / "gpu_model_timing.py"]
    if stage in SUBGRAPHS:
        script = [sys.executable, HERE / "gpu_timing.py", args.build / "bin/graft"]
    chosen = [name for name in TIMED[stage] if name in args.names or not args.names]
    return [Case(name, [*script, name, "--target", args.target, "--size", args.size]) for name in chosen]


def sanitizer_cases(args: argparse.Namespace) -> list[Case]:
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")
    if sanitizer is None:
        return [Case("compute-sanitizer is not installed", [])]
    if args.target != "cuda":
        return [Case("compute-sanitizer needs a GPU", [])]
    # Graft looks at the status of its own calls, and cuBLAS makes some that are meant to fail.
    flags = ["--error-exitcode", "1", "--report-api-errors", "no"]
    return [
        Case(
            f"{tool}: {case.name}",
            [sanitizer, "--tool", tool, *flags, *case.command],
            case.proof,  # The sanitizer can exit with 0 after the program has crashed.
            excuse="Device not supported",
        )
        for tool, tests in SANITIZED.items()
        for case in unit_cases(args, f"--test-case={tests}")
    ]


STAGES: dict[str, Callable[[argparse.Namespace], list[Case]]] = {
    "models": model_cases,
    "kernels": kernel_cases,
    "operators": lambda _: pytest_cases(),
    "resident": resident_cases,
    "torch": lambda args: python_cases(args, "torch"),
    **{stage: functools.partial(timing_cases, stage=stage) for stage in TIMED},
    "sanitizer": sanitizer_cases,
}


# Running


def outcome_of(case: Case, status: int, output: str) -> str:
    if status == 0 and case.proof in output:
        return "passed"
    if status == SKIPPED_STATUS or (case.excuse is not None and case.excuse in output):
        return "skipped"
    return "TIMED OUT" if status == TIMEOUT_STATUS else "FAILED"


def run_case(stage: str, case: Case, seconds: float) -> tuple[Result, str]:
    """Gives the result and the output. The figures that the case has printed count even if it then fails."""
    if not case.command:
        return Result(stage, case.name, "skipped"), ""
    if seconds < 1:
        return Result(stage, case.name, "NOT RUN"), "the stage has reached its limit\n"
    start = time.monotonic()
    # The case's own files go with the folder, even if it is stopped. A pipe would wait for its children.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "output"
        with path.open("wb") as file:
            status = subprocess.call(
                ["timeout", "--kill-after=5", f"{seconds:.0f}", *case.command],
                stdin=subprocess.DEVNULL, stdout=file, stderr=file, env={**os.environ, "TMPDIR": folder},
            )
        output = path.read_text(errors="replace")
    lines = [line.split() for line in output.splitlines() if line.startswith(FIGURE_PREFIX)]
    figures = {name: float(value) for _, name, value in lines}
    result = Result(stage, case.name, outcome_of(case, status, output), round(time.monotonic() - start, 1), figures)
    return result, output + (f"exit status {status}\n" if status != 0 else "")


def record(result: Result, output: str, out: Path) -> None:
    headline = f"{result.outcome}: {result.stage}: {result.case} ({result.seconds} s)"
    with (out / "results.jsonl").open("a") as file:
        print(json.dumps(asdict(result)), file=file)
    half = LOGGED_CHARACTERS // 2
    with (out / "log.txt").open("a") as file:
        print(f"== {headline}", file=file)
        print(output if len(output) <= LOGGED_CHARACTERS else f"{output[:half]}\n...\n{output[-half:]}", file=file)
    shown = [] if result.outcome == "passed" else output.splitlines()[-SHOWN_LINES:]
    print(headline, *(f"    {line[:300]}" for line in shown), sep="\n", flush=True)


def run_stage(stage: str, deadline: float, args: argparse.Namespace) -> list[Result]:
    cases = STAGES[stage](args)
    if not cases:
        sys.exit(f"gpu_check: {args.build} has nothing for the stage {stage}")

    def run(case: Case) -> tuple[Result, str]:
        # One case that hangs leaves time for the others.
        return run_case(stage, case, min(deadline - time.monotonic(), args.limit * 2 / 3))

    results = []
    pool = ThreadPoolExecutor(1 if stage in TIMED else args.jobs)
    try:
        for future in as_completed([pool.submit(run, case) for case in cases]):
            result, output = future.result()
            record(result, output, args.out)
            results.append(result)
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def print_timings(results: list[Result], target: str) -> None:
    def ratio(result: Result, name: str) -> float | None:
        figures = result.figures
        return figures[name] / figures["graft_ms"] if name in figures and figures.get("graft_ms") else None

    def mean(name: str) -> float | None:
        ratios = [value for result in results if (value := ratio(result, name))]
        return statistics.geometric_mean(ratios) if len(ratios) == len(results) else None

    def cell(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    print("== timings" if target == "cuda" else "== timings on the simulator: they mean nothing")
    print("| Workload | Graft, ms | PyTorch, ms | Speed-up | Of copy bandwidth | Outcome |")
    print("|---|---|---|---|---|---|")
    for result in results:
        times = [cell(result.figures.get(name), ".3f") for name in ("graft_ms", "torch_ms")]
        ratios = [cell(ratio(result, "torch_ms"), ".2f"), cell(ratio(result, "copy_ms"), ".0%")]
        print("|", " | ".join([result.case, *times, *ratios, result.outcome]), "|")
    print(f"| geometric mean | | | {cell(mean('torch_ms'), '.2f')} | {cell(mean('copy_ms'), '.0%')} | |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Test and time Graft on a GPU.")
    parser.add_argument("build", type=lambda text: Path(text).resolve(), metavar="BUILD")
    parser.add_argument("--stage", choices=STAGES, nargs="+", action="extend", help="all by default")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the results; BUILD/gpu-results by default")
    parser.add_argument("--limit", type=float, default=450, metavar="SECONDS", help="for each stage; 450 by default")
    parser.add_argument("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 8), help="untimed cases at once")
    parser.add_argument("--target", choices=["cuda", "cuda-sim"], default="cuda")
    parser.add_argument("--size", choices=["small", "cpu", "gpu"], default="gpu", help="of the timed workloads")
    parser.add_argument("names", nargs="*", metavar="NAME", help="workloads to time; all by default")
    args = parser.parse_intermixed_args()
    if unknown := set(args.names).difference(*TIMED.values()):
        parser.error(f"unknown workload: {', '.join(sorted(unknown))}")
    if args.jobs < 1:
        parser.error("--jobs must be 1 or more")
    args.out = args.out or args.build / "gpu-results"
    return args


def main() -> None:
    args = parse_arguments()
    args.out.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join(filter(None, [str(args.build / "python"), os.environ.get("PYTHONPATH")]))
    os.environ.update(GRAFT_TEST_DEVICE=args.target, GRAFT_BUILD=str(args.build), PYTHONPATH=path, PYTHONUNBUFFERED="1")

    # One message if there is no GPU, and not one for each case.
    probe = [args.build / "bin/graft", "run", args.build / "data/workloads/swiglu/model.onnx", "--target", args.target]
    start = time.monotonic()  # The probe counts towards the first stage's limit.
    first, output = run_case("start", Case("a first kernel", probe), args.limit)
    record(first, output, args.out)
    if not first.is_good:
        sys.exit("gpu_check: FAILED")

    summary, results = [], []
    for stage in args.stage or STAGES:
        if stage in TIMED and not timing_cases(args, stage):
            continue
        ended = run_stage(stage, start + args.limit, args)
        counts = ", ".join(f"{count} {outcome}" for outcome, count in Counter(r.outcome for r in ended).items())
        summary.append(f"== {stage}: {counts}, in {time.monotonic() - start:.0f} s")
        results += ended
        start = time.monotonic()
    for stages in SUBGRAPHS, ["time-attention"], ["time-models"]:
        if timed := [result for result in results if result.stage in stages]:
            print_timings(timed, args.target)
    print(*summary, sep="\n", flush=True)
    if not all(result.is_good for result in results):
        sys.exit(f"gpu_check: FAILED; see {args.out / 'log.txt'}")


if __name__ == "__main__":
    main()
