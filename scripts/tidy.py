"""Runs clang-tidy on every compiled source, and so on every header that they include.

    python3 tidy.py BUILD [FOLDER...]

Most of clang-tidy's time goes to the headers that sources share, so the sources of one target in
one folder are checked as a single translation unit. Their file-local names must therefore differ.
Version 22 leaves system headers alone, and so takes a fifth of the time of version 19.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IGNORE_GCC_FLAGS = "-Wno-unknown-warning-option"
Unit = tuple[Path, str, tuple[str, ...]]  # folder, target, flags


def collect(build: Path, folders: list[Path]) -> dict[Unit, list[Path]]:
    units: dict[Unit, list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        is_unity = source.is_relative_to(build) and source.parent.name == "Unity"
        members = list(map(Path, re.findall(r'#include "(.+)"', source.read_text()))) if is_unity else [source]
        if members[0].is_relative_to(build) or not any(map(members[0].is_relative_to, folders)):
            continue
        words = shlex.split(entry["command"])
        end = words.index("-o")
        target = next(part for part in Path(words[end + 1]).parts if part.endswith(".dir"))
        units[members[0].parent, source.stem if is_unity else target, tuple(words[1:end])] += members
    return units


def check(build: Path, unit: Unit, sources: list[Path]) -> bool:
    folder, target, flags = unit
    name = folder.relative_to(ROOT)
    joined = build / "tidy" / name / f"{target}.cpp"
    joined.parent.mkdir(parents=True, exist_ok=True)
    joined.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(joined)]
    result = subprocess.run([*command, "--", *flags, IGNORE_GCC_FLAGS], capture_output=True, text=True, check=False)
    print(f"clang-tidy {name}: {'FAILED' if result.returncode else 'ok'}", flush=True)
    if result.returncode:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    units = collect(build, [Path(folder).resolve() for folder in sys.argv[2:]] or [ROOT])
    if not units:
        sys.exit("tidy.py: no compiled source lies under those folders")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda unit: check(build, unit, units[unit]), units))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
