"""Programs of about n blocks, in the shapes on which a careless algorithm takes more than linear time.

Each has `@main(%a: i64, %n: i64) -> i64`, which keeps a total either in a slot or in block arguments. Loops have %n
rounds, so the nested ones end soon only if that is 0 or 1.
"""

SLOT = "memref<i64>"


class Text:
    """Hides where the total is kept."""

    def __init__(self, ssa):
        self.ssa, self.count, self.total, self.callees = ssa, 0, "%a", []
        self.lines = ["%zero = arith.constant 0 : i64", "%one = arith.constant 1 : i64"]
        self.blocks, self.slots = [self.lines], []
        if not ssa:
            self.slot("%total")
        self.set("%a")

    def line(self, text):
        self.lines.append(text)

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def op(self, text):
        name = self.fresh()
        self.line(f"{name} = {text}")
        return name

    def arith(self, name, a, b):
        a, b = (self.op(f"arith.constant {x} : i64") if isinstance(x, int) else x for x in (a, b))
        return self.op(f"arith.{name} {a}, {b} : i64")

    def slot(self, name):
        self.slots.append(f"{name} = memref.alloca() : {SLOT}")

    def load(self, slot):
        return self.op(f"memref.load {slot}[] : {SLOT}")

    def store(self, value, slot):
        self.line(f"memref.store {value}, {slot}[] : {SLOT}")

    def get(self):
        return self.total if self.ssa else self.load("%total")

    def set(self, value):
        self.total = value
        if not self.ssa:
            self.store(value, "%total")

    def update(self, name, operand):
        self.set(self.arith(name, self.get(), operand))

    def emit(self, value):
        self.line(f"func.call @emit({value}) : (i64) -> ()")

    def block(self, label, *arguments, joins=True):
        """A block that `joins` nothing has one predecessor, whose total the caller must have put in `total`."""
        if self.ssa and joins:
            self.total = self.fresh()
            arguments = (self.total, *arguments)
        self.lines = [f"^{label}({', '.join(f'{a}: i64' for a in arguments)}):" if arguments else f"^{label}:"]
        self.blocks.append(self.lines)

    def to(self, label, *values):
        values = (self.total, *values) if self.ssa else values
        return f"^{label}({', '.join(values)} : {', '.join(['i64'] * len(values))})" if values else f"^{label}"

    def jump(self, label, *values):
        self.line(f"cf.br {self.to(label, *values)}")

    def branch(self, flag, yes, no):
        self.line(f"cf.cond_br {flag}, {yes}, {no}")

    def finish(self):
        self.line(f"return {self.get()} : i64")
        head = ["func.func private @emit(i64)", *self.callees, "func.func @main(%a: i64, %n: i64) -> i64 {"]
        return "\n".join([*head, *self.slots, *(line for block in self.blocks for line in block), "}\n"])


