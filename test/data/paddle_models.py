"""Tiny Paddle programs, saved by paddle.jit.save, with Paddle's own outputs.

Usage: python paddle_models.py OUT [NAME ...]

Writes OUT/<name>/model.json, model.pdiparams and test_data_set_K/{input,output}_I.npy.
paddle.tar.xz holds all but the two vision models, which are too large to keep.
"""

import pathlib
import sys

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.static import InputSpec

MODELS = {}


def model(fn):
    MODELS[fn.__name__] = fn
    return fn


def noise(*shape):
    return np.random.randn(*shape).astype("float32")


class Encoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(50, 16, padding_idx=0), nn.Embedding(64, 16)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 4, 24, activation="gelu"), 2)
        self.pooler = nn.Linear(16, 5)

    def forward(self, ids):
        mask = (ids == 0).astype("float32").unsqueeze([1, 2]) * -1e4
        h = self.encoder(self.words(ids) + self.positions(paddle.arange(paddle.shape(ids)[1])), mask)
        return h, paddle.tanh(self.pooler(h[:, 0]))


@model
def encoder():
    feeds = [[np.random.randint(0, 50, shape)] for shape in ((2, 7), (1, 1), (3, 33))]
    return Encoder(), [InputSpec([None, None], "int64", "ids")], feeds


@model
def convnet():
    net = nn.Sequential(
        nn.Conv2D(3, 8, 3, stride=2, padding=1),
        nn.BatchNorm2D(8),
        nn.ReLU6(),
        nn.Conv2D(8, 8, 3, padding="SAME", groups=8, stride=2),
        nn.GroupNorm(2, 8),
        nn.Hardswish(),
        nn.MaxPool2D(3, 2, 1),
        nn.Conv2DTranspose(8, 6, 3, stride=2, padding=1, output_padding=1),
        nn.InstanceNorm2D(6),
        nn.LeakyReLU(0.1),
        nn.Pad2D([1, 0, 2, 1], mode="reflect"),
        nn.AvgPool2D(3, 2, 1, ceil_mode=True),
        nn.Upsample(scale_factor=2),
        nn.PReLU(6),
        nn.Upsample(size=[9, 7], mode="bilinear"),
        nn.Conv2D(6, 4, 2, dilation=2),
        nn.AdaptiveAvgPool2D((3, 2)),
        nn.Flatten(),
        nn.Dropout(0.3, mode="downscale_in_infer"),
        nn.Linear(24, 5),
        nn.BatchNorm1D(5),
        nn.Softmax(),
    )
    return net, [InputSpec([None, 3, 29, 33], "float32", "image")], [[noise(n, 3, 29, 33)] for n in (2, 1)]


class Function(nn.Layer):
    def __init__(self, fn):
        super().__init__()
        self.fn = fn

    def forward(self, x, y):
        return self.fn(x, y)


def of_two_matrices(net, offsets=(1, 1)):
    specs = [InputSpec([None, 6], "float32", name) for name in "xy"]
    return net, specs, [[noise(2 + 3 * k, 6) + s, noise(2 + 3 * k, 6)] for k, s in enumerate(offsets)]


@model
def activations():
    def fn(x, y):
        unary = [
            F.relu,
            F.silu,
            F.sigmoid,
            F.elu,
            F.selu,
            F.celu,
            F.mish,
            F.softplus,
            F.softsign,
            F.hardsigmoid,
            F.hardtanh,
            F.hardshrink,
            F.softshrink,
            F.tanhshrink,
            F.log_sigmoid,
            F.log_softmax,
            F.swish,
            F.normalize,
            F.thresholded_relu,
            paddle.erf,
            paddle.sin,
            paddle.exp,
            paddle.floor,
            paddle.sign,
            paddle.square,
        ]
        return [f(x - y) for f in unary] + [F.gelu(x, approximate=True), paddle.rsqrt(x.abs()), x**3, x.abs() ** y]

    return of_two_matrices(Function(fn), (0,))


