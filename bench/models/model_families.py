"""One model of each family that workloads.py lacks, with random weights, exported as that script does.

    python model_families.py OUT --size cpu [NAME...]
"""

import torch
import torchvision
import transformers as hf
import workloads
from torch import Tensor, nn, randn
from workloads import Size, Workload


class FirstOutput(nn.Module):
    """Gives a torchvision model the interface of a transformers one."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> tuple[Tensor]:
        result = self.net(image)
        return (result["out"] if isinstance(result, dict) else result,)


@torch.no_grad()
def vision_model(net: nn.Module, side: int) -> Workload:
    """The batch norms are fitted, or the activations would shrink to nothing."""
    for layer in net.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    workload = workloads.model(FirstOutput(net), {0: "batch"}, image=randn(1, 3, side, side))
    net.train()(randn(4, 3, side, side))
    net.eval()
    return workload


def regnet(_: Size) -> Workload:
    """Grouped convolutions, and squeeze-and-excite."""
    return vision_model(torchvision.models.regnet_y_800mf(), 224)


def mobilenet(_: Size) -> Workload:
    """Depthwise convolutions between pointwise ones."""
    return vision_model(torchvision.models.mobilenet_v2(), 224)


def efficientnet(_: Size) -> Workload:
    return vision_model(torchvision.models.efficientnet_b0(), 224)


def lraspp(_: Size) -> Workload:
    """Segmentation."""
    return vision_model(torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None), 512)


def dinov2(_: Size) -> Workload:
    config = hf.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=224)
    return workloads.image_model(hf.Dinov2Model(config), 1, 224)


def whisper(_: Size) -> Workload:
    """The encoder of whisper-tiny, with attention over 1,500 positions."""
    encoder = hf.WhisperModel(hf.WhisperConfig()).encoder
    return workloads.model(encoder, {0: "batch"}, input_features=randn(1, 80, 3000))


def deberta(_: Size) -> Workload:
    """Attention with relative positions, which are gathered."""
    config = hf.DebertaV2Config(
        num_hidden_layers=4, hidden_size=384, num_attention_heads=6, intermediate_size=1536, vocab_size=8192,
        relative_attention=True, position_buckets=256, pos_att_type=["p2c", "c2p"], share_att_key=True,
        norm_rel_ebd="layer_norm", position_biased_input=False,
    )  # fmt: skip
    return workloads.text_model(hf.DebertaV2Model(config), 2, 128)


if __name__ == "__main__":
    workloads.main([regnet, mobilenet, efficientnet, lraspp, dinov2, whisper, deberta])
