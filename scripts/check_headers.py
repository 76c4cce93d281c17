"""Compiles every public header alone, with GCC and with Clang.

python3 check_headers.py [FOLDER...]

To save time a header is compiled after one that is precompiled, but only after one that it includes
anyway. That hides no missing include, since each header that it includes has its own turn.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}"]
COMPILERS = {"g++": [], "clang++-19": ["-fpch-instantiate-templates"]}
PRECOMPILED = [
    "graft/ir/context.hpp", "graft/ir.hpp", "graft/loop/build.hpp", "graft/tensor/prim/common.hpp",
    "graft/tensor/ops/builder.hpp",
]


@cache
def included_by(header: str) -> frozenset[str]:
    """Directly or not, and apart from those under a condition."""
    text = re.sub(r"(?ms)^#if.*?^#endif", "", (INCLUDE / header).read_text())
    direct = re.findall(r"(?m)^#include <(graft/.+)>", text)
    return frozenset(direct).union(*map(included_by, direct))


def base_of(header: str) -> str | None:
    bases = [base for base in PRECOMPILED if base in included_by(header)]
    return max(bases, key=lambda base: len(included_by(base)), default=None)


def run(command: list[str], header: str) -> bool:
    result = subprocess.run(command, input=f"#include <{header}>\n", capture_output=True, text=True, check=False)
    if result.returncode:
        print(f"{command[0]}: {header}\n{result.stderr}", flush=True)
    return result.returncode == 0


def stub(work: Path, base: str) -> Path:
    return work / base.replace("/", "_")


def precompile(compiler: str, work: Path, base: str) -> bool:
    path = stub(work, base)
    path.write_text(f"#include <{base}>\n")
    return run([compiler, *FLAGS, *COMPILERS[compiler], "-xc++-header", str(path), "-o", f"{path}.gch"], base)


def compiles(compiler: str, work: Path, header: str) -> bool:
    base = base_of(header)
    prefix = ["-include", str(stub(work, base))] if base else []
    return run([compiler, *FLAGS, *prefix, "-fsyntax-only", "-xc++", "-"], header)


def main() -> int:
    folders = [Path(folder).resolve() for folder in sys.argv[1:]] or [INCLUDE]
    headers = sorted(str(path.relative_to(INCLUDE)) for folder in folders for path in folder.rglob("*.hpp"))
    bases = {base for base in map(base_of, headers) if base}
    results: list[bool] = []
    for compiler in COMPILERS:
        with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(os.cpu_count()) as pool:
            results += pool.map(partial(precompile, compiler, Path(work)), bases)
            results += pool.map(partial(compiles, compiler, Path(work)), sorted(set(headers) - bases))
    print(f"{len(headers)} headers, {results.count(False)} failures")
    return 0 if headers and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
