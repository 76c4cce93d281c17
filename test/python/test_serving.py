"""What a server does to a loaded model: forks, signals, limits on threads, and files that change."""

import os
import resource
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import make, normal, serialized
from numpy.testing import assert_array_equal

import graft

W = normal(512, 512)
LOOKUP = "g (int64[2] i) => (float[2,512] y) { y = Gather(w, i) }"
PRELUDE = """
import os, signal, threading, time, numpy as np, graft
from graphs import normal, serialized
LAYER = serialized("g (float[n,512] x) => (float[n,512] y) { p = MatMul(x, w)  y = Tanh(p) }", w=normal(512, 512))
X = normal(256, 512)
def workers():
    return [t for t in os.listdir("/proc/self/task") if open(f"/proc/self/task/{t}/comm").read() == "graft-worker\\n"]
def in_child(work):
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(0 if work() else 1)
    assert os.waitpid(child, 0)[1] == 0
"""


def run_script(script, **environment):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_forked_child_runs_on_threads_of_its_own():
    run_script("""
        model = graft.compile(LAYER, "host", threads=3)
        [y] = model(X)
        in_child(lambda: np.array_equal(model(X)[0], y) and len(workers()) == 2)
    """)


@pytest.mark.parametrize("arguments", ["LAYER, 'host', threads=2", "graft.parse(TEXT), 'interp'"])
def test_a_fork_or_an_exit_during_another_threads_run(arguments):
    run_script(f"""
        TYPE = 'tensor<?x512xf32, "n">'
        TEXT = "func.func @main(%x: T) -> T {{ %y = prim.tanh %x : T  func.return %y }}".replace("T", TYPE)
        model = graft.compile({arguments})
        [y] = model(X)
        def serve():
            while True:
                model(np.tile(X, (8, 1)))
        threading.Thread(target=serve, daemon=True).start()
        for _ in range(10):
            time.sleep(0.01)
            in_child(lambda: np.array_equal(model(X)[0], y))
    """)


ENDLESS = """g (int64 n) => (int64 y) {
  y = Loop<body = b (int64 i, bool c, int64 v) => (bool d, int64 w) {
    d = Identity(c)  w = Add(v, i) }>(n, "", zero) }"""
ONE_KERNEL = """g (int64 n) => (int64 y) { r = Range(zero, n, one)  y = ReduceSum<keepdims = 0>(r) }"""


@pytest.mark.parametrize(
    ("graph", "target", "count"), [(ENDLESS, "interp", 2**62), (ENDLESS, "host", 2**62), (ONE_KERNEL, "host", 2**38)]
)
def test_ctrl_c_stops_a_run_and_leaves_the_model_usable(graph, target, count):
    run_script(f"""
        model = graft.compile(serialized({graph!r}, zero=0, one=1), {target!r}, threads=2)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            model({count})
        except KeyboardInterrupt:
            assert model(5) == [10]
        else:
            raise AssertionError("it ended by itself")
    """)


def test_the_thread_count_follows_the_environment_and_the_affinity():
    count = "graft.compile(LAYER, 'host')(X); print(len(workers()))"
    assert run_script(count, OMP_NUM_THREADS="1,4").stdout == "0\n"
    assert run_script("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);" + count).stdout == "0\n"


def test_idle_workers_sleep_and_follow_their_callers_affinity():
    run_script("""
        model = graft.compile(LAYER, "host", threads=2)
        model(X)
        [worker] = workers()
        while "sleeping" not in open(f"/proc/self/task/{worker}/status").read():
            time.sleep(0.01)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        model(X)
        assert os.sched_getaffinity(int(worker)) == os.sched_getaffinity(0)
    """)


