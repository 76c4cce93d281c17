"""commands.py GRAFT DATA: runs each release's command lines, and opens the text that it stored.

A line of a `*_commands.txt` is `STATUS | TEXT | ARGUMENTS`: the output must hold TEXT. The lines run in order, in a
copy of this folder.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
GRAFT, DATA = (str(Path(path).resolve()) for path in sys.argv[1:])
faults = []


def graft(*arguments, folder=HERE):
    result = subprocess.run([GRAFT, *arguments], cwd=folder, capture_output=True, check=False)
    return result.returncode, (result.stdout + result.stderr).decode(errors="replace")


for listing in sorted(HERE.glob("*_commands.txt")):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE, folder, dirs_exist_ok=True)
        for line in listing.read_text().splitlines():
            status, text, arguments = map(str.strip, line.split(" | ", 2))
            words = [word.replace("$DATA", DATA).replace("$GRAFT", GRAFT) for word in shlex.split(arguments)]
            got, output = graft(*words, folder=folder)
            if got != int(status) or text not in output:
                faults.append(f"{line}\ngave status {got} and\n{output[:2000]}")

for generic in sorted(HERE.glob("*_generic.mlir")):
    short = generic.with_name(generic.name.replace("_generic", ""))
    runs = [graft("opt", path, "--generic", "--allow-unregistered") for path in (short, generic)]
    readings = [(status, re.sub(r".*: warning: .*\n.*\n *\^\n", "", output)) for status, output in runs]
    ops = [re.findall(r'"([\w.]+)"\(', text) for text in (readings[0][1], generic.read_text())]
    if readings[0] != readings[1] or readings[0][0] != 0 or len(ops[0]) != len(ops[1]):
        faults.append(f"{short.name} and {generic.name} do not read alike, or not whole:\n{readings[0][1][:2000]}")

sys.exit("\n".join(faults) or None)
