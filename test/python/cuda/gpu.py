"""These tests run in the simulator, or with GRAFT_TEST_DEVICE=cuda on a GPU."""

import os

import ml_dtypes
import numpy as np

import graft

TARGET = os.environ.get("GRAFT_TEST_DEVICE", "cuda-sim")
IS_SIMULATED = TARGET == "cuda-sim"
DTYPES = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}
random = np.random.default_rng(0)


def on_gpu(model, **options):
    return graft.compile(model, TARGET, **options)


def draw(kind, *shape):
    return random.normal(size=shape).astype(DTYPES[kind])


def epsilon(kind):
    return float(ml_dtypes.finfo(DTYPES[kind]).eps)


def check_is_on_tensor_cores(model, launches=1):
    report = model.report
    assert (report.kernels, report.library_calls) == (launches, 0)
    if IS_SIMULATED:
        assert report.mma_instructions > 0
        assert (report.spill_bytes, report.bank_conflicts) == (0, 0)
