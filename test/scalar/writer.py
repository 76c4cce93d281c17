"""Writes the text of one random function, and knows which values may be used at the place it has reached."""

import math
from contextlib import contextmanager

from arithmetic import FLOATS, bits_of_float, rounded, signed, width

INTEGERS = ("i1", "i8", "i16", "i32", "i64", "index")
ORDINARY_FLOATS = (0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 3.0, -2.5, 0.1, 7.0, 100.75)
EXTREME_FLOATS = (math.inf, -math.inf, math.nan, 1e30, -1e-40, 2.0**24, 2.0**31, -(2.0**63), 255.5, -128.5, -0.9)


def number(rng, type):
    """Constants and inputs both come from here, so they are often equal or next to each other."""
    kind = rng.random()
    if type in FLOATS:
        return rounded(rng.choice(ORDINARY_FLOATS if kind < 0.75 else EXTREME_FLOATS), type)
    bits = width(type)
    if kind < 0.7:
        value = rng.choice((0, 0, 0, 1, 1, 1, -1, -1, 2, 2, 3, 4, 5, 6, 7, 8, -2, -3))
    elif kind < 0.82:
        value = (1 << (bits - 1)) + rng.choice((0, 0, -1, -1, 1, -2))
    elif kind < 0.94:
        power = rng.choice((rng.randrange(bits), rng.choice((7, 8, 15, 16, 31, 32)) % bits))
        value = rng.choice((1, 1, -1)) * (1 << power) - rng.choice((0, 0, 1))
    else:
        value = rng.getrandbits(bits)
    return value % (1 << bits)


def typed(values, types):
    return f"{', '.join(values)} : {', '.join(types)}" if values else ""


def declared(values, types):
    return ", ".join(f"{value}: {type}" for value, type in zip(values, types, strict=True))


