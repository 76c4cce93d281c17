"""Graft's workloads: memory-bound subgraphs and whole models, exported to ONNX.

    python workloads.py OUT [--size small|cpu|gpu] [NAME...]

Each becomes OUT/<name>/model.onnx and test_data_set_0/{input,output}_I.pb, the
ONNX backend-test layout. Inputs and weights are seeded; expected outputs come
from torch eager. A subgraph's main tensor is tiny and odd-shaped at `small`,
16 MiB at `cpu` and 256 MiB at `gpu`.
"""

from __future__ import annotations  # so that transformers loads its models only when one is built

import argparse
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

import onnx
import onnxscript.optimizer
import torch
import transformers as hf
from torch import Tensor, nn, randn

OPSET = 18
EPS = 1e-5

T = TypeVar("T")
Size = Literal["small", "cpu", "gpu"]


@dataclass(frozen=True)
class Workload:
    module: nn.Module
    inputs: dict[str, Tensor]
    dynamic_axes: dict[int, str] = field(default_factory=dict)  # of every input


Builder = Callable[[Size], Workload]


class Subgraph(nn.Module):
    """A pure function as a module: all its tensors are graph inputs."""

    def __init__(self, fn: Callable[..., Tensor | tuple[Tensor, ...]]) -> None:
        super().__init__()
        self.fn = fn

    def forward(self, *args: Tensor) -> tuple[Tensor, ...]:
        result = self.fn(*args)
        return result if isinstance(result, tuple) else (result,)


