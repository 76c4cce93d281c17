"""Compiles every public header alone, with GCC and with Clang.

python3 check_headers.py [FOLDER...]
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{INCLUDE}", "-xc++", "-"]


def compiles(job: tuple[Path, str]) -> bool:
    header, compiler = job
    source = f"#include <{header.relative_to(INCLUDE)}>\n"
    result = subprocess.run([compiler, *FLAGS], input=source, capture_output=True, text=True, check=False)
    if result.returncode:
        print(f"{compiler}: {source}{result.stderr}", flush=True)
    return result.returncode == 0


def main() -> int:
    folders = [Path(folder).resolve() for folder in sys.argv[1:]] or [INCLUDE]
    headers = sorted(header for folder in folders for header in folder.rglob("*.hpp"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(compiles, product(headers, ["g++", "clang++-19"])))
    print(f"{len(headers)} headers, {results.count(False)} failures")
    return 0 if headers and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
