"""outputs.py GRAFT: a block of the manual that follows `<!-- output -->` must be what its commands print.

The block starts with a line `$ COMMAND`, which a shell runs in the repository. `make refresh` rewrites the rest.
"""

import difflib
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.argv[1]).resolve().parent}:{os.environ['PATH']}"}


def rerun(block):
    done = subprocess.run(
        block[2], shell=True, cwd=ROOT, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if not done.stdout.strip():
        sys.exit(f"{block[2]}: it prints nothing")
    return f"{block[1]}$ {block[2]}\n{done.stdout.strip(chr(10))}\n```"


checked, faults = 0, []
for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
    text = page.read_text()
    fresh, count = re.subn(r"(<!-- output -->\n```\n)\$ ([^\n]+)\n.*?```", rerun, text, flags=re.DOTALL)
    checked += count
    if fresh != text and os.environ.get("GRAFT_REFRESH") == "1":
        page.write_text(fresh)
    else:
        faults += difflib.unified_diff(text.splitlines(True), fresh.splitlines(True), page.name, "actual")
sys.exit("".join(faults) or not checked)
