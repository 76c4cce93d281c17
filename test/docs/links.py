"""Every relative link in the manual must lead to a file that exists, and to a heading in it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


checked, faults = 0, []
for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md"), *(ROOT / "test").rglob("*.md")]:
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        target = page.parent / path if path else page
        checked += 1
        if not target.exists() or (anchor and anchor not in anchors(target)):
            faults.append(f"{page.relative_to(ROOT)}: there is no {path}#{anchor}")
sys.exit("\n".join(faults) or not checked)
