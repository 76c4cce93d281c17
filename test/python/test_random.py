"""The operators that draw random numbers."""

import numpy as np
import pytest
from graphs import recent

import graft

COUNT = 20_000
NOISE = recent("g (float[n] x) => (float[] a, float[] b) { a = RandomUniformLike(x) b = RandomUniformLike(x) }")


def threefry(key, counter):
    rotations, keys = [13, 15, 26, 6, 17, 29, 16, 24], [*key, key[0] ^ key[1] ^ 0x1BD11BDA]
    a, b = ((counter[i] + keys[i]) % 2**32 for i in range(2))
    for step in range(1, 21):
        bits = rotations[(step - 1) % 8]
        a = (a + b) % 2**32
        b = (b << bits | b >> 32 - bits) % 2**32 ^ a
        if step % 4 == 0:
            a, b = (a + keys[step // 4 % 3]) % 2**32, (b + keys[(step // 4 + 1) % 3] + step // 4) % 2**32
    return a, b


def test_the_generator_is_threefry(target):
    assert threefry([0, 0], [0, 0]) == (0x6B200159, 0x99BA4EFE)  # from its authors' known answers
    model = graft.compile(NOISE, target)
    drawn = [*model(np.zeros(70, np.float32)), *model(np.zeros(3, np.float32))]
    for key, numbers in enumerate(drawn):
        assert numbers.tolist() == [(threefry([key, 0], [i, 0])[0] >> 8) / 2**24 for i in range(len(numbers))]


def test_a_seed_repeats_the_numbers_on_every_target(target, tmp_path):
    x = np.zeros(50, np.float32)
    expected = graft.compile(NOISE, "interp", seed=2**64 - 7)(x)
    model = graft.compile(NOISE, target, seed=2**64 - 7)
    np.testing.assert_array_equal(model(x), expected)
    assert not np.isin(graft.compile(NOISE, target, seed=8)(x), expected).any()
    if target != "interp":
        model.save(tmp_path / "noise.graft")
        np.testing.assert_array_equal(graft.Model.load(tmp_path / "noise.graft", target, seed=2**64 - 7)(x), expected)


def test_each_trip_of_a_loop_draws_anew(target):
    body = "b (int64 i, bool c) => (bool d, float[] r) { d = Identity(c) r = RandomNormal<shape = [3], seed = 1.0>() }"
    model = recent(f"g () => (float[] y) {{ y = Loop<body = {body}>(trips, go) }}", trips=5, go=True)
    [y] = graft.compile(model, target)()
    assert len(set(y.ravel())) == 15


def test_a_model_that_is_compiled_for_each_input_does_not_repeat_itself():
    graph = "g (float[n] x, int64[1] axes) => (float[] y) { r = RandomUniformLike(x) y = Unsqueeze(r, axes) }"
    model, x = graft.compile(recent(graph), "interp"), np.zeros(9, np.float32)
    assert not np.isin(model(x, [0]), model(x, [1])).any()


def draw(body, target="host", **initializers):
    return graft.compile(recent(f"g (float[n] x) => (float[] y) {{ {body} }}", **initializers), target)(
        np.full(COUNT, 0.25, np.float32)
    )[0]


@pytest.mark.parametrize("dtype", [1, 10, 11])
def test_the_distributions_have_their_moments(dtype):
    error = 4 / COUNT**0.5
    uniform = draw(f"y = RandomUniformLike<low = -1.0, high = 3.0, dtype = {dtype}>(x)").astype(float)
    np.testing.assert_allclose(np.quantile(uniform, [0, 0.25, 0.5, 1]), [-1, 0, 1, 3], atol=2 * error)
    normal = (draw(f"y = RandomNormalLike<mean = 5.0, scale = 2.0, dtype = {dtype}>(x)").astype(float) - 5) / 2
    np.testing.assert_allclose([normal.mean(), normal.std(), np.mean(abs(normal) < 1)], [0, 1, 0.6827], atol=error)
    assert abs(np.mean(normal[1:] * normal[:-1])) < error


def test_choices_have_their_frequencies():
    error = 2 / COUNT**0.5
    assert abs(draw("y = Bernoulli(x)").mean() - 0.25) < error
    dropped = draw("y = Dropout(x, ratio, training)", ratio=np.float32(0.75), training=True)
    assert set(dropped) == {0, 1}
    assert abs(dropped.mean() - 0.25) < error
    logits = np.array([[-np.inf, 1000, 1000 + np.log(3), -np.inf]], np.float32)
    counts = np.bincount(draw(f"y = Multinomial<sample_size = {COUNT}>(logits)", logits=logits)[0], minlength=4)
    np.testing.assert_allclose(counts / COUNT, [0, 0.25, 0.75, 0], atol=error)
    assert counts[0] == counts[3] == 0
