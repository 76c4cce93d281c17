import ctypes
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import graft

DIFFERENCE = """
func.func @main(%a: tensor<?x3xf32, "n">, %b: tensor<?x3xf32, "n">) -> tensor<?x3xf32, "n">
    attributes {graft.inputs = ["a", "self"], graft.outputs = ["difference"]} {
  %0 = prim.sub %a, %b : tensor<?x3xf32, "n">
  func.return %0
}
"""
A, B = np.arange(12, dtype=np.float32).reshape(4, 3), np.full((4, 3), 0.5, np.float32)


@pytest.fixture(scope="module")
def difference():
    return graft.compile(graft.parse(DIFFERENCE), "host")


def identity(type, target="interp"):
    return graft.compile(graft.parse(f"func.func @main(%x: {type}) -> {type} {{ func.return %x }}"), target)


def tensors(folder, kind):
    count = len(list(folder.glob(f"{kind}_*.pb")))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)]


@pytest.mark.parametrize(
    "name",
    ["workloads/bert", "hazards/loop_reads_old_state", "hazards/reduce_empty_axis", "operators/inputs_decide_ranks"],
)
def test_an_onnx_model_gives_its_expected_outputs(build, name):
    model = graft.compile(build / "data" / name / "model.onnx", target="host")
    data_sets = sorted((build / "data" / name).glob("test_data_set_*"))
    assert data_sets
    for data in data_sets:
        for got, expected in zip(model(*tensors(data, "input")), tensors(data, "output"), strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-5, strict=True)
    assert (model.report.target, model.report.interpreted_ops) == ("host", 0)


def test_inputs_go_by_position_or_name(difference):
    assert (difference.input_names, difference.output_names) == (["a", "self"], ["difference"])
    for outputs in difference(A, B), difference(A, self=B), difference(self=B, a=A):
        assert isinstance(outputs, list) and outputs[0].flags.writeable
        np.testing.assert_array_equal(outputs[0], A - B, strict=True)
    assert difference.report.kernels == 1


@pytest.mark.parametrize(
    ("inputs", "named", "error", "message"),
    [
        ([A], {}, TypeError, "'self' is missing"),
        ([A, B, B], {}, TypeError, "3 are given"),
        ([A, B], {"a": A}, TypeError, "'a' is given twice"),
        ([A, B], {"c": A}, TypeError, "'c' is unknown"),
        ([A, B[:2]], {}, graft.Error, r'input "self" has the shape \[2, 3\]'),
        ([A.astype(np.float64), B], {}, graft.Error, 'input "a" holds f64, but must hold f32'),
        ([A.astype(np.complex64), B], {}, graft.Error, 'input "a" has an element type'),
        (["text", B], {}, graft.Error, 'input "a" cannot be read'),
        ([A, None], {}, graft.Error, 'input "self" cannot be read'),
    ],
)
def test_wrong_inputs_are_refused(difference, inputs, named, error, message):
    with pytest.raises(error, match=message):
        difference(*inputs, **named)


def test_wrong_requests_are_refused(tmp_path):
    with pytest.raises(graft.Error, match="unknown target 'gpu'.*cuda"):
        graft.compile(graft.parse(DIFFERENCE), "gpu")
    (tmp_path / "torn.onnx").write_bytes(b"\x08\x07\x3a\xff")
    with pytest.raises(graft.Error, match="torn.onnx"):
        graft.compile(tmp_path / "torn.onnx")
    (tmp_path / "model.mlir").write_text(DIFFERENCE)
    with pytest.raises(graft.Error, match=r"must have \[2, 3\]"):
        graft.compile(tmp_path / "model.mlir", "interp", dims={"n": 2})(A, B)


class Producer:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Bfloat16(Producer):
    """Offers an array of uint16 as bf16, as JAX would."""

    def __init__(self, bits):
        super().__init__(bits)
        self.__dlpack__ = lambda **_: self.retyped(bits.__dlpack__())

    @staticmethod
    def retyped(capsule):
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint8.from_address(tensor + 20).value = 4  # DLTensor.dtype.code = kDLBfloat
        return capsule


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(A),
        A[::-2, ::-1],
        A[:0],
        np.broadcast_to(A[1], (5, 3)),
        A.astype(">f4"),
        np.frombuffer(b"\0" + A.tobytes(), np.float32, offset=1).reshape(4, 3),
        np.rec.fromarrays([A, A.astype(np.int8)]).f0,
    ],
    ids=["columns", "backwards", "empty", "broadcast", "big-endian", "unaligned", "field"],
)
def test_any_layout_is_read(difference, x):
    np.testing.assert_array_equal(difference(x, np.ones(x.shape, np.float32))[0], x - 1)


