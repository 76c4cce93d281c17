"""Includes point up the list of layers, never down, in include/ and in src/.

Only graph/ includes Boost.Graph, and the runtime includes nothing that knows the IR.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# What a program that only runs modules may include. It ranks just after `support`.
RUNTIME_HEADERS = [
    "shape/element_type.hpp", "shape/run_errors.hpp", "tensor/tensor.hpp", "runtime/error.hpp", "runtime/device.hpp",
    "runtime/module.hpp", "runtime/session.hpp", "runtime/stream.hpp", "tensor/random_keys.hpp",
    "shape/library_contract.hpp",
]
LAYERS = [
    "graft/support", "runtime headers",
    "system", "cuda", "sim", "module", "runtime",
    *(f"graft/{name}" for name in [
        "ir", "text", "rewrite", "pass", "graph", "analysis", "dialect", "transform", "egraph", "check", "opt",
        "shape", "tensor", "target.hpp", "loop", "target", "fusion", "lower", "exec", "pipeline", "pipeline.hpp",
        "codegen", "runtime",
    ]),
    "precompiled", "opt", "codegen", "compile", "import", "tool", "python",
]


def rank(path):
    """The place in LAYERS of a file, as an include names it. `ir.hpp`, which gathers `ir/`, counts as part of it."""
    if path.removeprefix("graft/") in RUNTIME_HEADERS and path.startswith("graft/"):
        return LAYERS.index("runtime headers")
    top = "/".join(path.split("/")[: 2 if path.startswith("graft/") else 1])
    return LAYERS.index(top if top in LAYERS else top.removesuffix(".hpp"))


faults = []
for folder in ROOT / "include", ROOT / "src":
    for file in sorted([*folder.rglob("*.hpp"), *folder.rglob("*.cpp")]):
        name = file.relative_to(folder).as_posix()
        for bracket, included in re.findall(r'^#include ([<"])(.+?)[>"]', file.read_text(), re.MULTILINE):
            is_from_src = bracket == '"' and not included.endswith(".inc")
            if is_from_src and name.startswith("graft/"):
                faults.append(f"{name} includes {included} from src/")
            elif (is_from_src or included.startswith("graft/")) and rank(included) > rank(name):
                faults.append(f"{name} includes {included}, which is a later layer")
            if included.startswith("boost/graph/") and not name.startswith("graft/graph/"):
                faults.append(f"{name} includes Boost.Graph outside graph/")
sys.exit("\n".join(faults) or None)
