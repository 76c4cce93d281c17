"""Writes models for speech, detection and sequences, as FOLDER/NAME/{model.onnx,inputs.npz}.

    python shipped_models.py FOLDER [NAME...]

Piper and Kokoro are the published files. Piper has a table of noise in place of each random operator, so that runtimes
can be compared. MiniLM is the published file after ONNX Runtime's optimiser. The others have random weights.
"""

import argparse
import json
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from onnxruntime.transformers import optimizer
from torch import nn

Inputs = dict[str, np.ndarray]
PHONEMES = "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ."
PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"


def with_fixed_noise(source: str, path: Path) -> None:
    model, random = onnx.load(source), np.random.default_rng(0)
    nodes = []
    for node in model.graph.node:
        if node.op_type != "RandomNormalLike":
            nodes.append(node)
            continue
        [like], [result] = node.input, node.output
        table, first, size, end, part, shape = (f"{result}.{i}" for i in range(6))
        constants = {table: random.standard_normal(1 << 20, np.float32), first: np.array([0])}
        model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in constants.items())
        nodes += [
            helper.make_node("Size", [like], [size]),
            helper.make_node("Unsqueeze", [size, first], [end]),
            helper.make_node("Slice", [table, first, end], [part]),
            helper.make_node("Shape", [like], [shape]),
            helper.make_node("Reshape", [part, shape], [result]),
        ]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    onnx.save(model, path)


def piper(path: Path) -> Inputs:
    with_fixed_noise(hf_hub_download(*PIPER), path)
    table = json.loads(Path(hf_hub_download(PIPER[0], PIPER[1] + ".json")).read_text())["phoneme_id_map"]
    ids = [table[symbol][0] for symbol in "^_" + "_".join(PHONEMES) + "_$"]
    return {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": np.float32([0.667, 1, 0.8])}


def kokoro(path: Path) -> Inputs:
    """The voice is a random one.

    Kokoro's noise is that of rounding: it takes the phases of a spectrum's empty bins. So the model that is checked,
    checked.onnx, has ONNX Runtime's spectrum as a constant, and also gives the angles from which that is made.
    """
    model = onnx.load(hf_hub_download(*KOKORO))
    onnx.save(model, path)
    table = json.loads(Path(hf_hub_download(KOKORO[0], "tokenizer.json")).read_text())["model"]["vocab"]
    style = np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32)
    inputs = {"input_ids": np.array([[0, *map(table.get, PHONEMES), 0]]), "style": style, "speed": np.float32([1])}

    spectrum, angles = (f"/decoder/decoder/generator/{x}_output_0" for x in ("Concat_3", "m_source/l_sin_gen/Resize_1"))
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, (angles, spectrum)))
    [fixed] = onnxruntime.InferenceSession(model.SerializeToString()).run([spectrum], inputs)
    del model.graph.output[-1]
    model.graph.node.remove(next(node for node in model.graph.node if spectrum in node.output))
    model.graph.initializer.append(numpy_helper.from_array(fixed, spectrum))
    onnx.save(model, path.with_name("checked.onnx"))
    return inputs


def export(net: nn.Module, path: Path, axes: Mapping[int, str], **inputs: torch.Tensor) -> Inputs:
    """`axes` are the dynamic ones of the first input."""
    names = list(inputs)
    torch.onnx.export(
        net.eval(),
        tuple(inputs.values()),
        path,
        input_names=names,
        dynamic_axes={names[0]: axes},
        opset_version=20,
        dynamo=False,
    )
    return {name: x.numpy() for name, x in inputs.items()}


class ByLabelAndPlace(nn.Module):
    """Orders a detector's boxes by label and place, since rounding may exchange two scores that are nearly equal."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        [found] = self.net(image)
        order = (found["boxes"].sum(1) + 2000 * found["labels"]).argsort()
        return [x[order] for x in found.values()]


def detector(path: Path) -> Inputs:
    """Faster R-CNN with its proposals, RoiAlign and suppression. Its batch norms are fitted, to keep scores apart."""
    net = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, box_score_thresh=0.02
    )
    images = nn.functional.interpolate(torch.rand(4, 3, 30, 40), (320, 416), mode="bicubic").clamp(0, 1)
    for _ in range(300):
        net.backbone.train()(net.transform.normalize(images[:2, :, :96, :96]))
    return export(ByLabelAndPlace(net), path, {}, image=images[:1])


def lstm(path: Path) -> Inputs:
    return export(nn.LSTM(128, 256, 2, bidirectional=True), path, {0: "time"}, x=torch.randn(200, 1, 128))


def gru(path: Path) -> Inputs:
    return export(nn.GRU(128, 256, 2, bidirectional=True), path, {0: "time"}, x=torch.randn(100, 8, 128))


class LogMel(nn.Module):
    """Whisper's sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.window, self.bands = torch.hann_window(400), torch.rand(80, 201) ** 8

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        spectra = torch.stft(sound, 400, 160, window=self.window, return_complex=False)
        return (self.bands @ spectra.square().sum(-1)).clamp(min=1e-10).log10()


def spectrogram(path: Path) -> Inputs:
    return export(LogMel(), path, {1: "samples"}, sound=torch.randn(1, 480_000))


class Warp(nn.Module):
    def forward(self, image: torch.Tensor, theta: torch.Tensor) -> torch.Tensor:
        return nn.functional.grid_sample(
            image, nn.functional.affine_grid(theta, list(image.shape), False), align_corners=False
        )


def warp(path: Path) -> Inputs:
    image = nn.functional.interpolate(torch.rand(2, 3, 48, 64), (480, 640), mode="bicubic")
    return export(Warp(), path, {0: "batch"}, image=image, theta=torch.eye(2, 3) + 0.2 * torch.randn(2, 2, 3))


def optimised_minilm(path: Path) -> Inputs:
    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    optimizer.optimize_model(source, "bert", 12, 384).save_model_to_file(str(path))
    ids = np.random.default_rng(0).integers(1000, 30000, (4, 128))
    mask = (np.arange(128) < np.array([[128], [70], [100], [90]])).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def write_models(models: list[Callable[[Path], Inputs]]) -> None:
    parser = argparse.ArgumentParser(description="Write the models of shipped.py.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    for write in models:
        if args.names and write.__name__ not in args.names:
            continue
        torch.manual_seed(0)
        folder = args.folder / write.__name__
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "inputs.npz", allow_pickle=False, **write(folder / "model.onnx"))


if __name__ == "__main__":
    write_models([piper, kokoro, detector, lstm, gru, spectrogram, warp, optimised_minilm])
