"""Seeded random programs, most of whose runs end without undefined behaviour, and inputs for their @main.

    generator.py SEED    prints one
"""

import random
import sys

import accesses
import branches
import expressions
import structured
from evaluator import shape_of
from writer import INTEGERS, Writer, edge, number, typed


def call(w):
    if not w.module.callees:
        return expressions.outside(w)
    name, types, results, recursive = w.rng.choice(w.module.callees)
    values = w.operands(types)
    if recursive:
        type = types[0]
        values[0] = w.arith("andi", values[0], 3, type) if w.chance(0.7) else w.constant(type, w.choose(0, 1, 4))
    w.offer(w.call(name, values, types, results), results)


class Module:
    """Each program has its own favourite types and its own mix of statements."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.integer = rng.choice(("i8", "i8", "i16", "i32", "i32", "i64", "i64", "index"))
        self.real, self.array = rng.choice(("f32", "f64")), f"memref<8x{self.integer}>"
        self.risk, self.openness = rng.choice((0, 0.1, 0.5)), rng.choice((0.3, 0.7, 0.95))
        self.externals, self.callees, self.functions, self.keeps = {}, [], [], rng.random() < 0.3
        self.plain = self.mix(expressions.STATEMENTS, 0.5, 1, 3) + self.mix(accesses.STATEMENTS, 0.1, 1, 2)
        self.plain.append((call, 5))
        self.in_regions = self.plain + self.mix(structured.STATEMENTS, 0, 0.5, 1, 2)
        self.anywhere = self.in_regions + self.mix(branches.STATEMENTS, 0.3, 1, 2, 3)

    def mix(self, statements, *scales):
        scale = self.rng.choice(scales)
        return [(each, weight * scale * self.rng.choice((0.2, 1, 1, 3))) for each, weight in statements.items()]

    def statement(self, w):
        choices = self.plain if w.depth > 4 else self.in_regions if w.regions else self.anywhere
        self.rng.choices(choices, [weight for _, weight in choices])[0][0](w)

    def begin(self, types, results, budget):
        w = Writer(self, results, budget)
        arguments = w.offer([w.fresh() for _ in types], types)
        if self.array not in types:
            accesses.allocate(w, "alloca", "8")
        for type in types:
            if "memref" in type:
                w.remember("memref type", type)
        return w, arguments

    def parameters(self):
        rng = self.rng
        scalars = [rng.choice((self.integer, self.integer, "i1", self.real)) for _ in range(rng.randrange(3))]
        return [self.integer, *scalars, *[self.array] * rng.choice((0, 1, 1, 1, 1, 2))]

    def add_callee(self, name):
        types = self.parameters()
        results = [self.rng.choice([t for t in types if t != self.array]) for _ in range(self.rng.randrange(3))]
        w, arguments = self.begin(types, results, self.rng.choice((1, 3, 8)))
        if w.chance(0.4):
            branches.early_exit(w)
        w.statements(4)
        w.leave()
        self.functions.append(w.text(name, arguments, types))
        self.callees.append((name, types, results, False))

    def add_recursion(self, name):
        """One function that calls itself, or two that call each other. The first argument counts down."""
        types = self.parameters()
        results = self.rng.choice([[], [self.real], [self.integer] * 2, *[[self.integer]] * 5])
        names = [name, name + "_twin"] if self.rng.random() < 0.15 else [name]
        for own, other in zip(names, reversed(names), strict=True):
            w, arguments = self.begin(types, results, self.rng.choice((0, 2, 5)))
            if w.chance(0.3):
                w.statements(2)
            recursive_body(w, other, arguments, types)
            self.functions.append(w.text(own, arguments, types))
        self.callees.append((name, types, results, True))

    def add_main(self):
        rng = self.rng
        self.types = [self.array] * 2 + [self.integer] * 3 + ["i1", rng.choice(INTEGERS), self.real]
        w, arguments = self.begin(self.types, [self.integer, rng.choice(self.types[2:])], rng.choice((10, 25, 45, 70)))
        w.is_main = True
        for _ in range(rng.randrange(4)):
            accesses.slot(w)
        if self.keeps:
            accesses.escape(w)
        w.statements(rng.randint(6, 24))
        if self.callees:
            call(w)
        for type in dict.fromkeys(w.scope.get("memref type", ())):
            sizes, element = shape_of(type)
            for memref in () if sizes else w.scope[type]:
                w.observe(w.op(f"memref.load {memref}[] : {type}"), element)
        w.leave()
        self.functions.append(w.text("main", arguments, self.types))

    def text(self):
        return "\n".join([*(f"func.func private @{n}{s}" for n, s in self.externals.items()), *self.functions, ""])

    def inputs(self, count):
        rng, found = self.rng, []
        for _ in range(count):
            first, second = ([number(rng, self.integer) for _ in range(8)] for _ in range(2))
            found.append([first, first if rng.random() < 0.4 else second, *(number(rng, t) for t in self.types[2:])])
        return found


def recurse(w, callee, arguments, types):
    """The call, and what is made of its results: nothing, an accumulation, or something that only looks like one."""
    counter, type = arguments[0], types[0]
    w.statements(2)
    if w.module.array in types and w.chance(0.3):
        accesses.allocate(w, "alloca", "8")
        accesses.traffic(w)
        w.observe(w.value(type), type)

    def again():
        rest = structured.carried(w, arguments[1:], types[1:])
        if types[-1] == w.module.array and w.chance(0.5):
            rest[-1] = w.scope[w.module.array][-1]
        return w.call(callee, [w.arith("subi", counter, w.choose(1, 1, 1, 2), type), *rest], types, w.results)

    kind, earlier = w.rng.random(), again() if w.chance(0.15) else None
    others = earlier or [counter if t == type and w.chance(0.5) else w.operand(t) for t in w.results]
    values = again()
    if kind < 0.1:
        w.offer(values, w.results)
        w.statements(2)
        return w.operands(w.results)
    if kind < 0.45 or not values:
        return values[::-1] if w.chance(0.3) else values
    result, other = w.results[0], others[0]
    if kind < 0.55 and result == type and w.module.array in types:
        other = w.op(f"memref.load {arguments[-1]}[{w.constant('index', 0)}] : {w.module.array}")
    name = w.choose("addf", "mulf") if result != type else w.choose("addi", "muli", w.rng.choice(expressions.TOTAL))
    pair = w.choose((values[0], other), (other, values[0])) if w.chance(0.95) else (values[0], values[0])
    return [w.arith(name, *pair, result, expressions.flags(w, name) if w.chance(0.2) else ""), *values[1:]]


def recursive_body(w, callee, arguments, types):
    done, results = w.compare("sle", arguments[0], 0, types[0]), w.results
    if w.chance(0.2):
        values = w.op_with(results, f"scf.if {done}{structured.arrow(results)} {{")
        with w.scoped(region=True):
            w.line(f"scf.yield {typed(w.operands(results), results)}")
        w.line("} else {")
        with w.scoped(region=True):
            w.line(f"scf.yield {typed(recurse(w, callee, arguments, types), results)}")
        w.line("}")
        return w.leave(values)
    base, deeper, join = w.label(), [w.label()], w.label() if w.chance(0.3) else None
    branches.branch(w, done, base, deeper[0])
    if w.chance(0.35):
        w.start(deeper[0])
        deeper = [w.label(), w.label()]
        with w.scoped():
            branches.branch(w, expressions.condition(w), *deeper)
    for label in [base, *deeper]:
        with w.scoped():
            w.start(label)
            if label == base:
                w.statements(2)
            values = w.operands(results) if label == base else recurse(w, callee, arguments, types)
            w.line(f"cf.br {edge(join, values, results)}") if join else w.leave(values)
    if join:
        w.leave(w.start(join, results))


def generate(seed, inputs=8):
    """The text of a program, and lists of arguments for its @main."""
    module = Module(seed)
    for i in range(module.rng.choice((0, 0, 1, 1, 2))):
        (module.add_recursion if module.rng.random() < 0.5 else module.add_callee)(f"f{i}")
    module.add_main()
    return module.text(), module.inputs(inputs)


if __name__ == "__main__":
    print(generate(int(sys.argv[1]))[0], end="")