@model
def tensor_code():
    def fn(x, y):
        a, b, c = paddle.split(x, [1, -1, 2], axis=1)
        left, right = paddle.split(y, 2, axis=-1)
        wide = paddle.expand(a, [2, -1, 3])
        total = paddle.add_n([b, left, right])
        order = paddle.argsort(x, axis=1, descending=True)
        whole = (x * 5).astype("int64")
        return [
            wide * total,
            total.sum(0),
            x.mean(),
            y.max(1, keepdim=True),
            y.min(0),
            x.prod(1),
            x.argmax(1),
            paddle.concat([c, a], 1).reshape([-1]),
            paddle.stack([x, y], 1).transpose([1, 2, 0]),
            paddle.where(x > y, x, paddle.zeros_like(y)),
            paddle.cumsum(x, 1),
            paddle.tile(a, [2, 3]),
            x[:, ::-2],
            paddle.tril(paddle.matmul(x, y, transpose_y=True)),
            paddle.clip(x, 0, 1),
            paddle.topk(x, 2)[1],
            paddle.take_along_axis(y, order, 1),
            paddle.gather(y, order[0], axis=1),
            whole // 3,
            whole % 3,
            paddle.full([paddle.shape(x)[0], 2], 1.5) + c,
            paddle.logsumexp(x, 1),
            (x > 0).any(1),
            y[-1],
            paddle.flip(x, [0]),
            paddle.maximum(x, y).squeeze(),
            x + paddle.to_tensor([1.0, 2, 3, 4, 5, 6]),
            F.one_hot(order[:, 0], 6),
            paddle.einsum("ij,kj->ik", x, y),
            paddle.roll(x, 2, 1),
        ]

    return of_two_matrices(Function(fn))


class ControlFlow(nn.Layer):
    def forward(self, x, y):
        if x.mean() > 0:
            z = x * y
        else:
            z = x - y
        steps = paddle.zeros([], "int64")
        while z.abs().sum() < 200:
            if steps % 2 == 0:
                z = z * 2
            else:
                z = z + y
            steps = steps + 1
        return z, steps


@model
def control_flow():
    return of_two_matrices(ControlFlow(), (2, -2, 300))


@model
def more_layers():
    net = nn.Sequential(
        nn.ChannelShuffle(2),
        nn.PixelUnshuffle(2),
        nn.Maxout(2),
        nn.RReLU(),
        nn.PixelShuffle(2),
        nn.LocalResponseNorm(3),
        nn.Upsample(scale_factor=1.5, mode="bicubic"),
        nn.AdaptiveMaxPool2D((4, 5)),
        nn.ZeroPad2D(1),
        nn.Conv2D(7, 4, 2, padding=[1, 0, 2, 1], data_format="NHWC"),
        nn.GLU(),
        nn.Flatten(2),
        nn.Conv1D(2, 3, 3),
        nn.MaxPool1D(2),
        nn.LayerNorm(7, weight_attr=False),
    )
    return net, [InputSpec([None, 4, 6, 8], "float32", "image")], [[noise(2, 4, 6, 8)]]


class Assignment(nn.Layer):
    def forward(self, x, y):
        z = x.clone()
        z[:, 1] = 0.5
        z[:, 2:6:2] = y[:, :2]
        return [
            z,
            x.masked_fill(y > 0, -1.0),
            x.repeat_interleave(2, 1),
            x.var(1),
            (x * 3).round(),
            (x * 3).trunc(),
            2**x,
            paddle.addmm(x[:, :1], x, y.T),
            paddle.dot(x, y),
            paddle.eye(2, 3),
            paddle.linspace(0, 1, 6) * x,
            paddle.unbind(x, 1)[2],
            x[::-1],
            x[:-1],
            x[None, :, 1:3],
            F.pad(x, [1, 0, 2, 1]),
        ]


@model
def assignment():
    return of_two_matrices(Assignment())


class Unary(nn.Layer):
    def __init__(self, fn):
        super().__init__()
        self.fn = fn

    def forward(self, x):
        return self.fn(x)


def of_images(fn, *sizes):
    return Unary(fn), [InputSpec([1, 1, None, None], "float32", "image")], [[noise(1, 1, *size)] for size in sizes]


@model
def resizing():
    """To size 1, to the same size, and at sizes where the last bit of a position or of a size decides."""

    def fn(x):
        row, volume = x[:, :, 0], x.unsqueeze(2)
        return [
            F.interpolate(x, size=[3, 1], mode="bilinear"),
            F.interpolate(x, size=[1, 1], mode="bicubic"),
            F.interpolate(x, size=[1, 4], mode="bilinear", align_corners=True),
            F.interpolate(row, size=[1], mode="linear"),
            F.interpolate(volume, size=[1, 1, 2], mode="trilinear"),
            F.interpolate(x, scale_factor=1.1),
            F.interpolate(x, scale_factor=1.1, mode="bilinear"),
            F.interpolate(x, scale_factor=[2.0, 1.1], mode="bicubic"),
            F.interpolate(row, scale_factor=1.1, mode="linear", align_mode=1),
            F.interpolate(x, size=[1, 46]),
            F.interpolate(x, scale_factor=[41, 0.7]),
            F.interpolate(x, scale_factor=[1.0, 1 / 3]),
        ]

    return of_images(fn, (5, 7), (2, 14), (1, 90))


