"""The pages of docs/dialects must be what the declarations give. `make refresh` rewrites them."""

import os
import subprocess
import sys
from pathlib import Path

pages = sorted((Path(__file__).resolve().parent.parent.parent / "docs" / "dialects").glob("*.md"))
stale = []
for page in pages:
    text = subprocess.run(
        [sys.argv[1], "opt", "--reference", page.stem], capture_output=True, text=True, check=True
    ).stdout
    if os.environ.get("GRAFT_REFRESH") == "1":
        page.write_text(text)
    if page.read_text() != text:
        stale.append(f"docs/dialects/{page.name} is out of date; run `make refresh`")
sys.exit("\n".join(stale) or not pages)