class Model(nn.Module):
    """A transformers model with positional inputs and only its first output."""

    def __init__(self, net: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.net, self.names = net, names

    def forward(self, *args: Tensor) -> tuple[Tensor, ...]:
        return (self.net(**dict(zip(self.names, args, strict=True)))[0],)


def pick(size: Size, small: T, cpu: T, gpu: T) -> T:
    return {"small": small, "cpu": cpu, "gpu": gpu}[size]


def matrix(size: Size) -> tuple[int, int]:
    return pick(size, (7, 131), (4096, 1024), (16384, 4096))


def padding_mask(batch: int, seq: int) -> Tensor:
    """True on a prefix of each row that covers at least half of it."""
    return torch.arange(seq) < torch.randint(seq // 2 + 1, seq + 1, (batch, 1))


def subgraph(fn: Callable[..., Tensor | tuple[Tensor, ...]], **inputs: Tensor) -> Workload:
    return Workload(Subgraph(fn).eval(), inputs)


def model(net: nn.Module, axes: dict[int, str], **inputs: Tensor) -> Workload:
    # Biases and norms start as all 0 or all 1, which would hide a dropped operand.
    for tensor in net.state_dict().values():
        if tensor.ndim == 1 and tensor.is_floating_point():
            tensor.add_(torch.empty_like(tensor).uniform_(-0.1, 0.1))
    return Workload(Model(net, list(inputs)).eval(), inputs, axes)


def text_model(net: hf.PreTrainedModel, batch: int, seq: int) -> Workload:
    ids = torch.randint(net.config.vocab_size, (batch, seq))
    mask = padding_mask(batch, seq).long()
    return model(net, {0: "batch", 1: "seq"}, input_ids=ids, attention_mask=mask)


def image_model(net: hf.PreTrainedModel, batch: int, side: int) -> Workload:
    return model(net, {0: "batch"}, pixel_values=randn(batch, 3, side, side))


# Subgraphs


def bias_gelu(size: Size) -> Workload:
    def fn(x: Tensor, bias: Tensor) -> Tensor:
        h = x + bias
        return 0.5 * h * (1 + torch.erf(h / math.sqrt(2)))

    m, n = matrix(size)
    return subgraph(fn, x=randn(m, n), bias=randn(n))


def swiglu(size: Size) -> Workload:
    def fn(gate: Tensor, up: Tensor) -> Tensor:
        return gate * torch.sigmoid(gate) * up

    return subgraph(fn, gate=randn(matrix(size)), up=randn(matrix(size)))


def residual_layernorm(size: Size) -> Workload:
    def fn(x: Tensor, residual: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        h = x + residual
        centred = h - h.mean(-1, keepdim=True)
        var = centred.pow(2).mean(-1, keepdim=True)
        return centred / torch.sqrt(var + EPS) * gamma + beta

    m, n = matrix(size)
    return subgraph(fn, x=randn(m, n), residual=randn(m, n), gamma=randn(n), beta=randn(n))


def rmsnorm(size: Size) -> Workload:
    def fn(x: Tensor, gamma: Tensor) -> Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + EPS) * gamma

    m, n = matrix(size)
    return subgraph(fn, x=randn(m, n), gamma=randn(n))


def masked_softmax(size: Size) -> Workload:
    def fn(scores: Tensor, keep: Tensor) -> Tensor:
        return torch.softmax(torch.where(keep, scores * 0.125, -math.inf), -1)

    b, h, q, k = pick(size, (2, 3, 7, 131), (4, 16, 256, 256), (4, 16, 1024, 1024))
    return subgraph(fn, scores=8 * randn(b, h, q, k), keep=padding_mask(b, k).view(b, 1, 1, k))


def rope(size: Size) -> Workload:
    def fn(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        half = x.shape[-1] // 2
        return x * cos + torch.cat((-x[..., half:], x[..., :half]), -1) * sin

    b, h, s, d = pick(size, (2, 3, 7, 22), (4, 16, 512, 128), (8, 32, 2048, 128))
    angle = torch.outer(torch.arange(s), 1e4 ** (-torch.arange(0, d, 2) / d)).repeat(1, 2)
    return subgraph(fn, x=randn(b, h, s, d), cos=angle.cos(), sin=angle.sin())


def adam_step(size: Size) -> Workload:
    def fn(param: Tensor, grad: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, ...]:
        rate, beta1, beta2, step = 1e-2, 0.9, 0.999, 10
        eps = 1e-6  # onnxscript's optimiser takes `+ 1e-8` for `+ 0` and deletes it
        m = beta1 * m + (1 - beta1) * grad
        v = beta2 * v + (1 - beta2) * grad * grad
        m_hat, v_hat = m / (1 - beta1**step), v / (1 - beta2**step)
        return param - rate * m_hat / (v_hat.sqrt() + eps), m, v

    s = matrix(size)
    return subgraph(fn, param=randn(s), grad=randn(s), m=randn(s), v=0.01 * torch.rand(s))


def batchnorm_stats(size: Size) -> Workload:
    def fn(x: Tensor) -> tuple[Tensor, ...]:
        mean = x.mean((0, 2, 3), keepdim=True)
        return mean.flatten(), (x - mean).pow(2).mean((0, 2, 3))

    return subgraph(fn, x=1 + randn(pick(size, (3, 5, 7, 11), (16, 64, 64, 64), (64, 256, 64, 64))))


def column_sum(size: Size) -> Workload:
    def fn(x: Tensor) -> Tensor:
        return x.sum(0)

    return subgraph(fn, x=randn(matrix(size)))


def layernorm_backward(size: Size) -> Workload:
    def fn(dy: Tensor, x: Tensor, mu: Tensor, rstd: Tensor, gamma: Tensor) -> tuple[Tensor, ...]:
        x_hat, g = (x - mu) * rstd, dy * gamma
        dx = rstd * (g - g.mean(-1, keepdim=True) - x_hat * (g * x_hat).mean(-1, keepdim=True))
        return dx, (dy * x_hat).sum(0), dy.sum(0)

    m, n = matrix(size)
    x = randn(m, n)
    var, mu = torch.var_mean(x, -1, correction=0, keepdim=True)
    return subgraph(fn, dy=randn(m, n), x=x, mu=mu, rstd=(var + EPS).rsqrt(), gamma=randn(n))


def transpose_add(size: Size) -> Workload:
    def fn(a: Tensor, b: Tensor) -> Tensor:
        return b + a.T  # b first, so that torch's result is row-major like ONNX's

    m, n = matrix(size)
    return subgraph(fn, a=randn(n, m), b=randn(m, n))


def cross_entropy(size: Size) -> Workload:
    def fn(logits: Tensor, labels: Tensor) -> Tensor:
        return -torch.log_softmax(logits, -1).gather(1, labels[:, None]).mean()

    m, n = pick(size, (7, 131), (512, 8192), (2048, 32768))
    return subgraph(fn, logits=3 * randn(m, n), labels=torch.randint(n, (m,)))


# Whole models


def bert(size: Size, depth: int = 1) -> Workload:
    tiny = size == "small"
    layers, hidden, heads, ffn, vocab = (2, 32, 4, 64, 101) if tiny else (6, 384, 12, 1536, 30522)
    config = hf.BertConfig(
        num_hidden_layers=layers * depth, hidden_size=hidden, num_attention_heads=heads,
        intermediate_size=ffn, vocab_size=vocab,
    )
    net = hf.BertModel(config, add_pooling_layer=False)
    return text_model(net, *pick(size, (2, 7), (8, 128), (64, 256)))


def gpt2(size: Size) -> Workload:
    hidden, heads, vocab = (32, 4, 101) if size == "small" else (768, 12, 8192)
    config = hf.GPT2Config(
        n_layer=2, n_embd=hidden, n_head=heads, vocab_size=vocab,
        bos_token_id=0, eos_token_id=0, use_cache=False,
    )
    return text_model(hf.GPT2LMHeadModel(config), *pick(size, (2, 7), (4, 128), (16, 512)))


def llama(size: Size) -> Workload:
    hidden, heads, ffn, vocab = (32, 4, 88, 101) if size == "small" else (768, 12, 2048, 8192)
    config = hf.LlamaConfig(
        num_hidden_layers=2, hidden_size=hidden, num_attention_heads=heads,
        num_key_value_heads=heads // 2, intermediate_size=ffn, vocab_size=vocab, use_cache=False,
    )
    return text_model(hf.LlamaForCausalLM(config), *pick(size, (2, 7), (4, 128), (16, 512)))


def resnet(size: Size) -> Workload:
    width, classes = (4, 11) if size == "small" else (64, 1000)
    config = hf.ResNetConfig(
        layer_type="basic", depths=[2, 2, 2, 2], embedding_size=width,
        hidden_sizes=[width << i for i in range(4)], num_labels=classes,
    )
    net = hf.ResNetForImageClassification(config)
    return image_model(net, *pick(size, (2, 37), (4, 224), (64, 224)))


SUBGRAPHS: list[Builder] = [
    bias_gelu, swiglu, residual_layernorm, rmsnorm, masked_softmax, rope, adam_step,
    batchnorm_stats, column_sum, layernorm_backward, transpose_add, cross_entropy,
]
MODELS: list[Builder] = [bert, gpt2, llama, resnet]


def build(builder: Builder, size: Size) -> Workload:
    torch.manual_seed(zlib.crc32(builder.__name__.encode()))
    return builder(size)


@torch.no_grad()
def export(workload: Workload, folder: Path) -> None:
    args = tuple(workload.inputs.values())
    outputs = {f"output_{i}": y for i, y in enumerate(workload.module(*args))}
    axes = workload.dynamic_axes
    program = torch.onnx.export(
        workload.module, args, dynamo=True, opset_version=OPSET, optimize=False, verbose=False,
        input_names=list(workload.inputs), output_names=list(outputs),
        dynamic_shapes=((axes,) * len(args),) if axes else None,
    )
    if any(isinstance(layer, nn.BatchNorm2d) for layer in workload.module.modules()):
        # onnxscript's Conv+BatchNorm rewrite gives convolutions that share an input one bias.
        onnxscript.optimizer.fold_constants(program.model)
        onnxscript.optimizer.remove_unused_nodes(program.model)
    else:
        program.optimize()
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces with local paths
    onnx.checker.check_model(proto, full_check=True)

    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(proto, folder / "model.onnx")
    for kind, tensors in ("input", workload.inputs), ("output", outputs):
        for i, (name, tensor) in enumerate(tensors.items()):
            message = onnx.numpy_helper.from_array(tensor.numpy(), name)
            onnx.save_tensor(message, data / f"{kind}_{i}.pb")


def main(builders: list[Builder]) -> None:
    known = {builder.__name__: builder for builder in builders}
    parser = argparse.ArgumentParser(description="Export workloads as ONNX backend tests.")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--size", choices=["small", "cpu", "gpu"], default="small")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.names if name not in known]:
        parser.error(f"unknown workload: {', '.join(unknown)}")
    for name in args.names or known:
        export(build(known[name], args.size), args.out / name)
        print(args.out / name, flush=True)


if __name__ == "__main__":
    main(SUBGRAPHS + MODELS)
