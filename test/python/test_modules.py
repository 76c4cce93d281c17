"""Saving a model as a module, loading it, and calling it from several threads."""

import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graphs import normal, serialized
from numpy.testing import assert_allclose, assert_array_equal

import graft

W = normal(24, 40)
LAYER = serialized("g (float[n,24] x) => (float[n,40] y) { p = MatMul(x, w)  y = Tanh(p) }", w=W)


@pytest.mark.parametrize("target", ["host", "cuda-sim"])
def test_a_saved_model_gives_the_same_bits_at_any_size(tmp_path, needs_nvrtc, target):
    model = graft.compile(LAYER, target)
    model.save(tmp_path / "größe 1.graft")
    loaded = graft.Model.load(tmp_path / "größe 1.graft", target)
    (tmp_path / "größe 1.graft").write_bytes(b"")
    assert [(port.name, port.dtype, port.shape) for port in loaded.inputs] == [("x", "f32", ["n", 24])]
    for rows in 0, 1, 300:
        [y] = loaded(x=normal(rows, 24))
        assert_array_equal(y, model(normal(rows, 24))[0])
        assert_allclose(y, np.tanh(normal(rows, 24) @ W), atol=1e-5)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the levels are x86's")
def test_a_module_for_a_plain_processor(tmp_path):
    graft.compile(LAYER, "host", cpu="x86-64").save(tmp_path / "m.graft")
    assert b"avx" not in (tmp_path / "m.graft").read_bytes()[:200]
    assert_allclose(graft.compile(tmp_path / "m.graft")(normal(7, 24))[0], np.tanh(normal(7, 24) @ W), atol=1e-5)
    with pytest.raises(graft.Error, match="pentium"):
        graft.compile(LAYER, "host", cpu="pentium")


def test_what_cannot_be_saved_or_loaded_says_why(tmp_path):
    with pytest.raises(graft.Error, match="the interpreter has no module"):
        graft.compile(LAYER, "interp").save(tmp_path / "m.graft")
    with pytest.raises(graft.Error, match="absent"):
        graft.compile(LAYER, "host").save(tmp_path / "absent/m.graft")
    (tmp_path / "m.graft").write_bytes(LAYER)
    with pytest.raises(graft.Error, match="not a Graft module"):
        graft.Model.load(tmp_path / "m.graft")


def test_a_modules_bytes_are_not_taken_for_a_model(tmp_path):
    graft.compile(LAYER, "host").save(tmp_path / "m.onnx")
    for source in tmp_path / "m.onnx", (tmp_path / "m.onnx").read_bytes():
        with pytest.raises(graft.Error, match="it is a module"):
            graft.compile(source, "host")


def test_saving_never_replaces_the_model(tmp_path, monkeypatch):
    (tmp_path / "m.onnx").write_bytes(LAYER)
    monkeypatch.chdir(tmp_path)
    model = graft.compile("m.onnx", "host")
    monkeypatch.chdir("/")
    with pytest.raises(graft.Error, match=r"m\.onnx"):
        model.save(tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").read_bytes() == LAYER


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the levels are x86's")
@pytest.mark.parametrize("option", [{"cpu": "x86-64"}, {"dims": {"n": 3}}, {"strict_math": True}])
def test_a_module_cannot_be_compiled_otherwise(tmp_path, option):
    graft.compile(LAYER, "host").save(tmp_path / "m.graft")
    with pytest.raises(graft.Error, match="already"):
        graft.compile(tmp_path / "m.graft", **option)


def test_callers_at_different_sizes_get_their_own_results():
    model = graft.compile(LAYER, "host", threads=2)
    inputs = [normal(1 + i * 37 % 400, 24) for i in range(200)]
    expected = [model(x)[0] for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        for [got], wanted in zip(pool.map(model, inputs), expected, strict=True):
            assert_array_equal(got, wanted)
