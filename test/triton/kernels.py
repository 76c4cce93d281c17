"""Three kernels in Triton's language. They share nothing with Graft's code generator."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, m, n, k, TILE: tl.constexpr, STEP: tl.constexpr):
    """c[m, n] = a[m, k] b[k, n], summed in f32."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, k, STEP):
        depths = first + tl.arange(0, STEP)
        left = tl.load(a + rows * k + depths[None, :], (rows < m) & (depths[None, :] < k), 0.0)
        right = tl.load(b + depths[:, None] * n + columns, (depths[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def softmax(x, y, length, WIDTH: tl.constexpr):
    """One row to a block."""
    columns = tl.arange(0, WIDTH)
    at = tl.program_id(0) * length + columns
    row = tl.load(x + at, columns < length, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + at, powers / tl.sum(powers), columns < length)


@triton.jit
def attention(q, k, v, out, length, DEPTH: tl.constexpr, TILE: tl.constexpr):
    """Causal attention of [heads, length, DEPTH], with an online softmax."""
    head = tl.program_id(1) * length * DEPTH + tl.arange(0, DEPTH)[None, :]
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    queries = tl.load(q + head + rows * DEPTH, rows < length, 0.0)
    peak = tl.full((TILE, 1), -float("inf"), tl.float32)
    norm = tl.zeros((TILE, 1), tl.float32)
    total = tl.zeros((TILE, DEPTH), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        places = first + tl.arange(0, TILE)
        at = head + places[:, None] * DEPTH
        keys = tl.load(k + at, places[:, None] < length, 0.0)
        values = tl.load(v + at, places[:, None] < length, 0.0)
        scores = tl.dot(queries, tl.trans(keys)) * DEPTH**-0.5
        scores = tl.where(places[None, :] <= rows, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1, keep_dims=True))
        weights, decay = tl.exp(scores - new_peak), tl.exp(peak - new_peak)
        norm = norm * decay + tl.sum(weights, 1, keep_dims=True)
        total = tl.dot(weights.to(values.dtype), values, total * decay)
        peak = new_peak
    tl.store(out + head + rows * DEPTH, total / norm, rows < length)
