"""Each mistake must fail to compile, briefly, with a first error that says what to change.

check.py COMPILER FLAG...
"""

import re
import subprocess
import sys
from pathlib import Path

MOST_LINES = 15
SOURCE = Path(__file__).with_name("mistakes.cpp")


def compile_with(number):
    return subprocess.run(
        [*sys.argv[1:], "-std=c++20", "-fsyntax-only", f"-DMISTAKE={number}", SOURCE],
        capture_output=True,
        text=True,
        check=False,
    )


faults = 0
mistakes = re.findall(r"MISTAKE == (\d+) +// (.*)", SOURCE.read_text())
for number, advice in mistakes:
    # From version 14, GCC also quotes the source of each step that led to the error.
    lines = re.sub(r"(required from .*\n)( +\d* \|.*\n)+", r"\1", compile_with(number).stderr).splitlines()
    first = next((line for line in lines if "error:" in line), "")
    fine = advice in first and len(lines) <= MOST_LINES
    print(f"{number}: {len(lines)} lines, {advice}", *([] if fine else ["FAILED", *lines]), sep="\n")
    faults += not fine
sys.exit(bool(faults) or not mistakes or compile_with(0).returncode)
