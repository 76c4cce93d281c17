"""The PyTorch backend of release 0.1."""

import torch

import graft.torch


def test_backend():
    def model(x):
        return torch.lgamma(x * 2)

    x = torch.tensor([1.0, 2.0])
    for backend in "graft", graft.torch.backend:
        torch.compiler.reset()
        graft.torch.report(clear=True)
        torch.testing.assert_close(torch.compile(model, backend=backend, options={"target": "interp"})(x), model(x))
        report = graft.torch.report()
        [graph] = report.graphs
        [fallback] = graph.fallbacks
        assert isinstance(report, graft.torch.Report) and isinstance(graph, graft.torch.GraphReport)
        assert (graph.kind, graph.nodes, graph.regions) == ("inference", 2, 1) and graph.compiled >= 1
        assert isinstance(fallback, graft.torch.Fallback) and fallback.op == "aten.lgamma.default"
        assert fallback.reason in str(report) and "v0_1_torch.py" in fallback.source
