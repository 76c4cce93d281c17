"""Inputs of ONNX operators that ONNX Runtime refuses, and so that test/data/operators.py cannot have."""

import numpy as np
import pytest
from graphs import normal, recent

import graft


def run(body, **constants):
    return graft.compile(recent(f"g () => (float[] y) {{ {body} }}", **constants), "interp")()[0]


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_a_region_that_makes_no_sense_is_zero_and_leaves_the_others_alone(mode):
    regions = np.float32([[0, 0, np.nan, 1], [3, 3, 1, 1], [1, 1, 3, 3]])
    y = run(f'y = RoiAlign<mode = "{mode}">(x, r, i)', x=np.ones((1, 1, 5, 5), np.float32), r=regions, i=[0, 0, 0])
    assert y.ravel().tolist() == [0, 0, 1]


def test_an_infinite_logit_is_always_drawn():
    assert run("y = Multinomial<sample_size = 9>(x)", x=np.float32([[-np.inf, 0, np.inf]])).tolist() == [[2] * 9]


GROUPED = (
    "y = com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1>(one, one, one, {0}, {0}, count, total)"
)
CAUSAL = "y = com.microsoft.MultiHeadAttention<num_heads = 1, unidirectional = 1>(two, three, three)"
MISTAKES = [
    (GROUPED.format("past"), 9, "GroupQueryAttention.*out of range"),
    (GROUPED.format("past"), -3, "GroupQueryAttention.*out of range"),
    (GROUPED.format(""), 2, "GroupQueryAttention.*out of range"),
    ("y = RNN<hidden_size = 8>(one, square, square, , count)", 2, "RNN.*out of range"),
    ("y = RNN<hidden_size = 8>(one, square, square, , count)", -1, "RNN.*out of range"),
    ("r = Cast<to = 1>(count) y = Dropout(one, r, yes)", 1, "the ratio must be at least 0, and below 1"),
    (CAUSAL, 0, "several queries must each have a new key"),
    ("s = SequenceConstruct(one) y = SequenceAt(s, count)", 1, "a position is outside the sequence"),
    ("s = SequenceConstruct(one) y = Neg(s)", 0, "input 0 must be a tensor"),
    ("y = SequenceConstruct(one)", 0, "output 'y': it is a sequence"),
]


@pytest.mark.parametrize(("body", "count", "message"), MISTAKES)
def test_a_mistake_is_refused(body, count, message):
    tokens = {name: normal(1, n, 8) for name, n in {"one": 1, "two": 2, "three": 3, "square": 8}.items()}
    with pytest.raises(graft.Error, match=message):
        run(body, past=normal(1, 1, 2, 8), count=np.int32([count]), total=np.int32(3), yes=True, **tokens)
