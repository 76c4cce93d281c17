"""How a case of operators.py is written."""

import numpy as np
from hazards import F32, F64, run_onnxruntime
from onnx import helper, numpy_helper

MICROSOFT = {"domain": "com.microsoft"}
CASES = {}


class Graph:
    """`g.Add(x, [1, 2])` adds a node. An argument that is not a name is a constant; None is absent."""

    def __init__(self, prefix="v"):
        self.prefix, self.nodes, self.inputs, self.constants, self.makers, self.functions = prefix, [], [], [], {}, []

    def input(self, dtype, shape, values=None):
        """Noise of that shape, or draws from `values`."""
        name = f"{self.prefix}_in{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))

        def make(sizes, random):
            extents = [sizes.get(dim, dim) for dim in shape]
            noise = random.choice(values, extents) if values else random.randint(-24, 25, extents) / 8
            return np.asarray(noise).astype(dtype)

        self.makers[name] = make
        return name

    def name_of(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        if array.dtype == F64 and not isinstance(value, (np.ndarray, np.generic)):
            array = array.astype(F32)
        self.constants.append(numpy_helper.from_array(array, f"{self.prefix}_c{len(self.constants)}"))
        return self.constants[-1].name

    def __getattr__(self, kind):
        def add(*arguments, outputs=1, **attributes):
            names = [f"{self.prefix}{len(self.nodes)}_{kind}_{i}" for i in range(outputs)]
            self.nodes.append(helper.make_node(kind, [self.name_of(a) for a in arguments], names, **attributes))
            return names[0] if outputs == 1 else names

        return add

    def proto(self, outputs):
        infos = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return helper.make_graph(self.nodes, self.prefix, self.inputs, infos, self.constants)


def case(opset, *sizes, run=run_onnxruntime):
    def register(build):
        CASES[build.__name__] = build, opset, sizes or ({},), run
        return build

    return register


def weights(*shape):
    return (np.random.RandomState(sum(shape)).randint(-8, 9, shape) / 8).astype(F32)


def codes(dtype, *shape, low=None, high=None):
    limits = np.iinfo(dtype)
    low, high = limits.min if low is None else low, limits.max if high is None else high
    return np.random.RandomState(sum(shape)).randint(low, high + 1, shape).astype(dtype)


def scales(*shape):
    return np.random.RandomState(sum(shape)).uniform(0.01, 0.1, shape).astype(F32)