@pytest.fixture(params=[False, True], ids=["mapped", "in_memory"])
def compile_model(request):
    """A limit on the size of files, which only counts while loading, leaves no room for the copy."""

    def compile_with_limit(path):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (W.nbytes // 2 if request.param else limits[0], limits[1]))
        try:
            return graft.compile(path, "interp")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return compile_with_limit


@pytest.mark.parametrize("external", [False, True])
def test_a_model_outlives_its_files(tmp_path, external, compile_model):
    # The axes decide a rank, so it is compiled only after the files have changed.
    graph = "g (int64[2] i, int64[1] axes) => (float[?] y) { rows = Gather(w, i)  y = Unsqueeze(rows, axes) }"
    models = []
    for text in LOOKUP, graph:
        onnx.save(make(text, w=W), tmp_path / "m.onnx", save_as_external_data=external, location=f"w{len(models)}")
        models.append(compile_model(tmp_path / "m.onnx"))
    for contents in (lambda path: bytes(path.stat().st_size)), (lambda _: b""):
        for path in tmp_path.iterdir():
            path.write_bytes(contents(path))
        assert_array_equal(models[0]([3, 500])[0], W[[3, 500]])
        assert_array_equal(models[1]([3, 500], [0])[0], W[None, [3, 500]])


def test_external_data_may_be_a_link_only_within_a_hugging_face_cache(tmp_path):
    def link(name, blob):
        (snapshot / name).unlink(missing_ok=True)
        (snapshot / name).symlink_to(os.path.relpath(blob, snapshot))

    snapshot, blobs, other = tmp_path / "repo/snapshots/0123/onnx", tmp_path / "repo/blobs", tmp_path / "other/blobs"
    for folder in snapshot, blobs, other:
        folder.mkdir(parents=True)
    onnx.save(make(LOOKUP, w=W), snapshot / "model.onnx", save_as_external_data=True, location="weights")
    for name in "model.onnx", "weights":
        for folder in blobs, other, blobs.parent:
            (folder / f"{name}.blob").write_bytes((snapshot / name).read_bytes())
        link(name, blobs / f"{name}.blob")
    assert_array_equal(graft.compile(snapshot / "model.onnx", "interp")([3, 500])[0], W[[3, 500]])
    for model_folder, data_folder in (blobs, other), (blobs, blobs.parent), (other, other), (blobs.parent, blobs):
        link("model.onnx", model_folder / "model.onnx.blob")
        link("weights", data_folder / "weights.blob")
        with pytest.raises(graft.Error, match="leads outside the model's folder"):
            graft.compile(snapshot / "model.onnx", "interp")


def test_bytes_are_a_model_without_a_folder(tmp_path, monkeypatch):
    data = bytearray(serialized(LOOKUP, w=W))
    model = graft.compile(data, "interp")
    data[:] = bytes(len(data))
    assert_array_equal(model([3, 500])[0], W[[3, 500]])
    monkeypatch.chdir(tmp_path)
    onnx.save(make(LOOKUP, w=W), "m.onnx", save_as_external_data=True, location="weights")
    with pytest.raises(graft.Error, match="has no folder"):
        graft.compile(Path("m.onnx").read_bytes(), "interp")


def test_an_initializer_that_is_an_input_can_be_overridden(target):
    graph = "g (float[n] k, float[n] x, float b) => (float[n] y) { p = Mul(x, k)  y = Add(p, b) }"
    model = graft.compile(serialized(graph, k=np.float32([2, 2]), b=np.float32(1), unused=np.float32(0)), target)
    assert (model.input_names, model.optional_inputs) == (["x"], ["k", "b"])
    assert model([1, 2])[0].tolist() == [3, 5]
    assert model([1, 2, 3], k=[3, 2, 1])[0].tolist() == [4, 5, 4]
    assert model(b=0, x=[1, 2])[0].tolist() == [2, 4]
    assert model(x=[1, 2])[0].tolist() == [3, 5]
    with pytest.raises(TypeError, match="'unused' is unknown"):
        model([1, 2], unused=1)


def test_a_model_lists_its_types_and_shapes():
    graph = "g (int64[batch,2] i) => (float[?,?] y) { rows = Gather(w, i)  y = Flatten<axis = 2>(rows) }"
    model = graft.compile(serialized(graph, w=W), "host")
    assert [(x.name, x.dtype, x.shape) for x in model.inputs + model.outputs] == [
        ("i", "i64", ["batch", 2]),
        ("y", "f32", ["2*batch", 512]),
    ]
    assert repr(model.inputs) == "[TensorInfo(name='i', dtype='i64', shape=['batch', 2])]"


def test_an_unusable_cache_is_reported_once(tmp_path):
    (tmp_path / "file").touch()
    said = run_script("[graft.compile(LAYER, 'host') for _ in range(2)]", GRAFT_CACHE_DIR=str(tmp_path / "file/cache"))
    assert said.stderr.count("kernels are not cached") == 1
    assert str(tmp_path / "file/cache") in said.stderr


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_while_compiling_leaves_no_temporary_folder(tmp_path, name):
    compiler, temporary = tmp_path / "c++", tmp_path / "tmp"
    temporary.mkdir()
    compiler.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\nkill -{name[3:]} $PPID\nexec sleep 500\n')
    compiler.chmod(0o755)
    run_script(
        f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if not (child := os.fork()):
            try:
                graft.compile(LAYER, "host")
            except KeyboardInterrupt:
                os._exit(2)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == {2 if name == "SIGINT" else -15}
        """,
        GRAFT_CXX=str(compiler),
        TMPDIR=str(temporary),
    )
    assert not list(temporary.iterdir())