def diamonds(t, n):
    for i in range(n // 3):
        t.branch(t.arith("cmpi slt,", t.get(), i), f"^yes{i}", f"^no{i}")
        before = t.total
        for label in ("yes", "no"):
            t.block(f"{label}{i}", joins=False)
            t.total = before
            t.update("addi" if label == "yes" else "xori", "%n")
            if label == "yes":
                t.emit(t.total)
            t.jump(f"join{i}")
        t.block(f"join{i}")


def reversed_diamonds(t, n):
    diamonds(t, n)
    t.blocks[1:] = t.blocks[:0:-1]


def open_loop(t, i, tests_first):
    if not t.ssa:
        t.slot(f"%i{i}")
        t.store("%zero", f"%i{i}")
    t.jump(f"head{i}", *["%zero"] * t.ssa)
    t.block(f"head{i}", *[f"%i{i}"] * t.ssa)
    if tests_first:
        counter = f"%i{i}" if t.ssa else t.load(f"%i{i}")
        t.branch(t.arith("cmpi slt,", counter, "%n"), f"^body{i}", t.to(f"done{i}"))
        t.block(f"body{i}", joins=False)


def close_loop(t, i, tests_first):
    counter = t.arith("addi", f"%i{i}" if t.ssa else t.load(f"%i{i}"), "%one")
    if not t.ssa:
        t.store(counter, f"%i{i}")
    back = t.to(f"head{i}", *[counter] * t.ssa)
    if tests_first:
        t.line(f"cf.br {back}")
    else:
        t.branch(t.arith("cmpi slt,", counter, "%n"), back, t.to(f"done{i}"))
    t.block(f"done{i}")


def invariant(t):
    t.update("xori", t.arith("muli", "%a", "%n"))
    t.emit(t.total)


def nest(t, depth, tests_first):
    for i in range(depth):
        open_loop(t, i, tests_first)
    invariant(t)
    for i in reversed(range(depth)):
        close_loop(t, i, tests_first)


def nested_while(t, n):
    nest(t, n // 3, True)


def nested_do_while(t, n):
    nest(t, n // 2, False)


def sequential_loops(t, n):
    for i in range(n // 3):
        open_loop(t, i, True)
        invariant(t)
        close_loop(t, i, True)


def irreducible_ladder(t, n):
    """A chain that is entered at both ends, and can be walked both ways."""
    t.branch(t.arith("cmpi slt,", "%a", "%n"), t.to("rung1"), t.to(f"rung{n}"))
    for i in range(1, n + 1):
        t.block(f"rung{i}")
        t.update("addi", "%one")
        t.branch(t.arith("cmpi sgt,", t.total, "%n"), t.to(f"rung{i + 1}"), t.to(f"rung{max(i - 1, 1)}"))
    t.block(f"rung{n + 1}")


def huge_switch(t, n):
    cases = "".join(f",\n{i}: ^case{i}" for i in range(n))
    t.line(f"cf.switch %a : i64, [\ndefault: {t.to('join')}{cases}\n]")
    for i in range(n):
        t.block(f"case{i}", joins=False)
        t.total = "%a"
        t.update("addi", i % 100)
        t.jump("join")
    t.block("join")


def wide_join(t, n):
    """Each of a chain of tests leaves for the same join, through a block that only forwards."""
    for i in range(n // 2):
        t.update("addi", "%n")
        total = t.total
        t.branch(t.arith("cmpi eq,", total, i), t.to(f"forward{i}"), f"^test{i}")
        t.block(f"forward{i}")
        t.jump("join")
        t.block(f"test{i}", joins=False)
        t.total = total
    t.jump("join")
    t.block("join")


def forwarding_chain(t, n):
    """Each of a chain of tests leaves for its own place in one chain of blocks that only forward."""
    for i in range(n // 2):
        t.update("addi", "%n")
        t.branch(t.arith("cmpi eq,", t.total, i), t.to(f"forward{i}"), f"^test{i}")
        t.block(f"test{i}", joins=False)
    t.jump(f"forward{n // 2}")
    for i in range(n // 2):
        t.block(f"forward{i}")
        t.jump(f"forward{i + 1}")
    t.block(f"forward{n // 2}")


def related_conditions(t, n):
    """Each test is of the same value, and is dominated by all the earlier ones."""
    for i in range(n):
        t.update("xori", "%n")
        t.branch(t.arith("cmpi ne,", "%a", 2 * i), f"^test{i}", t.to("join"))
        t.block(f"test{i}", joins=False)
    t.jump("join")
    t.block("join")


def constant_branches(t, n):
    """A branch is known to be constant only once the one before it has been folded."""
    t.set("%zero")
    for i in range(n // 2):
        flag = t.arith("cmpi eq,", t.get(), i)
        t.update("addi", "%one")
        t.branch(flag, t.to(f"next{i}"), f"^never{i}")
        t.block(f"never{i}", joins=False)
        t.emit("%a")
        t.set("%a")
        t.jump(f"next{i}")
        t.block(f"next{i}")


def many_slots(t, n):
    """All are set at the start and read at the end, and each is changed on one side of a branch."""
    values = ["%a"] * (n // 2)
    for i in range(0 if t.ssa else n // 2):
        t.slot(f"%s{i}")
        t.store("%a", f"%s{i}")
    for i in range(n // 2):
        skip = f"^join{i}(%a : i64)" if t.ssa else f"^join{i}"
        t.branch(t.arith("cmpi eq,", "%n", i), f"^set{i}", skip)
        t.block(f"set{i}", joins=False)
        t.emit("%n")
        if t.ssa:
            values[i] = f"%s{i}"
            t.line(f"cf.br ^join{i}(%n : i64)")
        else:
            t.store("%n", f"%s{i}")
            t.jump(f"join{i}")
        t.block(f"join{i}", *[values[i]] * t.ssa, joins=False)
    for i, value in enumerate(values):
        t.update("addi", value if t.ssa else t.load(f"%s{i}"))


def accesses(t, n, per_block):
    type = f"memref<{n + 1}xi64>"
    array = t.op(f"memref.alloc() : {type}")
    places = [f"{array}[{t.op(f'arith.constant {i} : index')}] : {type}" for i in range(n)]
    for i, place in enumerate(places):
        t.line(f"memref.store {t.get()}, {place}")
        t.update("addi", t.op(f"memref.load {places[i // 2]}"))
        if i % per_block == per_block - 1:
            t.branch(t.arith("cmpi eq,", t.total, "%n"), f"^side{i}", f"^next{i}")
            t.block(f"side{i}", joins=False)
            t.line(f"memref.store %n, {place}")
            t.line(f"cf.br ^next{i}")
            t.block(f"next{i}", joins=False)
    unknown = t.op(f"arith.index_cast {t.arith('andi', '%n', '%one')} : i64 to index")
    t.update("addi", t.op(f"memref.load {array}[{unknown}] : {type}"))
    t.line(f"memref.dealloc {array} : {type}")


def loads_and_stores(t, n):
    accesses(t, n, n + 1)


def loads_and_stores_in_blocks(t, n):
    accesses(t, n // 2, 1)


def nested_scf(t, n):
    """An scf.for in an scf.if in an scf.for, and so on."""
    levels = []
    for i in range(n // 4):
        result, before = f"%r{i} = " * t.ssa, t.total
        if i % 2:
            t.line(f"{result}scf.if {t.arith('cmpi ne,', '%a', i)}{' -> (i64)' * t.ssa} {{")
        else:
            carried = f" iter_args(%t{i} = {before}) -> (i64)" * t.ssa
            t.line(f"{result}scf.for %i{i} = %zero to %n step %one{carried} : i64 {{")
            t.total = f"%t{i}"
        levels.append((i, before))
    invariant(t)
    for i, before in reversed(levels):
        if t.ssa:
            t.line(f"scf.yield {t.total} : i64" + f"\n}} else {{\nscf.yield {before} : i64" * (i % 2))
        t.line("}")
        t.total = f"%r{i}"


def callee(t, name, last_line):
    """A function with two returns, whose `last_line` makes %z of %y."""
    slot = f"%s = memref.alloca() : {SLOT}\nmemref.store %x, %s[] : {SLOT}\n%w = memref.load %s[] : {SLOT}"
    t.callees.append(
        f"func.func private @{name}(%{'w' if t.ssa else 'x'}: i64, %n: i64) -> i64 {{\n{'' if t.ssa else slot}\n"
        "%c = arith.cmpi eq, %w, %n : i64\ncf.cond_br %c, ^early, ^late\n^early:\nreturn %w : i64\n^late:\n"
        f"%y = arith.addi %w, %n : i64\n%z = {last_line}\nreturn %z : i64\n}}"
    )


def call(name, value):
    return f"func.call @{name}({value}, %n) : (i64, i64) -> i64"


def chain_of_calls(t, n):
    for i in range(n // 3):
        callee(t, f"f{i}", call(f"f{i - 1}", "%y") if i else "arith.muli %y, %y : i64")
    t.set(t.op(call(f"f{n // 3 - 1}", t.get())))


def calls_in_one_block(t, n):
    callee(t, "f", "arith.muli %y, %y : i64")
    for _ in range(n // 3):
        t.set(t.op(call("f", t.get())))


SHAPES = [
    diamonds, reversed_diamonds, nested_while, nested_do_while, sequential_loops, irreducible_ladder, huge_switch,
    wide_join, forwarding_chain, related_conditions, constant_branches, many_slots, loads_and_stores,
    loads_and_stores_in_blocks, nested_scf, chain_of_calls, calls_in_one_block,
]


def program(shape, ssa, n):
    t = Text(ssa)
    shape(t, n)
    return t.finish()
