"""Includes point up the list of layers, never down, and only graph/ includes Boost.Graph."""

import re
import sys
from pathlib import Path

LAYERS = [
    "support", "ir", "text", "rewrite", "pass", "graph", "analysis", "dialect", "transform", "check", "opt",
    "shape", "tensor", "target.hpp", "loop", "fusion", "lower", "pipeline", "pipeline.hpp", "runtime",
]
SRC = ("codegen/", "runtime/", "sim/", "import/", "tool/")
HEADERS = Path(__file__).resolve().parent.parent / "include" / "graft"


def rank(path):
    """The place in LAYERS of a header; `ir.hpp`, which gathers `ir/`, counts as part of it."""
    top = path.split("/")[0]
    return LAYERS.index(top if top in LAYERS else top.removesuffix(".hpp"))


faults = []
for header in sorted(HEADERS.rglob("*.hpp")):
    name = header.relative_to(HEADERS).as_posix()
    for included in re.findall(r'^#include [<"](.+?)[>"]', header.read_text(), re.MULTILINE):
        if included.startswith("graft/") and rank(included.removeprefix("graft/")) > rank(name):
            faults.append(f"{name} includes {included}, which is a later layer")
        if included.startswith(SRC):
            faults.append(f"{name} includes {included} from src/")
        if included.startswith("boost/graph/") and not name.startswith("graph/"):
            faults.append(f"{name} includes Boost.Graph outside graph/")
sys.exit("\n".join(faults) or None)