def test_other_producers_and_plain_numbers_are_read(difference):
    np.testing.assert_array_equal(difference(Producer(A[::2]), [[1, 2, 3.5]] * 2)[0], A[::2] - [1, 2, 3.5])
    count = identity("tensor<i8>")
    assert count(7)[0] == count(np.int8(7))[0] == 7 and count(7)[0].shape == ()
    for unfit in 300, 0.5:
        with pytest.raises(graft.Error, match="i8 cannot hold"):
            count(unfit)


def test_bf16_comes_through_dlpack_ml_dtypes_and_numbers():
    model = identity('tensor<?x?xbf16, "m, n">', "host")
    bits = (A.view(np.uint32) >> 16).astype(np.uint16)
    for view in np.s_[:], np.s_[::-1, ::2]:
        np.testing.assert_array_equal(model(Bfloat16(bits[view]))[0], A[view])
    ml_dtype = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
    for x in A.astype(ml_dtype), A.tolist():
        np.testing.assert_array_equal(model(x)[0], A)


@pytest.mark.parametrize(
    ("element", "dtype"),
    [("i1", "?"), ("f16", "f2"), ("f32", "f4"), ("f64", "f8")]
    + [(f"{sign}{8 * n}", f"{sign[0]}{n}") for sign in ("i", "ui") for n in (1, 2, 4, 8)],
)
def test_every_element_type_passes(element, dtype):
    x = np.array([0, 1, -2]).astype(dtype)
    np.testing.assert_array_equal(identity(f"tensor<3x{element}>")(x)[0], x, strict=True)


def test_a_dense_input_is_not_copied():
    # The loop ends only when it sees another thread's write, so the GIL is released too.
    waits = """func.func @main(%flag: tensor<i1>) -> tensor<i64> {
      %zero = prim.splat {value = 0 : i64, shape = []} : tensor<i64>
      %turns = flow.while %zero : tensor<i64> condition(%i: tensor<i64>) {
        %most = prim.splat {value = 300000000 : i64, shape = []} : tensor<i64>
        %early = prim.lt %i, %most : tensor<i1>
        %waiting = prim.and %early, %flag : tensor<i1>
        flow.yield %waiting
      } body(%i: tensor<i64>) {
        %one = prim.splat {value = 1 : i64, shape = []} : tensor<i64>
        %next = prim.add %i, %one : tensor<i64>
        flow.yield %next
      }
      func.return %turns
    }"""
    model, flag = graft.compile(graft.parse(waits), "host"), np.array(True)
    threading.Timer(0.05, flag.fill, [False]).start()
    assert model(flag)[0] < 300000000


def test_outputs_are_the_callers_and_inputs_are_let_go():
    model, x = identity("tensor<3xf32>", "host"), np.ones(3, np.float32)
    [first], [second] = model(x), model(2 * x)
    watched = weakref.ref(x)
    del model, x
    gc.collect()
    assert watched() is None and (first.tolist(), second.tolist()) == ([1] * 3, [2] * 3)


@pytest.mark.parametrize("target", ["host", "interp"])
def test_threads_share_a_model(target):
    model = graft.compile(graft.parse(DIFFERENCE), target)

    def check(rows):
        x = np.random.default_rng(rows).random((rows, 3), np.float32)
        return np.array_equal(model(x, 0.5 * x)[0], x - 0.5 * x)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(check, range(400)))


def test_tensors_stay_on_the_gpu(needs_nvrtc, difference):
    model = graft.compile(graft.parse(DIFFERENCE), "cuda-sim")
    [once] = model(model.upload(A), B)
    [twice] = model(once, model.upload(B))
    assert twice.__dlpack_device__() == (2, 0)
    np.testing.assert_array_equal(model.download(twice), A - B - B)
    np.testing.assert_array_equal(model(A, B)[0], A - B)
    with pytest.raises(graft.Error, match="compiled for 'host' cannot use a GPU's memory"):
        difference(once, B)
