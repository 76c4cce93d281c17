"""Exports a language model from Hugging Face for generate.py, as f32.onnx, f16.onnx and q4.onnx.

    pip install torch transformers onnx onnxscript onnxruntime
    python export_decoder.py FOLDER [REPOSITORY]

A model takes new tokens and the keys and values of the earlier ones, as `past.N.key` and `past.N.value`. It gives
the logits of the next token, and the longer cache as `present.N.key` and `present.N.value`.
"""

import logging
import sys
from pathlib import Path

import onnx
import torch
import transformers
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Step(torch.nn.Module):
    def __init__(self, net: torch.nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, past: list[torch.Tensor]
    ) -> list[torch.Tensor]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.net(ids, attention_mask=mask, position_ids=positions, past_key_values=cache, logits_to_keep=1)
        return [result.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))]


@torch.no_grad()
def export(repository: str, dtype: torch.dtype) -> onnx.ModelProto:
    net = transformers.AutoModelForCausalLM.from_pretrained(repository, dtype=dtype).eval()
    config = net.config
    names = [f"{layer}.{part}" for layer in range(config.num_hidden_layers) for part in ("key", "value")]
    past = [torch.zeros(2, config.num_key_value_heads, 5, config.head_dim, dtype=dtype) for _ in names]
    ids = torch.ones(2, 3, dtype=torch.int64)
    new = {0: "batch", 1: "new"}
    program = torch.onnx.export(
        Step(net).eval(),
        (ids, torch.ones(2, 8, dtype=torch.int64), ids + torch.arange(4, 7), past),
        input_names=["input_ids", "attention_mask", "position_ids", *(f"past.{name}" for name in names)],
        output_names=["logits", *(f"present.{name}" for name in names)],
        dynamic_shapes=(new, {0: "batch", 1: "total"}, new, [{0: "batch", 2: "past"}] * len(past)),
        opset_version=21,
        verbose=False,
    )
    return program.model_proto


def with_four_bits(model: onnx.ModelProto, accuracy_level: int | None = None) -> onnx.ModelProto:
    """Quantises the weights of each matmul and embedding, in blocks of 32."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    # The quantiser skips a matrix that is transposed first, such as one tied to the embedding, so transpose it here.
    for node in [node for node in model.graph.node if node.op_type == "Transpose" and node.input[0] in weights]:
        matrix = onnx.numpy_helper.to_array(weights[node.input[0]]).T
        model.graph.initializer.append(onnx.numpy_helper.from_array(matrix, node.output[0]))
        model.graph.node.remove(node)
    logging.disable(logging.INFO)
    quantizer = MatMulNBitsQuantizer(
        model,
        block_size=32,
        is_symmetric=True,
        accuracy_level=accuracy_level,
        op_types_to_quantize=("MatMul", "Gather"),
    )
    quantizer.process()
    return quantizer.model.model


def main(folder: Path, repository: str = SMOLLM2) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    transformers.AutoTokenizer.from_pretrained(repository).save_pretrained(folder)
    onnx.save(export(repository, torch.float16), folder / "f16.onnx")
    model = export(repository, torch.float32)
    onnx.save(model, folder / "f32.onnx")
    onnx.save(with_four_bits(model), folder / "q4.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
