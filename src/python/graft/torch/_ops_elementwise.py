"""Lowers arithmetic, comparisons, activations and conversions."""

import math
from collections.abc import Callable
from typing import Any

from graft._core import Expr
from graft.torch._site import Operand, Site, Unsupported, aten, is_float, lowers, prims


def _overloads(packet: Any) -> list[Any]:
    known = ("default", "Tensor", "Scalar", "Scalar_Tensor", "Tensor_Scalar", "Tensor_Tensor")
    return [getattr(packet, name) for name in packet.overloads() if name in known]


def _pointwise(packet: Any, formula: Callable[..., Expr]) -> None:
    """Registers an op whose arguments are all operands, which are promoted to the type of the result."""
    lowers(*_overloads(packet))(lambda site, *args: formula(*map(site.promoted, args)))


def _activation(packet: Any, formula: Callable[..., Expr]) -> None:
    """Registers an op whose arguments after the first are coefficients, which are not rounded to 16-bit floats."""
    lowers(*_overloads(packet))(lambda site, *args: formula(*map(site.operand, args)))


def _comparison(packet: Any, formula: Callable[[Expr, Expr], Expr]) -> None:
    lowers(*_overloads(packet))(lambda site, *args: formula(*(site.operand(x, site.common_element()) for x in args)))


def _arithmetic_operands(site: Site, a: Operand, b: Operand, scales: bool) -> tuple[Expr, Expr]:
    """Converts the operands of a binary op. `scales` says that `b` is a factor or a divisor.

    With 16-bit floats, PyTorch's GPU kernels leave any scalar unrounded, and its CPU kernels only a factor or a
    divisor.
    """

    def prepare(x: Operand, keeps_digits: bool) -> Expr:
        is_scalar = not isinstance(x, Expr) or x.rank == 0
        return site.operand(x) if is_scalar and keeps_digits else site.promoted(x)

    return prepare(a, site.on_gpu), prepare(b, site.on_gpu or scales)


def _scalar_op(name: str) -> Callable[..., Expr]:
    return lambda first, *others: first.apply(name, others)


