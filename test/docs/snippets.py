"""A code block that follows `<!-- from PATH -->` must stand in that file, but for spacing and `...` lines.

Every block of source code must have such a line, so that all of them are built or run.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent


def squeezed(text):
    return re.sub(r"\s+", "", text)


checked, faults = 0, []
for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
    for before, language in re.findall(r"(.*)\n```(cpp|python|mlir|cmake)\n", page.read_text()):
        if not before.startswith("<!-- from"):
            faults.append(f"{page.name}: a block of {language} does not say where it is from")
    for path, code in re.findall(r"<!-- from (\S+) -->\n```\w*\n(.*?)```", page.read_text(), re.DOTALL):
        source = squeezed((ROOT / path).read_text())
        checked += 1
        faults += [
            f"{page.name}: not in {path}:\n{part}"
            for part in re.split(r"^ *\.\.\.$", code, flags=re.MULTILINE)
            if squeezed(part) not in source
        ]
sys.exit("\n".join(faults) or not checked)
