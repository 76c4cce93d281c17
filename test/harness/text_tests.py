"""Runs text tests: text_tests.py FOLDER COMMAND...

Each FOLDER/*.mlir, *.loops or *.calc holds the arguments, the input and the expectation:

    // RUN: -p cse
    func.func @f() { ... }
    // EXPECT:
    // | func.func @f() { ... }

COMMAND is run in FOLDER with the file and the arguments of each RUN line. What it writes to stderr
and stdout, and any exit status but 0, must be the expectation. With GRAFT_REFRESH=1 in the
environment (`make refresh`) the expectation is rewritten instead.
"""

import difflib
import os
import shlex
import subprocess
import sys
from pathlib import Path

MARKER = "// EXPECT:\n"
SUFFIXES = (".mlir", ".loops", ".calc")


def passes(path, command):
    text = path.read_text()
    source = text.partition(MARKER)[0]
    runs = [line.removeprefix("// RUN:").strip() for line in source.splitlines() if line.startswith("// RUN:")]
    if not runs:
        print(f"{path}: no RUN line")
        return False
    lines = []
    for run in runs:
        result = subprocess.run(
            [*command, path.name, *shlex.split(run)], cwd=path.parent, capture_output=True, text=True, check=False
        )
        lines += [f"// with: {run}".rstrip()] * (len(runs) > 1)
        lines += [f"// | {line}".rstrip() for line in (result.stderr + result.stdout).splitlines()]
        lines += [f"// exit status {result.returncode}"] * (result.returncode != 0)
    actual = source + MARKER + "".join(line + "\n" for line in lines)
    if actual != text and os.environ.get("GRAFT_REFRESH") == "1":
        path.write_text(actual)
        return True
    sys.stdout.writelines(difflib.unified_diff(text.splitlines(True), actual.splitlines(True), str(path), "actual"))
    return actual == text


files = sorted(path for path in Path(sys.argv[1]).glob("*.*") if path.suffix in SUFFIXES)
failures = [path.name for path in files if not passes(path, sys.argv[2:])]
print(f"{len(files) - len(failures)} passed, {len(failures)} failed", *failures)
sys.exit(bool(failures) or not files)
