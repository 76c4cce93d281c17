"""Builds a wheel from a copy of the sources, and uses it in a new virtual environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
USE = """
import importlib.metadata, importlib.resources, sys
import graft, numpy as np

assert graft.__file__.startswith(sys.prefix) and graft.__version__ == importlib.metadata.version("graft-compiler")
[entry] = importlib.metadata.entry_points(group="torch_dynamo_backends")
assert (entry.name, entry.value) == ("graft", "graft.torch:backend")
for file in "py.typed", "_core.pyi", "torch/__init__.py":
    assert importlib.resources.files("graft").joinpath(file).is_file()
a, b = np.random.default_rng(0).random((2, 5, 3), np.float32)
np.testing.assert_allclose(graft.compile(sys.argv[1], "host")(a, b)[0], np.tanh(a) + b, rtol=1e-6)
print(graft.get_include())
"""


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, capture_output=True, text=True, check=False, env=environment, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_wheel(build, folder):
    """Each file is compiled as its original in the tree under test, which ccache knows."""
    for part in "cmake", "include", "src":
        shutil.copytree(SOURCE / part, folder / part)
    for file in "CMakeLists.txt", "README.md", "pyproject.toml":
        shutil.copy(SOURCE / file, folder)
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))
    launcher = [sys.executable, SOURCE / "test/install/as_original.py", folder, folder / "build", SOURCE, build]
    settings = {f"cmake.define.{name}": cache[name] for name in ("CMAKE_CXX_COMPILER", "GRAFT_WERROR")}
    settings |= {"build-dir": "build", "cmake.define.CMAKE_CXX_COMPILER_LAUNCHER": ";".join(map(str, launcher))}
    # With {fmt} compiled in, ccache would know no file. `make wheel` builds and checks that form.
    settings["cmake.define.GRAFT_HEADER_ONLY_FMT"] = "OFF"
    options = [f"--config-settings={name}={value}" for name, value in settings.items()]
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", *options, ".", cwd=folder)
    [wheel] = folder.glob("graft_compiler-*.whl")
    return wheel


def test_the_wheel_runs_a_model_and_has_the_command_and_the_headers(build, tmp_path):
    import onnx.parser

    wheel = build_wheel(build, tmp_path / "source")
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", wheel)
    shutil.rmtree(tmp_path / "source")

    text = """<ir_version: 10, opset_import: ["": 20]>
        tiny (float[n, 3] a, float[n, 3] b) => (float[n, 3] y) { t = Tanh(a) y = Add(t, b) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "tiny.onnx")
    include = run(python, "-c", USE, "tiny.onnx", cwd=tmp_path).strip()
    run(tmp_path / "venv/bin/graft", "run", "tiny.onnx", "--dim", "n=4", "--check", cwd=tmp_path)
    run("c++", "-std=c++20", "-fsyntax-only", "-I", include, "-xc++", "-", input="#include <graft/ir.hpp>")
