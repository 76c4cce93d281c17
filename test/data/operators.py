"""Graphs that cover the ONNX importers, and the neighbours of the faults in hazards.py.

Usage: python operators.py OUT [NAME ...]

The cases are in operator_cases/. Each builds one graph with many outputs, and is run at several sizes of its
symbolic dimensions. The expected outputs are ONNX Runtime's with its optimiser off, or onnx.reference's where the
case says so.
"""

import pathlib
import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper
from operator_cases import fused, quantized, sequences, speech, standard, vision  # noqa: F401
from operator_cases.graph import CASES, Graph


def main(out, names):
    for name in names or CASES:
        build, opset, all_sizes, run = CASES[name]
        g = Graph()
        outputs = build(g)
        domains = sorted({node.domain for node in g.nodes} - {""})
        opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(domain, 1) for domain in domains)]
        model = helper.make_model(g.proto(outputs), opset_imports=opsets, ir_version=10, functions=g.functions)
        random = np.random.RandomState(2)
        for k, sizes in enumerate(all_sizes):
            feed = {key: make(sizes, random) for key, make in g.makers.items()}
            with np.errstate(all="ignore"):
                expected = run(model, feed)
            folder = out / name / f"test_data_set_{k}"
            folder.mkdir(parents=True, exist_ok=True)
            for kind, values in (("input", feed.values()), ("output", expected)):
                for i, value in enumerate(values):
                    onnx.save_tensor(numpy_helper.from_array(np.asarray(value)), folder / f"{kind}_{i}.pb")
        onnx.save(model, out / name / "model.onnx")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), sys.argv[2:])