def _rounding(formula: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    return lambda x: formula(x) if is_float(x.element) else x


def _truncate(x: Expr) -> Expr:
    return (x < 0).where(x.apply("ceil"), x.apply("floor"))


def _atan2(y: Expr, x: Expr) -> Expr:
    """Computes the angle in the first octant, then mirrors it into the right one. `1 / x` shows the sign of a zero."""
    a, b = y.apply("abs"), x.apply("abs")
    ratio = a.equal(b).where((a > 0).cast(a.element), a.min(b) / a.max(b))
    angle = ratio.apply("atan")
    angle = (a > b).where(a.like(math.pi / 2) - angle, angle)
    angle = ((x < 0) | (x.like(1) / x < 0)).where(a.like(math.pi) - angle, angle)
    return ((y < 0) | (y.like(1) / y < 0)).where(angle.apply("neg"), angle)


def _hypot(x: Expr, y: Expr) -> Expr:
    """Scales by the larger operand, so that no square overflows or underflows. An infinity wins over a NaN."""
    a, b = x.apply("abs"), y.apply("abs")
    ratio = a.equal(b).where(a.like(1), a.min(b) / a.max(b))
    return (a.equal(math.inf) | b.equal(math.inf)).where(a.like(math.inf), a.max(b) * (ratio * ratio + 1).apply("sqrt"))


def _skipping_nan(choose: Callable[[Expr, Expr], Expr]) -> Callable[[Expr, Expr], Expr]:
    return lambda a, b: choose(a.equal(a).where(a, b), b.equal(b).where(b, a))


for _name in "abs neg sqrt exp expm1 log log1p tanh erf sigmoid sin cos tan asin acos atan sinh cosh".split():
    _pointwise(getattr(aten, _name), _scalar_op(_name))
for _name in "asinh", "acosh", "atanh":
    _pointwise(getattr(aten, _name), _scalar_op(_name))
for _name in "floor", "ceil", "round":
    _pointwise(getattr(aten, _name), _rounding(_scalar_op(_name)))
for _name in "and", "or", "xor", "not":
    _pointwise(getattr(aten, f"bitwise_{_name}"), _scalar_op(_name))
    _pointwise(getattr(aten, f"logical_{_name}"), _scalar_op(_name))

_pointwise(aten.trunc, _rounding(_truncate))
_pointwise(aten.reciprocal, lambda x: x.like(1) / x)
_pointwise(aten.rsqrt, lambda x: x.like(1) / x.apply("sqrt"))
_pointwise(aten.exp2, lambda x: x.like(2).apply("pow", [x]))
_pointwise(aten.sign, lambda x: (x > 0).cast(x.element) - (x < 0).cast(x.element))
_pointwise(aten.fmod, _scalar_op("rem"))
_pointwise(aten.remainder, Expr.floor_remainder)
_pointwise(aten.minimum, Expr.min)
_pointwise(aten.maximum, Expr.max)
_pointwise(aten.fmin, _skipping_nan(Expr.min))
_pointwise(aten.fmax, _skipping_nan(Expr.max))
_pointwise(aten.atan2, _atan2)
_pointwise(aten.hypot, _hypot)
_pointwise(aten.bitwise_left_shift, _scalar_op("shl"))
_pointwise(aten.bitwise_right_shift, _scalar_op("shr"))
_pointwise(aten.relu, lambda x: x.max(0))
_pointwise(aten.hardtanh, lambda x, low, high: x.max(low).min(high))
_activation(aten.leaky_relu, lambda x, slope: (x > 0).where(x, x * slope))
_activation(
    aten.elu, lambda x, alpha, scale, inner: (x > 0).where(x * scale, (x * inner).apply("expm1") * (alpha * scale))
)

_pointwise(aten.hardshrink, lambda x, limit: (x.apply("abs") <= limit).where(x.like(0), x))
_pointwise(aten.softshrink, lambda x, limit: x - x.max(limit.apply("neg")).min(limit))

_comparison(aten.eq, Expr.equal)
_comparison(aten.ne, Expr.not_equal)
_comparison(aten.lt, lambda a, b: a < b)
_comparison(aten.le, lambda a, b: a <= b)
_comparison(aten.gt, lambda a, b: a > b)
_comparison(aten.ge, lambda a, b: a >= b)


@lowers(aten.log2.default)
def log2(site: Site, x: Expr) -> Expr:
    return site.operand(x, site.element).logarithm(2)


@lowers(aten.log10.default)
def log10(site: Site, x: Expr) -> Expr:
    return site.operand(x, site.element).logarithm(10)


@lowers(aten.round.decimals)
def round_to_decimals(site: Site, x: Expr, decimals: int) -> Expr:
    if not is_float(x.element) or abs(decimals) > 308:
        raise Unsupported("Graft rounds only floats, to a power of ten that f64 holds")
    x, scale = x.widen(), site.operand(10.0 ** abs(decimals))
    return (x * scale).apply("round") / scale if decimals >= 0 else (x / scale).apply("round") * scale


@lowers(aten.add.Tensor, aten.add.Scalar)
def add(site: Site, a: Operand, b: Operand, alpha: Operand) -> Expr:
    a, b = _arithmetic_operands(site, a, b, scales=False)
    if site.element == "bool":
        return a | b & site.operand(alpha)
    return a + _scaled(site, b, alpha)


@lowers(aten.sub.Tensor, aten.sub.Scalar)
def subtract(site: Site, a: Operand, b: Operand, alpha: Operand) -> Expr:
    a, b = _arithmetic_operands(site, a, b, scales=False)
    return a - _scaled(site, b, alpha)


@lowers(aten.rsub.Tensor, aten.rsub.Scalar)
def subtract_from(site: Site, a: Operand, b: Operand, alpha: Operand) -> Expr:
    return subtract(site, b, a, alpha)


def _scaled(site: Site, x: Expr, factor: Operand) -> Expr:
    if factor == 1:
        return x
    return x * (site.operand(factor) if site.on_gpu else site.promoted(factor))


@lowers(aten.mul.Tensor, aten.mul.Scalar)
def multiply(site: Site, a: Operand, b: Operand) -> Expr:
    a, b = _arithmetic_operands(site, a, b, scales=True)
    return a & b if site.element == "bool" else a * b


@lowers(aten.div.Tensor, aten.div.Scalar, aten.div.Tensor_mode, aten.div.Scalar_mode, *_overloads(aten.true_divide))
def divide(site: Site, a: Operand, b: Operand, mode: str | None = None) -> Expr:
    a, b = _arithmetic_operands(site, a, b, scales=True)
    if mode == "floor":
        return a.floor_divide(b)
    if mode != "trunc" or not is_float(a.element):
        return a / b
    return _truncate(a / b if b.rank == 0 else site.promoted(a / b))


@lowers(aten.floor_divide.default, aten.floor_divide.Scalar)
def floor_divide(site: Site, a: Operand, b: Operand) -> Expr:
    return divide(site, a, b, "floor")


@lowers(aten.pow.Tensor_Scalar, aten.pow.Tensor_Tensor, aten.pow.Scalar)
def power(site: Site, base: Operand, exponent: Operand) -> Expr:
    base = site.promoted(base)
    if exponent == 0.5:
        return base.apply("sqrt")
    if exponent == -0.5:
        return base.like(1) / base.apply("sqrt")
    if exponent == -2 and is_float(base.element):
        return base.like(1) / (base * base)
    return base.power(site.promoted(exponent))


@lowers(aten.clamp.default, aten.clamp.Tensor)
def clamp(site: Site, x: Expr, low: Operand | None, high: Operand | None) -> Expr:
    x = site.operand(x)
    x = x if low is None else x.max(site.operand(low))
    return x if high is None else x.min(site.operand(high))


@lowers(aten.where.self)
def where(site: Site, condition: Expr, a: Expr, b: Expr) -> Expr:
    return condition.cast("bool").where(a.cast(site.element), b.cast(site.element))


@lowers(aten.isnan.default)
def is_nan(_site: Site, x: Expr) -> Expr:
    return x.not_equal(x)


@lowers(aten.isinf.default)
def is_infinite(site: Site, x: Expr) -> Expr:
    return x.apply("abs").equal(math.inf) if is_float(x.element) else site.full(False)


@lowers(aten.gelu.default)
def gelu(_site: Site, x: Expr, approximate: str) -> Expr:
    return x.gelu(approximate == "tanh")


@lowers(aten._to_copy.default, aten.clone.default, aten.lift_fresh_copy.default, prims.convert_element_type.default)
def duplicate(_site: Site, x: Expr) -> Expr:
    return x


@lowers(aten.copy.default)
def copy(site: Site, _destination: None, source: Expr) -> Expr:
    return site.full(source)


@lowers(aten.full.default, aten.full_like.default)
def full(site: Site, _shape: object, value: Operand) -> Expr:
    return site.full(value)


@lowers(aten.scalar_tensor.default)
def scalar_tensor(site: Site, value: Operand) -> Expr:
    return site.full(value)


@lowers(aten._efficientzerotensor.default)
def zeros(site: Site, _shape: object) -> Expr:
    return site.full(0)


@lowers(aten.empty.memory_format)
def empty(_site: Site, _shape: object) -> Expr:
    raise Unsupported("it only allocates")


@lowers(aten.arange.start_step)
def arange(site: Site, start: Operand, _end: Operand, step: Operand) -> Expr:
    element = "f64" if is_float(site.element) else "i64"
    if element == "i64" and any(isinstance(x, float) for x in site.examples):
        raise Unsupported("it makes integers from fractional bounds")
    return site.builder.positions(site.dims).cast(element) * site.operand(step, element) + site.operand(start, element)


@lowers(prims.iota.default)
def iota(site: Site, length: Any, start: Any, step: Any, _requires_grad: bool) -> Expr:
    return site.builder.positions(site.dims) * site.index(step) + site.index(start)
