import os
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("GRAFT_BUILD") or Path(__file__).resolve().parents[2] / "build")
os.environ.setdefault("GRAFT_CACHE_DIR", str(BUILD / "kernel-cache"))


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def needs_nvrtc():
    import graft

    try:
        graft.compile(graft.parse("func.func @main() { func.return }"), "cuda-sim")
    except graft.Error as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture(params=["interp", "host", "cuda-sim"])
def target(request):
    if request.param == "cuda-sim":
        request.getfixturevalue("needs_nvrtc")
    return request.param


@pytest.fixture(params=["native", "native-32", "x86-64-v4", "x86-64-v3", "x86-64"])
def compile_for_each_processor(request, monkeypatch):
    """Each has routines of its own. A level that this processor lacks gives way to its own."""
    import graft

    cpu, _, vector_bytes = request.param.partition("-") if "native" in request.param else (request.param, "", "")
    if vector_bytes:
        monkeypatch.setenv("GRAFT_VECTOR_BYTES", vector_bytes)
    needed = {"x86-64-v4": "avx512vl", "x86-64-v3": "avx2", "x86-64": "sse2"}.get(cpu)
    if needed and needed not in Path("/proc/cpuinfo").read_text().split():
        cpu = "native"
    return lambda model, **options: graft.compile(model, "host", cpu=cpu, **options)
