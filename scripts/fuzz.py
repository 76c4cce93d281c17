"""Fuzzes Graft's readers, one after another, from seeds made of the project's own test files.

What libFuzzer learns is kept in BUILD/corpus, and what it finds is written to BUILD/findings.
"""

import argparse
import hashlib
import io
import re
import shutil
import struct
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KEPT = ROOT / "test/fuzz/inputs"  # Seeds that nothing else provides, and past findings.
READERS = ["ir", "rules", "mlir", "onnx", "paddle", "npy", "pb", "loops", "ptx", "module"]
LONGEST = 48_000


def text_cases(suffix: str) -> Iterator[bytes]:
    for folder in ("test", "examples"):
        for path in (ROOT / folder).rglob(f"*{suffix}"):
            for case in path.read_bytes().split(b"// -----"):
                yield re.sub(rb"(?m)^\s*//.*\n", b"", case)


def npy_files() -> Iterator[bytes]:
    for descr, order, shape, size in (("<f4", False, (2, 3), 24), (">i2", True, (2, 1, 2), 8), ("|b1", False, (), 1)):
        header = f"{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n".encode()
        yield b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(range(size))
        yield b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + bytes(range(size))


def npz_files() -> Iterator[bytes]:
    for packing in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w", packing) as archive:
            for i, data in enumerate(npy_files()):
                with archive.open(f"arr_{i}.npy", "w", force_zip64=i % 2 == 0) as member:
                    member.write(data)
        yield out.getvalue()


def paddle_models(data: Path) -> Iterator[bytes]:
    for path in data.rglob("*.json"):
        parameters = path.with_suffix(".pdiparams")
        yield path.read_bytes() + (b"\0" + parameters.read_bytes() if parameters.exists() else b"")


def modules(data: Path) -> Iterator[bytes]:
    """Of a few small models, made by the default build's command."""
    models = [data / "hazards/gather_negative_index/model.onnx", data / "operators/nested_control_flow/model.onnx"]
    models += [data / "operators/products/model.onnx", ROOT / "test/lowering/select_algorithms.mlir"]
    for model in [*models, ROOT / "test/lowering/stages.mlir"]:
        command = [ROOT / "build/bin/graft", "compile", model, "--emit", "module", "--cache-dir", data.parent / "cache"]
        yield subprocess.run([str(word) for word in command], check=True, capture_output=True).stdout


def seeds(reader: str, data: Path) -> Iterable[bytes]:
    match reader:
        case "ir" | "mlir":
            return text_cases(".mlir")
        case "rules":
            files = [*(ROOT / "test").rglob("*.rules"), *(ROOT / "docs/dialects").glob("*.md")]
            return (line for path in files for line in path.read_bytes().splitlines() if line.startswith(b"rule "))
        case "loops":
            return text_cases(".loops")
        case "onnx":
            return map(Path.read_bytes, data.rglob("*.onnx"))
        case "pb":
            return (path.read_bytes() for path in data.rglob("*.pb") if path.stat().st_size < 100)
        case "paddle":
            return paddle_models(data)
        case "npy":
            return [*npy_files(), *npz_files()]
        case "module":
            return modules(data)
    return []


def write_seeds(reader: str, build: Path) -> Path:
    folder = build / "seeds" / reader
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for seed in [*seeds(reader, build / "data"), *map(Path.read_bytes, (KEPT / reader).glob("*"))]:
        if len(seed) <= LONGEST:
            (folder / hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)
    if not any(folder.iterdir()):
        sys.exit(f"there is no seed for {reader}")
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("readers", nargs="*", default=READERS, help=", ".join(READERS))
    parser.add_argument("--seconds", type=int, default=900, help="for each reader")
    parser.add_argument("--timeout", type=int, default=30, help="seconds for one input")
    parser.add_argument("--replay", action="store_true", help="only run the seeds and the past findings")
    options = parser.parse_args()

    failed = []
    (options.build / "findings").mkdir(exist_ok=True)
    for reader in options.readers:
        corpus = options.build / "corpus" / reader
        corpus.mkdir(parents=True, exist_ok=True)
        command = [
            options.build / "bin/fuzz_readers", f"--reader={reader}", f"-max_len={LONGEST}", "-verbosity=0",
            f"-timeout={options.timeout}", "-malloc_limit_mb=600", "-rss_limit_mb=3000", "-print_final_stats=1",
            f"-artifact_prefix={options.build}/findings/{reader}-",
            *(["-runs=0"] if options.replay else [f"-max_total_time={options.seconds}", corpus]),
            write_seeds(reader, options.build),
        ]
        print(f"--- {reader}", flush=True)
        if subprocess.run(command, check=False).returncode:
            failed.append(reader)
    print(f"findings in: {', '.join(failed)}" if failed else "no findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
