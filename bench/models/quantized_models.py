"""Makes the models of quantized.py: real ones from huggingface.co, most of them through ONNX Runtime's quantisers.

    python quantized_models.py FOLDER

Each is FOLDER/NAME/model.onnx, beside original.onnx in f32 and inputs.npz.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers
from export_decoder import with_four_bits
from huggingface_hub import hf_hub_download
from onnxruntime import quantization

Feed = dict[str, np.ndarray]
MINILM = "Xenova/all-MiniLM-L6-v2"


def start(folder: Path, original: Path, feed: Feed) -> Path:
    """Gives the path for the quantised model."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(original, folder / "original.onnx")
    np.savez(folder / "inputs.npz", **feed)
    return folder / "model.onnx"


def tokens(batch: int, length: int) -> Feed:
    random = np.random.default_rng(0)
    ids = random.integers(1000, 30000, (batch, length))
    mask = np.arange(length) < random.integers(length // 2, length + 1, (batch, 1))
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}


def encoders(folder: Path) -> None:
    original = Path(hf_hub_download(MINILM, "onnx/model.onnx"))
    int8 = hf_hub_download(MINILM, "onnx/model_quantized.onnx")
    shutil.copy(int8, start(folder / "minilm-int8-1x32", original, tokens(1, 32)))
    shutil.copy(int8, start(folder / "minilm-int8-8x128", original, tokens(8, 128)))
    for name, level in ("minilm-q4", None), ("minilm-q4-level4", 4):
        model = onnx.version_converter.convert_version(onnx.load(original), 21)
        onnx.save(with_four_bits(model, level), start(folder / name, original, tokens(1, 128)))


def pictures(count: int) -> np.ndarray:
    """Noise at several scales, which has the contrast of a photograph."""
    layers = [torch.randn(count, 3, side, side) for side in (4, 14, 56)]
    return sum(torch.nn.functional.interpolate(x, (224, 224), mode="bilinear") for x in layers).numpy() * 0.7


class Calibration(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.feeds = iter([{"pixels": pictures(1)} for _ in range(8)])

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


class FirstOutput(torch.nn.Module):
    def __init__(self, net: torch.nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.net(pixels)[0]


@torch.no_grad()
def image_model(folder: Path, net: torch.nn.Module, operators: list[str] | None) -> None:
    torch.manual_seed(0)
    pixels = pictures(1)
    exported = folder.with_suffix(".onnx")
    program = torch.onnx.export(FirstOutput(net).eval(), (torch.tensor(pixels),), input_names=["pixels"], verbose=False)
    onnx.save(program.model_proto, exported)
    quantization.quantize_static(
        exported,
        start(folder, exported, {"pixels": pixels}),
        Calibration(),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=operators,
    )
    exported.unlink()


def main(folder: Path) -> None:
    encoders(folder)
    classifier = transformers.AutoModelForImageClassification.from_pretrained
    image_model(folder / "resnet50-qdq", classifier("microsoft/resnet-50"), None)
    image_model(folder / "vit-qdq", classifier("google/vit-base-patch16-224"), ["MatMul", "Gemm", "Conv"])
    image_model(folder / "dinov2-qdq-all", transformers.AutoModel.from_pretrained("facebook/dinov2-small"), None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