class Writer:
    """`scope` maps a type to its values, and a few other words to things that are worth repeating."""

    def __init__(self, module, results, budget):
        self.module, self.rng, self.results, self.budget = module, module.rng, results, budget
        self.lines = []
        self.blocks, self.scope, self.used = [self.lines], {}, set()
        self.count = self.depth = self.regions = 0
        self.is_main = False

    def chance(self, probability):
        return self.rng.random() < probability

    def choose(self, *options):
        return self.rng.choice(options)

    def integer_type(self):
        return self.module.integer if self.chance(0.7) else self.rng.choice(INTEGERS)

    def counter_type(self):
        return self.choose(self.module.integer, self.module.integer, "index", "i32", "i8")

    def scalar_type(self):
        return self.module.real if self.chance(0.1) else self.integer_type()

    def some_types(self, most=3):
        """Often all the same, so that the values can swap."""
        count = self.rng.randint(0, most)
        types = [self.module.array if self.chance(0.1) else self.scalar_type() for _ in range(count)]
        return types[:1] * len(types) if self.chance(0.3) else types

    def fresh(self, sigil="%v"):
        self.count += 1
        return f"{sigil}{self.count}"

    def remember(self, key, item):
        self.scope[key] = (*self.scope.get(key, ()), item)
        return item

    def recall(self, key):
        items = self.scope.get(key)
        return self.rng.choice(items[-3:] if self.chance(0.5) else items) if items else None

    def offer(self, values, types):
        return [self.remember(type, value) for value, type in zip(values, types, strict=True)]

    def line(self, text):
        self.lines.append(text)

    def op(self, text):
        name = self.fresh()
        self.line(f"{name} = {text}")
        return name

    def op_with(self, types, text):
        names = [self.fresh() for _ in types]
        self.line(f"{', '.join(names)} = {text}" if names else text)
        return names

    def constant(self, type, value=None):
        value = number(self.rng, type) if value is None else value
        if type in FLOATS:
            text = f"{value:.17e}" if math.isfinite(value) else f"0x{bits_of_float(value, type):X}"
        else:
            text = signed(value % (1 << width(type)), width(type))
        text = ("true" if text else "false") if type == "i1" else f"{text} : {type}"
        if text not in self.scope or self.chance(0.1):
            self.scope[text] = self.op(f"arith.constant {text}")
        return self.scope[text]

    def arith(self, name, a, b, type, flags=""):
        """A Python number among the operands becomes a constant."""
        a, b = (x if isinstance(x, str) else self.constant(type, x) for x in (a, b))
        return self.op(f"arith.{name} {a}, {b}{flags} : {type}")

    def compare(self, predicate, a, b, type):
        return self.arith(f"{'cmpf' if type in FLOATS else 'cmpi'} {predicate},", a, b, type)

    def select(self, condition, a, b, type):
        return self.arith(f"select {condition},", a, b, type)

    def convert(self, value, source, target):
        """A cast that gives no poison, from an integer or between floats."""
        if source == target:
            return value
        if source in FLOATS:
            name = "extf" if target == "f64" else "truncf"
        elif target in FLOATS:
            if source == "index":
                value, source = self.convert(value, source, "i64"), "i64"
            name = self.choose("sitofp", "sitofp", "uitofp")
        elif "index" in (source, target):
            name = self.choose("index_cast", "index_cast", "index_castui")
        else:
            name = "trunci" if width(source) > width(target) else self.choose("extsi", "extui")
        return self.op(f"arith.{name} {value} : {source} to {target}")

    def value(self, type):
        """A value that is not plainly a constant."""
        value = self.recall(type)
        if value is None:
            source = self.module.integer
            value = self.remember(type, self.convert(self.recall(source), source, type))
        self.used.add(value)
        return value

    def operand(self, type):
        return self.constant(type) if "memref" not in type and self.chance(0.25) else self.value(type)

    def operands(self, types):
        return [self.operand(type) for type in types]

    def call(self, name, values, types, results=()):
        return self.op_with(results, f"func.call @{name}({', '.join(values)}) : {signature(types, results)}")

    def external(self, verb, values, types, results=()):
        name = "_".join([verb, *types, *results]).translate(str.maketrans("<?", "_n", ">"))
        self.module.externals[name] = signature(types, results)
        return self.call(name, values, types, results)

    def observe(self, value, type):
        self.used.add(value)
        self.external("emit", [value], [type])

    def risky(self, value, type):
        """A value that may be poison. Too many of these in use, and most runs would branch on one."""
        if self.chance(self.module.risk):
            self.remember(type, value)
        else:
            self.observe(value, type)

    def statements(self, most):
        """Up to `most` statements. Most of the values that they leave unused are then shown to the outside."""
        before = dict(self.scope)
        self.depth += 1
        for _ in range(self.rng.randint(0, most) if self.depth > 1 else most):
            if self.budget > 0:
                self.budget -= 1
                self.module.statement(self)
        self.depth -= 1
        unused = [
            (value, type)
            for type in INTEGERS + FLOATS
            for value in self.scope.get(type, ())[len(before.get(type, ())) :]
            if value not in self.used and self.chance(self.module.openness if self.depth else 0.9)
        ]
        if unused:
            values, types = zip(*unused, strict=True)
            self.used.update(values)
            self.external("emit", values, types)

    @contextmanager
    def scoped(self, region=False):
        saved = dict(self.scope)
        self.regions += region
        yield
        self.regions -= region
        self.scope = saved

    def label(self):
        return self.fresh("^b")

    def start(self, label, types=()):
        """Begins a block, and gives its arguments."""
        names = [self.fresh() for _ in types]
        self.lines = [f"{label}({declared(names, types)}):" if types else f"{label}:"]
        self.blocks.append(self.lines)
        return names

    def leave(self, values=None):
        self.line(f"return {typed(self.operands(self.results) if values is None else values, self.results)}")

    def text(self, name, arguments, types):
        rest = self.blocks[1:]
        if self.chance(0.4):
            self.rng.shuffle(rest)
        body = [line if line[0] == "^" else "  " + line for block in [self.blocks[0], *rest] for line in block]
        results = f" -> ({', '.join(self.results)})" if self.results else ""
        head = f"func.func {'' if self.is_main else 'private '}@{name}({declared(arguments, types)}){results} {{"
        return "\n".join([head, *body, "}"])


def signature(types, results):
    return f"({', '.join(types)}) -> ({', '.join(results)})"


def edge(label, values=(), types=()):
    return f"{label}({typed(values, types)})" if values else label
