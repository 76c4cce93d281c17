"""Triton's PTX for sm_80 must give NumPy's results in the simulator. `make test-triton` runs this."""

import ctypes
import os

import kernels
import ml_dtypes
import numpy as np
import pytest
import triton
from triton.backends.compiler import GPUTarget

TYPES = {np.float16: "*fp16", ml_dtypes.bfloat16: "*bf16", np.float32: "*fp32"}
HALVES = pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
random = np.random.default_rng(0)


def launch(kernel, grid, arguments, stages=2, **constants):
    """Gives the PTX, and how many mma instructions ran. Arrays are changed in place."""
    is_array = [isinstance(each, np.ndarray) for each in arguments]
    types = [TYPES[each.dtype.type] if array else "i32" for each, array in zip(arguments, is_array, strict=True)]
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    aligned = {(i,): [["tt.divisibility", 16]] for i, each in enumerate(arguments) if is_array[i] or each % 16 == 0}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    compiled = triton.compile(source, GPUTarget("cuda", 80, 32), {"num_stages": stages, "enable_fp_fusion": True})

    words = []
    for each, array in zip(arguments, is_array, strict=True):
        words += [each.ctypes.data, each.nbytes] if array else [0, each]
    words += [0, 0, 0, 0]  # Triton adds two pointers to scratch memory, which these kernels do not use.
    geometry = (ctypes.c_uint * 4)(*grid, compiled.metadata.num_warps * 32, compiled.metadata.shared)
    ptx = compiled.asm["ptx"]
    multiplies = ctypes.CDLL(os.environ["RUN_PTX"]).run_ptx(
        ptx.encode(), kernel.__name__.encode(), geometry, (ctypes.c_uint64 * len(words))(*words), len(words) // 2
    )
    assert multiplies >= 0, "the simulator reported a fault"
    return ptx, multiplies


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@HALVES
@pytest.mark.parametrize(("m", "n", "k", "stages"), [(130, 80, 208, 2), (64, 128, 256, 4), (67, 45, 99, 2)])
def test_matmul(half, m, n, k, stages):
    # Small integers, so that every sum is exact.
    a, b = (random.integers(-8, 9, shape).astype(half) for shape in [(m, k), (k, n)])
    c = np.full((m, n), np.nan, np.float32)
    grid = (triton.cdiv(m, 64), triton.cdiv(n, 64))
    ptx, multiplies = launch(kernels.matmul, grid, [a, b, c, m, n, k], stages, TILE=64, STEP=32)
    np.testing.assert_array_equal(c, a.astype(np.float64) @ b.astype(np.float64))
    assert multiplies >= m * n * k / (16 * 8 * 16)
    assert "ldmatrix" in ptx and ("cp.async" in ptx or k % 16 != 0)


@pytest.mark.parametrize("length", [1, 781, 1024])
def test_softmax(length):
    x = random.normal(0, 3, (5, length)).astype(np.float32)
    y = np.full_like(x, np.nan)
    launch(kernels.softmax, (5, 1), [x, y, length], WIDTH=1024)
    np.testing.assert_allclose(y, softmax(x.astype(np.float64)), rtol=1e-5)


@HALVES
@pytest.mark.parametrize("length", [64, 157])
def test_attention(half, length):
    q, k, v = random.normal(size=(3, 2, length, 64)).astype(half)
    out = np.full(q.shape, np.nan, np.float32)
    _, multiplies = launch(kernels.attention, (triton.cdiv(length, 64), 2), [q, k, v, out, length], DEPTH=64, TILE=64)
    scores = q.astype(np.float64) @ k.astype(np.float64).swapaxes(1, 2) / 8
    weights = softmax(np.where(np.tri(length, dtype=bool), scores, -np.inf))
    # The kernel rounds each weight to a half.
    bound = float(ml_dtypes.finfo(half).eps) * (weights @ np.abs(v.astype(np.float64)))
    assert np.all(np.abs(out - weights @ v.astype(np.float64)) <= bound)
    assert multiplies > 0
