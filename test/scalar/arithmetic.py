"""What the ops of arith compute. An integer is kept unsigned, an index has 64 bits, and None is poison.

What MLIR leaves open is poison too, so that it may become anything: the bits of a NaN, and which of two opposite
zeros minnumf and maxnumf give.
"""

import math
import operator
import struct
from functools import cache

FLOATS = ("f32", "f64")
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
DIVISIONS = {"divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"}


class Undefined(Exception):
    """The program has undefined behaviour."""


def width(type):
    return 64 if type == "index" else int(type[1:])


def signed(value, bits):
    return value - (1 << bits) if value >> (bits - 1) else value


def rounded(value, type):
    if type == "f64":
        return value
    try:
        return struct.unpack("<f", struct.pack("<f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def float_of_bits(bits, type):
    return struct.unpack("<f" if type == "f32" else "<d", bits.to_bytes(width(type) // 8, "little"))[0]


def bits_of_float(value, type):
    return int.from_bytes(struct.pack("<f" if type == "f32" else "<d", value), "little")


def float_of_integer(value, type):
    """Rounds once: for f32, the bits that a double would lose are gathered in its lowest one."""
    size, extra = abs(value), abs(value).bit_length() - 53
    if type == "f32" and extra > 0:
        size = (size >> extra | bool(size % (1 << extra))) << extra
    return rounded(float(-size if value < 0 else size), type)


def literal(text, type):
    if text in ("true", "false"):
        return int(text == "true")
    if type in FLOATS:
        return float_of_bits(int(text, 16), type) if text.startswith("0x") else rounded(float(text), type)
    return int(text, 0) % (1 << width(type))


def division(name, exact, bits):
    """Unlike the other functions, this one is given poison too."""
    mask, is_signed, kind = (1 << bits) - 1, name.endswith("si"), name[:-2]

    def divide(a, b):
        if not b:
            raise Undefined(f"{name} by zero or poison")
        if is_signed and b == mask and a in (None, 1 << (bits - 1)):
            raise Undefined(f"{name} overflows")
        if a is None:
            return None
        if is_signed:
            a, b = signed(a, bits), signed(b, bits)
        if exact and a % b:
            return None
        down, up = a // b, -(-a // b)
        inwards = down if down >= 0 else up
        return {"div": inwards, "rem": a - inwards * b, "ceildiv": up, "floordiv": down}[kind] & mask

    return divide


def shift(name, flags, bits):
    mask = (1 << bits) - 1

    def left(a, b):
        if b >= bits:
            return None
        result = a << b & mask
        lost = "nuw" in flags and result >> b != a or "nsw" in flags and signed(result, bits) >> b != signed(a, bits)
        return None if lost else result

    def right(a, b):
        if b >= bits or "exact" in flags and a % (1 << b):
            return None
        return (signed(a, bits) if name == "shrsi" else a) >> b & mask

    return left if name == "shli" else right


def wrapping(function, flags, bits):
    mask = (1 << bits) - 1

    def checked(a, b):
        result = function(a, b) & mask
        if "nuw" in flags and function(a, b) != result:
            return None
        return None if "nsw" in flags and function(signed(a, bits), signed(b, bits)) != signed(result, bits) else result

    return checked if flags else lambda a, b: function(a, b) & mask


def integer_op(name, flags, bits):
    mask, sign = (1 << bits) - 1, 1 << (bits - 1)
    if name in DIVISIONS:
        return division(name, "exact" in flags, bits)
    if name in ("shli", "shrsi", "shrui"):
        return shift(name, flags, bits)
    if name in ("addi", "subi", "muli"):
        return wrapping(getattr(operator, name[:3]), flags, bits)
    if name == "cmpi":
        relation, bias = RELATIONS[flags[0][-2:]], sign if flags[0][0] == "s" else 0
        return lambda a, b: int(relation(a ^ bias, b ^ bias))

    def halves(value):
        return value & mask, value >> bits & mask

    return {
        "andi": operator.and_,
        "ori": operator.or_,
        "xori": operator.xor,
        "minui": min,
        "maxui": max,
        "minsi": lambda a, b: min(a ^ sign, b ^ sign) ^ sign,
        "maxsi": lambda a, b: max(a ^ sign, b ^ sign) ^ sign,
        "addui_extended": lambda a, b: halves(a + b),
        "mului_extended": lambda a, b: halves(a * b),
        "mulsi_extended": lambda a, b: halves(signed(a, bits) * signed(b, bits)),
    }[name]


def divide_floats(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def remainder(a, b):
    return math.nan if b == 0 or math.isinf(a) else math.fmod(a, b)


def extreme(name):
    choose, skips_nan = min if name.startswith("min") else max, name.endswith("numf")

    def function(a, b):
        if a != a or b != b:
            return (b if a != a else a) if skips_nan else math.nan
        if a == b and math.copysign(1, a) != math.copysign(1, b):
            return None if skips_nan else math.copysign(0, choose(-1, 1))
        return choose(a, b)

    return function


def float_op(name, flags, type):
    if name == "negf":
        return operator.neg
    if name == "cmpf":
        unordered = int(flags[0][0] in "ut")
        relation = RELATIONS.get(flags[0][1:], lambda a, b: flags[0] in ("ord", "true"))
        return lambda a, b: unordered if a != a or b != b else int(relation(a, b))
    if name in ("minimumf", "maximumf", "minnumf", "maxnumf"):
        return extreme(name)
    plain = {"addf": operator.add, "subf": operator.sub, "mulf": operator.mul, "divf": divide_floats, "remf": remainder}
    function = plain[name]
    return lambda a, b: rounded(function(a, b), type)


def cast(name, flags, source, target):
    old, new = width(source), width(target)
    mask = (1 << new) - 1

    def truncate(a):
        lost = "nuw" in flags and a > mask or "nsw" in flags and signed(a & mask, new) != signed(a, old)
        return None if lost else a & mask

    def to_integer(a):
        low = -(1 << (new - 1)) if name == "fptosi" else 0
        return int(a) & mask if math.isfinite(a) and low <= int(a) <= low + mask else None

    def bitcast(a):
        if a != a:
            return None
        bits = bits_of_float(a, source) if source in FLOATS else a
        result = float_of_bits(bits, target) if target in FLOATS else bits
        return result if result == result else None

    return {
        "extsi": lambda a: signed(a, old) & mask,
        "index_cast": lambda a: signed(a, old) & mask,
        "extui": lambda a: a,
        "index_castui": lambda a: a & mask,
        "trunci": truncate,
        "sitofp": lambda a: float_of_integer(signed(a, old), target),
        "uitofp": lambda a: float_of_integer(a, target),
        "fptosi": to_integer,
        "fptoui": to_integer,
        "extf": lambda a: a,
        "truncf": lambda a: rounded(a, target),
        "bitcast": bitcast,
    }[name]


@cache
def meaning(name, flags, types):
    """The function of an op, from the words before its colon (a predicate, flags) and those after it."""
    if "to" in types:
        return cast(name, flags, types[0], types[2])
    return float_op(name, flags, types[0]) if types[0] in FLOATS else integer_op(name, flags, width(types[0]))
