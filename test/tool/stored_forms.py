"""stored_forms.py GRAFT FOLDER TARGET: each model's lowered text and its module give the model's own bits.

The module runs with the model deleted, an empty cache and nothing on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

GRAFT, FOLDER, TARGET = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3]


def graft(*arguments, **environment):
    done = subprocess.run(
        [GRAFT, *arguments], env=os.environ | environment, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        if "needs the CUDA" in done.stderr and os.environ.get("CI") != "true":
            print("skipped:", done.stderr)
            sys.exit(77)
        raise RuntimeError(f"graft {' '.join(map(str, arguments))}: {done.stderr}")


def outputs(model, inputs, out, **environment):
    graft("run", model, *inputs, "--target", TARGET, "--output-dir", out, **environment)
    return {path.name: path.read_bytes() for path in out.iterdir()}


def check(test, work):
    data = sorted(test.glob("test_data_set_*"))[0]
    files = sorted(data.glob("input_*"), key=lambda path: int(path.stem.removeprefix("input_")))
    inputs = [word for file in files for word in ("--input", file)]
    source = shutil.copytree(test, work / "source", ignore=shutil.ignore_patterns("test_data_set_*"))
    [model] = (path for path in source.iterdir() if path.name in ("model.onnx", "model.json"))
    expected = outputs(model, inputs, work / "direct")
    for form, name in ("ir", "m.mlir"), ("module", "m.graft"):
        graft("compile", model, *inputs, "--target", TARGET.removesuffix("-sim"), "--emit", form, "-o", work / name)
    shutil.rmtree(source)

    bare = {"PATH": "", "GRAFT_CACHE_DIR": str(work / "empty"), "TMPDIR": str(work / "absent")}
    if not expected or outputs(work / "m.mlir", inputs, work / "text") != expected:
        raise RuntimeError("its lowered text gives other bits")
    if outputs(work / "m.graft", inputs, work / "module", **bare) != expected:
        raise RuntimeError("its module gives other bits")
    if (work / "empty").exists():
        raise RuntimeError("its module used the cache")


tests = sorted(FOLDER.iterdir())
faults = []
for test in tests:
    with tempfile.TemporaryDirectory() as work:
        try:
            check(test, Path(work))
        except RuntimeError as error:
            faults.append(f"{test.name}: {error}")
print(f"{len(tests) - len(faults)} of {len(tests)} agree")
sys.exit("\n".join(faults) or not tests)
