"""Writes model.onnx, a model that uses the custom operator com.example.SoftCap."""

import onnx
import onnx.parser

TEXT = """
<ir_version: 8, opset_import: ["": 18, "com.example": 1]>
capped (float[n] x) => (float[n] y) {
    squashed = com.example.SoftCap<limit = 2.0>(x)
    y = Relu(squashed)
}
"""

onnx.save(onnx.parser.parse_model(TEXT), "model.onnx")