@model
def misdeclared_size():
    """The file declares 63 columns, and Paddle computes 62."""
    net = nn.Sequential(nn.Upsample(scale_factor=[1.0, 0.7]), nn.ReLU())
    return net, [InputSpec([1, 1, 2, 90], "float32", "image")], [[noise(1, 1, 2, 90)]]


@model
def cropping_pads():
    return of_images(lambda x: [F.pad(x, [-1, 2, 3, -2], mode) for mode in ("circular", "reflect")], (5, 7))


@model
def pooling():
    """Last windows that start in the padding, uneven padding, and windows wider than the image."""

    def fn(x):
        return [
            F.max_pool2d(x, 2, 2, 1, ceil_mode=True),
            F.max_pool2d(x, 2, 4, ceil_mode=True),
            F.max_pool2d(x, 3, 3),
            F.avg_pool2d(x, 3, 3),
            F.avg_pool2d(x, 3, 3, 1, ceil_mode=True),
            F.avg_pool2d(x, 2, 2, 1, ceil_mode=True, exclusive=False),
            F.avg_pool2d(x, 2, 1, "SAME", exclusive=False),
            F.avg_pool2d(x, 4, 2, "SAME", exclusive=False),
            F.avg_pool2d(x, 3, 2, [2, 0, 0, 2], ceil_mode=True, exclusive=False),
            F.avg_pool3d(x.unsqueeze(2), 2, 2, 1, ceil_mode=True, exclusive=False),
        ]

    return of_images(fn, (5, 7), (2, 4), (6, 1))


class Indexing(nn.Layer):
    def forward(self, x, i):
        z = x.clone()
        z[i] = 2.0
        z[None, :, 1] = 3.0
        return [x[i], x[:, i], z, x[:, 4:-7:-1], paddle.concat([x[:, -100::-1], x], 1), x[paddle.shape(x)[0] - 4]]


@model
def indexing():
    specs = [InputSpec([None, 6], "float32", "x"), InputSpec([], "int64", "i")]
    return Indexing(), specs, [[noise(3, 6), np.array(i)] for i in (-1, -2, 1)]


@model
def edge_values():
    def fn(x, y):
        one = x[0]
        return [
            paddle.log2(2 ** y.astype("float32")).floor(),
            paddle.log10(10 ** y.clip(0, 15).astype("float64")).floor(),
            F.hardshrink(x),
            F.softshrink(x),
            F.thresholded_relu(x),
            paddle.floor_divide(x, x.flip(0)),
            paddle.floor_divide(y.astype("int8"), paddle.full([], 3, "int8")),
            paddle.floor(y),
            paddle.round(y, -1),
            (y.astype("float32") * 3).astype("uint8"),
            (x > 0) + (y > 0),
            (x > 0) * (y > 0),
            paddle.where(x > 0, x, paddle.full_like(x, np.nan)),
            F.softmax(one),
            F.prelu(x, paddle.full([1], 0.25), "NHWC"),
            paddle.arange(0, 0.3, 0.1) + one,
        ]

    x = np.array([0.5, -0.5, 1.0, np.nan, 0.0, 2.5, -3.0, 7.0], "float32")
    y = np.array([13, 15, 26, -125, 127, -31, 0, 3])
    return Function(fn), [InputSpec([8], "float32", "x"), InputSpec([8], "int64", "y")], [[x, y]]


@model
def resnet18():
    return paddle.vision.models.resnet18(), [InputSpec([None, 3, 224, 224])], [[noise(2, 3, 224, 224)]]


@model
def mobilenet_v2():
    return paddle.vision.models.mobilenet_v2(), [InputSpec([None, 3, 224, 224])], [[noise(1, 3, 224, 224)]]


def main(out, names):
    for name in names or MODELS:
        np.random.seed(1)
        paddle.seed(1)
        net, specs, feeds = MODELS[name]()
        net.eval()
        # Biases and norms start as all 0 or all 1, which would hide a dropped operand.
        for parameter in net.parameters():
            if parameter.ndim == 1:
                parameter.set_value(parameter + paddle.uniform(parameter.shape, min=-0.1, max=0.1))
        for k, feed in enumerate(feeds):
            outputs = net(*map(paddle.to_tensor, feed))
            outputs = outputs if isinstance(outputs, (list, tuple)) else [outputs]
            folder = out / name / f"test_data_set_{k}"
            folder.mkdir(parents=True, exist_ok=True)
            for kind, values in (("input", feed), ("output", [y.numpy() for y in outputs])):
                for i, value in enumerate(values):
                    np.save(folder / f"{kind}_{i}.npy", value)
        paddle.jit.save(paddle.jit.to_static(net, input_spec=specs, full_graph=True), str(out / name / "model"))
        (out / name / "model.pdiparams.info").unlink(missing_ok=True)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), sys.argv[2:])
