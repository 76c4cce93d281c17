"""Decisions that depend on the size of constants, which are too long for a text test."""

import re

import numpy as np
import pytest
from graphs import normal, serialized

import graft


@pytest.fixture
def after(tmp_path):
    def lower(graph, pipeline, **weights):
        (tmp_path / "m.onnx").write_bytes(serialized(graph, **weights))
        program = graft.load(tmp_path / "m.onnx")
        graft.PassManager(pipeline).run(program)
        return str(program)

    return lower


@pytest.mark.parametrize(("channels", "stride", "winograd"), [(32, 1, "true"), (16, 1, "false"), (32, 2, "false")])
def test_wide_constant_filters_take_winograds_form(after, channels, stride, winograd):
    graph = f"""g (float[1,{channels},8,8] x) => (float[1,{channels},h,w] y) {{
      y = Conv<pads = [1, 1, 1, 1], strides = [{stride}, {stride}]>(x, k) }}"""
    text = after(graph, "preprocess,group,select-algorithms", k=normal(channels, channels, 3, 3))
    assert re.findall(r"winograd = (\w+)", text) == [winograd]


@pytest.mark.parametrize(
    ("stored", "to", "count", "is_folded"),
    [(np.int8, 11, 2048, True), (np.int8, 11, 2049, False), (np.int8, 10, 8192, True), (np.int64, 1, 100_000, True)],
)
def test_a_cast_folds_unless_it_makes_over_16_kib_from_less(after, stored, to, count, is_folded):
    name = {1: "float", 10: "float16", 11: "double"}[to]
    graph = f"g ({name}[{count}] x) => ({name}[{count}] y) {{ c = Cast<to = {to}>(k)  y = Add(x, c) }}"
    assert ("prim.cast" not in after(graph, "preprocess", k=np.arange(count).astype(stored))) == is_folded


def test_a_matmuls_weights_are_widened_by_its_routine(after):
    graph = "g (float[n,256] x) => (float[n,256] y) { c = Cast<to = 1>(k)  y = MatMul(x, c) }"
    assert "prim.cast" not in after(graph, "preprocess,group", k=normal(256, 256).astype(np.float16))
