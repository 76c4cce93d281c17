"""Sessions, which keep state between calls."""

import runpy
import threading
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from graphs import normal, recent
from numpy.testing import assert_allclose, assert_array_equal

import graft

# The cache is read where it grows, and `total` is state that is no cache.
STEP = recent("""g (float[b,2,n,8] x, float[b,2,p,8] past, float[b,8] total, int64[1] pick)
    => (float[] present, float[] y, float[] sum, float[] picked) <int64[2] axes = {1, 2}> {
  present = Concat<axis = 2>(past, x)
  y = Attention(x, present, present)
  added = ReduceSum<keepdims = 0>(x, axes)  sum = Add(total, added)
  picked = Gather<axis = 1>(sum, pick) }""")
STATE = {"past": "present", "total": "sum"}


@pytest.fixture(params=["host", "cuda-sim"], scope="module")
def model(request, needs_nvrtc):
    return graft.compile(STEP, request.param)


def expected(history, new):
    scores = np.exp(new.astype(float) @ history.swapaxes(2, 3) / 8**0.5)
    return scores / scores.sum(-1, keepdims=True) @ history, history.sum((1, 2))[:, [3]]


def advance(session, history, count):
    new = normal(history.shape[2] + 1, len(history), 2, count, 8)[-1]
    history = np.concatenate([history, new], 2)
    for got, wanted in zip(session(new, pick=[3]), expected(history, new), strict=True):
        assert_allclose(got, wanted, atol=1e-4)
    return history


def empty(batch=2):
    return np.zeros((batch, 2, 0, 8), np.float32)


def test_state_starts_empty_and_grows(model):
    session, history = model.session(STATE), empty()
    assert (session.input_names, session.output_names) == (["x", "pick"], ["y", "picked"])
    assert session.state("past") is None
    for count in 3, 1, 0, 1, 14, 1, 1, 40, 1:
        history = advance(session, history, count)
        assert_array_equal(session.state("past"), history)
    session.reset()
    advance(session, empty(3), 2)


def test_a_copy_goes_its_own_way(model):
    first = model.session(STATE)
    advance(first.copy(), empty(), 1)
    history = advance(first, empty(), 5)
    second = first.copy()
    longer = advance(first, history, 30)
    advance(second, advance(second, history, 1), 2)
    advance(first, longer, 1)


def test_state_can_be_set(model):
    session, history = model.session(STATE), normal(2, 2, 6, 8)
    session.set_state("past", history)
    session.set_state("total", history.sum((1, 2)))
    advance(session, history, 2)
    with pytest.raises(graft.Error, match="past"):
        session.set_state("past", normal(2, 3, 6, 8))
    with pytest.raises(graft.Error, match='keeps no input "x"'):
        session.set_state("x", history)


def test_a_call_that_fails_leaves_the_state(model):
    session = model.session(STATE)
    history = advance(session, empty(), 4)
    for count in 1, 50:
        with pytest.raises(graft.Error, match="99"):
            session(normal(2, 2, count, 8), [99])
    with pytest.raises(graft.Error, match='"x"'):
        session(normal(3, 2, 1, 8), [3])
    with pytest.raises(TypeError, match="'past' is unknown"):
        session(normal(2, 2, 1, 8), [3], past=history)
    advance(session, history, 1)


def test_without_a_session_the_cache_is_an_ordinary_output(model):
    past, new = normal(2, 2, 5, 8), normal(2, 2, 3, 8)
    present, y, _, _ = model(new, past, normal(2, 8), [0])
    assert_array_equal(present, np.concatenate([past, new], 2))
    assert_allclose(y, expected(present, new)[0], atol=1e-5)


def test_a_saved_model_has_sessions_that_outlive_it(model, tmp_path):
    model.save(tmp_path / "m.graft")
    session = graft.Model.load(tmp_path / "m.graft", model.report.target).session(STATE)
    advance(session, advance(session, empty(), 3), 1)


def test_a_session_takes_tensors_on_the_gpu(needs_nvrtc):
    model = graft.compile(STEP, "cuda-sim")
    session = model.session(STATE)
    history, new = advance(session, empty(), 3), normal(2, 2, 1, 8)
    y, _ = session(model.upload(new), [3])
    assert_allclose(model.download(y), expected(np.concatenate([history, new], 2), new)[0], atol=1e-5)


def test_states_may_swap(target):
    graph = "g (float[2] x, float[2] a, float[2] b) => (float[2] c, float[2] d, float[2] y) "
    graph += "{ c = Identity(b)  d = Add(a, x)  y = Sub(a, b) }"
    model = graft.compile(recent(graph), target)
    if target == "interp":
        with pytest.raises(graft.Error, match="interpreter"):
            model.session({"a": "c", "b": "d"})
        return
    session = model.session({"a": "c", "b": "d"})
    assert [session([x, x])[0][0] for x in (1, 10, 100, 0)] == [0, -1, -9, -91]


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"pats": "present"}, 'no input "pats"'),
        ({"past": "future"}, 'no output "future"'),
        ({"past": "sum"}, "rank 2, and cannot become"),
        ({"past": "present", "x": "present"}, "only one input"),
    ],
)
def test_a_mistaken_pair_is_refused(model, state, message):
    with pytest.raises(graft.Error, match=message):
        model.session(state)


def test_threads_cannot_tangle_a_session():
    session, calls = graft.compile(STEP, "host").session(STATE), []

    def work():
        for _ in range(50):
            try:
                calls.append(session(normal(1, 2, 9, 8), [3]))
            except graft.Error as error:
                assert "in use" in str(error)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert session.state("past").shape[2] == 9 * len(calls)


def test_the_example_generates_what_a_model_without_a_cache_would():
    table, places = normal(50, 16), normal(40, 16)
    graph = """g (int64[1,n] input_ids, int64[1,t] attention_mask, int64[1,n] position_ids, float[1,1,p,16] past)
        => (float[] logits, float[] present) <int64[1] one = {1}> {
      e = Gather(table, input_ids)  at = Gather(places, position_ids)  h = Add(e, at)  x = Unsqueeze(h, one)
      present = Concat<axis = 2>(past, x)  a = Attention<scale = 0.02>(x, present, present)  y = Squeeze(a, one)
      logits = MatMul(y, head) }"""
    model = graft.compile(recent(graph, table=table, places=places, head=normal(16, 50)), "host")
    text = [3, 1, 4]
    for _ in range(30):
        x = table[text].astype(float) + places[: len(text)]
        text.append(int((np.exp(x @ x[-1] * 0.02) @ x @ normal(16, 50)).argmax()))
    example = runpy.run_path(Path(__file__).resolve().parents[2] / "examples/python/generate.py")
    assert list(islice(example["greedy_tokens"](model, text[:3]), 30)) == text[3:]
