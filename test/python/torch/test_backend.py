import copy
import runpy
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from beside_eager import check, fallbacks, real
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import graft.torch
from graft.torch._partition import Partition


def test_the_example_trains_as_eager_mode_does():
    graft.torch.report(clear=True)
    example = runpy.run_path(Path(__file__).resolve().parents[3] / "examples/python/train_transformer.py")
    assert example["main"]() == 0


def test_one_compilation_serves_every_size():
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)
    sizes = [[real(3, 5, 16)], [real(4, 33, 16)], [real(7, 2, 16)]]
    graphs = check(layer, *sizes, target="host", dynamic=True, tolerance=1e-4)
    assert [(graph.kind, graph.regions) for graph in graphs] == [("forward", 1), ("backward", 1)]
    assert not fallbacks(graphs)


def test_numbers_that_change_between_calls():
    def scaled(x, count, shift):
        return torch.arange(count)[:, None] * x.reshape(-1) / x.shape[0] ** 0.5 + shift

    graphs = check(scaled, [real(4, 3), 5, -2], [real(6, 7), 9, 3], dynamic=True)
    assert len(graphs) == 2 and not fallbacks(graphs)


def test_what_graft_lacks_stays_in_pytorch_and_is_reported():
    def mixed(x):
        y = torch.lgamma(x.exp() + 1)
        return (y * x).sum(0), x.tanh(), torch.view_as_real(x.to(torch.complex64))

    [graph] = check(mixed, [real(4, 3).detach()])
    assert (graph.kind, graph.regions, graph.compiled, graph.nodes) == ("inference", 2, 5, 8)
    line = mixed.__code__.co_firstlineno + 1
    assert f"1 x aten.lgamma.default at {__file__}:{line}: Graft has no such op" in str(graft.torch.report())
    assert "Graft does not take torch.complex64" in str(graft.torch.report())


def test_the_regions_of_a_graph_share_their_memory(monkeypatch):
    def mixed(x):
        for _ in range(3):
            x = torch.lgamma((x.tanh() @ x.t()).softmax(0) @ x.sigmoid() + 1)
        return x

    compiled = []

    def compile_program(program, options, share_with, original=graft._core.compile_program):
        compiled.append((original(program, options, share_with), share_with))
        return compiled[-1][0]

    monkeypatch.setattr(graft._core, "compile_program", compile_program)
    check(mixed, *([real(rows, 3).detach()] for rows in (4, 300, 5)), target="host", dynamic=True, tolerance=1e-4)
    assert [shared for _, shared in compiled] == [None, compiled[0][0], compiled[1][0]]


def test_sizes_that_depend_on_data_stay_in_pytorch():
    def positive(x):
        return x[x.sin() > 0].exp().sum() * x

    assert "aten.index.Tensor" in fallbacks(check(positive, [real(4, 3).detach()], [real(4, 3).detach() + 1]))


def test_dropout_draws_eager_modes_numbers_and_splits_nothing():
    def dropped(x):
        return F.dropout(F.dropout(x.exp(), 0.3).sin() + torch.rand(40), 0.5)

    graphs = check(dropped, [real(30, 40)])
    assert [graph.regions for graph in graphs] == [1, 1]


def test_outputs_have_eager_modes_strides_and_aliases():
    def outputs(x, image):
        y = x.exp()
        return (
            y,
            y.t(),
            x[1:],
            x.t() + 1,
            x.sin().t(),
            x.cos()[:, ::2],
            x.clone(),
            image * 2,
            x.tan().as_strided([2], [5]),
        )

    x, image = real(4, 6).detach(), real(2, 3, 4, 5).detach().to(memory_format=torch.channels_last)
    got = torch.compile(outputs, backend="graft")(x, image)
    torch.testing.assert_close(got, outputs(x, image), check_stride=True)
    assert got[1].data_ptr() == got[0].data_ptr() and got[2].data_ptr() == x[1:].data_ptr()
    assert got[6].data_ptr() != x.data_ptr()


def test_inputs_and_buffers_are_updated():
    def update(x, y):
        before = x * 2
        x[1:].add_(y)
        return before + x

    check(update, [real(4, 3).detach(), real(3).detach()])

    eager = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2))
    model, x = copy.deepcopy(eager), real(2, 3, 8, 8)
    for each in torch.compile(model, backend="graft", options={"target": "interp"}), eager:
        each(x).square().sum().backward()
    torch.testing.assert_close(model.state_dict(), eager.state_dict())
    torch.testing.assert_close(model[0].weight.grad, eager[0].weight.grad, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("index", [-1, 4])
def test_an_index_that_pytorch_refuses_is_an_error(index):
    torch.compiler.reset()
    lookup = torch.compile(lambda table, at: F.embedding(at, table), backend="graft")
    with pytest.raises(graft.Error, match="aten.embedding.*out of range"):
        lookup(torch.ones(4, 3), torch.tensor([0, index]))


def test_both_graphs_run_on_the_simulated_gpu(needs_nvrtc):
    model = nn.Sequential(nn.Linear(8, 16), nn.LayerNorm(16), nn.GELU())
    assert not fallbacks(check(model, [real(5, 8)], target="cuda-sim", tolerance=1e-4))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_gpu_keeps_only_the_gradients_of_convolutions_in_pytorch(device):
    def step(x, weight):
        y = x.exp().sort()[0]
        return torch.ops.aten.convolution_backward(y, x, weight, [2], [1], [0], [1], False, [0], 1, [True] * 3)

    with FakeTensorMode():
        graph = make_fx(step)(torch.empty(1, 2, 8, device=device), torch.empty(2, 2, 1, device=device)).graph
    refused = [str(node.target) for node in Partition(graph).refusals]
    assert refused == (["aten.convolution_backward.default"] if device == "cuda" else [])


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match="no option 'unroll'"):
        torch.compile(lambda x: x + 1, backend="graft", options={"unroll": 2})(torch.ones(1))
