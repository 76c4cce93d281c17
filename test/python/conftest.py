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
