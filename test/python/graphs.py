"""ONNX models from text, for tests."""

import numpy as np
import onnx

MOST, LEAST = 2**63 - 1, -(2**63)


def make(graph, **initializers):
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 18]>\n' + graph)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), k) for k, v in initializers.items())
    return model


def serialized(graph, **initializers):
    return make(graph, **initializers).SerializeToString()


def recent(graph, **initializers):
    """Serialised, in a recent operator set and with ONNX Runtime's own."""
    model = make(graph, **initializers)
    model.opset_import[0].version = 25
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString()


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)
