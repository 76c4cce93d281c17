"""Builds and runs consumer/ against Graft, obtained in one way: check.py install|archive|fetch BUILD"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
way, build = sys.argv[1], Path(sys.argv[2])
cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))}\n{result.stdout}{result.stderr}")
    return result.stdout


def consume(folder, programs, *settings):
    shared = ("CMAKE_CXX_COMPILER", "CMAKE_BUILD_TYPE", "CMAKE_CXX_FLAGS", "CMAKE_CXX_FLAGS_RELEASE", "GRAFT_WERROR")
    run("cmake", "-S", HERE / "consumer", "-B", folder, "-GNinja", *settings, *(f"-D{k}={cache[k]}" for k in shared))
    run("cmake", "--build", folder, "-j2", "--target", *programs)
    expected = {"with_core": "%0 = arith.constant 42 : i32\n", "with_runtime": "2 6\n"}
    for program in programs:
        output = run(folder / program, env={**os.environ, "GRAFT_CACHE_DIR": str(build / "kernel-cache")})
        assert output == expected[program], output


with tempfile.TemporaryDirectory() as name:
    work = Path(name)
    both = ["with_core", "with_runtime"]
    if way == "fetch":
        origin = work / "origin"
        origin.mkdir()
        for part in ("cmake", "include", "src"):
            shutil.copytree(SOURCE / part, origin / part)
        shutil.copy(SOURCE / "CMakeLists.txt", origin)
        git = [
            "git",
            "-C",
            origin,
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        run(*git, "init", "-b", "main")
        run(*git, "add", ".")
        run(*git, "commit", "-m", "Graft")
        url = f"-DGRAFT_URL={origin.as_uri()}"
        consume(work / "core", ["with_core"], url, "-DGRAFT_BUILD_RUNTIME=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON")
        fetched = work / "all" / "_deps" / "graft"
        launcher = [sys.executable, HERE / "as_original.py", f"{fetched}-src", f"{fetched}-build", SOURCE, build]
        consume(work / "all", ["with_runtime"], url, "-DCMAKE_CXX_COMPILER_LAUNCHER=" + ";".join(map(str, launcher)))
    else:
        if way == "install":
            run("cmake", "--install", build, "--prefix", work / "first")
            prefix = (work / "first").rename(work / "moved prefix")
        else:
            run("cpack", "--config", build / "CPackConfig.cmake", "-B", work, cwd=build)
            [archive] = work.glob("*.tar.gz")
            run("tar", "-xf", archive, "-C", work)
            prefix = work / archive.name.removesuffix(".tar.gz")
        assert "cse" in run(prefix / "bin" / "graft", "opt", "--list-passes")
        consume(work / "consumer", both, f"-DCMAKE_PREFIX_PATH={prefix}")
