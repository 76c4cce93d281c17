"""The subgraphs of workloads.py, written for JAX."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

EPS = 1e-5


def bias_gelu(x: Array, bias: Array) -> list[Array]:
    h = x + bias
    return [0.5 * h * (1 + jax.lax.erf(h / math.sqrt(2)))]


def swiglu(gate: Array, up: Array) -> list[Array]:
    return [gate * jax.nn.sigmoid(gate) * up]


def residual_layernorm(x: Array, residual: Array, gamma: Array, beta: Array) -> list[Array]:
    h = x + residual
    centred = h - h.mean(-1, keepdims=True)
    return [centred / jnp.sqrt((centred**2).mean(-1, keepdims=True) + EPS) * gamma + beta]


def rmsnorm(x: Array, gamma: Array) -> list[Array]:
    return [x * jax.lax.rsqrt((x**2).mean(-1, keepdims=True) + EPS) * gamma]


def masked_softmax(scores: Array, keep: Array) -> list[Array]:
    return [jax.nn.softmax(jnp.where(keep, scores * 0.125, -math.inf), -1)]


def rope(x: Array, cos: Array, sin: Array) -> list[Array]:
    half = x.shape[-1] // 2
    return [x * cos + jnp.concatenate((-x[..., half:], x[..., :half]), -1) * sin]


def adam_step(param: Array, grad: Array, m: Array, v: Array) -> list[Array]:
    rate, beta1, beta2, step, eps = 1e-2, 0.9, 0.999, 10, 1e-6
    m = beta1 * m + (1 - beta1) * grad
    v = beta2 * v + (1 - beta2) * grad * grad
    return [param - rate * (m / (1 - beta1**step)) / (jnp.sqrt(v / (1 - beta2**step)) + eps), m, v]


def batchnorm_stats(x: Array) -> list[Array]:
    mean = x.mean((0, 2, 3), keepdims=True)
    return [mean.flatten(), ((x - mean) ** 2).mean((0, 2, 3))]


def column_sum(x: Array) -> list[Array]:
    return [x.sum(0)]


def layernorm_backward(dy: Array, x: Array, mu: Array, rstd: Array, gamma: Array) -> list[Array]:
    x_hat, g = (x - mu) * rstd, dy * gamma
    dx = rstd * (g - g.mean(-1, keepdims=True) - x_hat * (g * x_hat).mean(-1, keepdims=True))
    return [dx, (dy * x_hat).sum(0), dy.sum(0)]


def transpose_add(a: Array, b: Array) -> list[Array]:
    return [b + a.T]


def cross_entropy(logits: Array, labels: Array) -> list[Array]:
    return [-jnp.take_along_axis(jax.nn.log_softmax(logits, -1), labels[:, None], 1).mean()]


def compiled(name: str, inputs: list[np.ndarray]) -> Callable[[], list[np.ndarray]] | None:
    """A call that waits for the subgraph's results; nothing if there is none of that name."""
    if name not in globals():
        return None
    function = jax.jit(globals()[name])
    arrays = [jax.device_put(x) for x in inputs]
    return lambda: jax.block_until_ready(function(*arrays))
