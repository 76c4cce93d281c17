"""Random scf ops, and the bounds and carried values that loops of cf share with them."""

from arithmetic import DIVISIONS, width
from expressions import condition
from writer import declared, signature, typed


def yielded(w, types, outer):
    """Values to leave a region with. An alloca ends with its region, so memrefs come from outside it."""
    return [w.rng.choice(outer[type]) if "memref" in type else w.operand(type) for type in types]


def carried(w, names, types, outer=None):
    """The values for a loop's next round: unchanged, swapped, accumulated, or anything."""
    values = []
    for name, type in zip(names, types, strict=True):
        kind = w.rng.random()
        if kind < 0.35:
            values.append(w.rng.choice([n for n, t in zip(names, types, strict=True) if t == type]))
        elif kind < 0.7 and type[0] == "i":
            values.append(w.arith(w.choose("addi", "addi", "subi", "xori", "muli"), name, w.operand(type), type))
        else:
            values += yielded(w, [type], outer or w.scope)
    return values


def arrow(types):
    return f" -> ({', '.join(types)})" if types else ""


def bindings(names, values):
    return ", ".join(f"{name} = {value}" for name, value in zip(names, values, strict=True))


def conditional(w):
    types, outer = w.some_types(2), dict(w.scope)
    results = w.op_with(types, f"scf.if {condition(w)}{arrow(types)} {{")
    for side in range(2 if types or w.chance(0.5) else 1):
        if side:
            w.line("} else {")
        with w.scoped(region=True):
            w.statements(3)
            w.line(f"scf.yield {typed(yielded(w, types, outer), types)}")
    w.line("}")
    w.offer(results, types)


def bounds(w, type, unsigned):
    """Low, high, step, and the counter's greatest value if that is small. The counter does not overflow."""
    kind, step, sign = w.rng.random(), w.choose(1, 1, 1, 1, 2, 3), 1 << (width(type) - 1)
    if kind < 0.35:
        low, high = w.choose(0, 0, 0, 1, 2), w.rng.randint(0, 6)
        return w.constant(type, low), w.constant(type, high), step, max(high - 1, 0)
    if kind < 0.55:
        low = w.choose(sign - 2, -10, sign - 9) if unsigned else w.choose(-2, sign, sign - 9, -7)
        return w.constant(type, low), w.constant(type, low + w.rng.randint(0, 5)), step, None
    if kind < 0.6:
        return w.constant(type, 0), w.constant(type, w.choose(9, 17, 33)), step, None
    high = w.arith("andi", w.value(type), 3, type)
    if kind < 0.9:
        return w.constant(type, w.choose(0, 0, 0, 1)), high, step, 2
    return w.arith("andi", w.value(type), 3, type), high, step, 2


def offer_counter(w, counter, type, high, greatest):
    w.remember(type, counter)
    w.remember("comparison", ("slt", counter, high if greatest is None or w.chance(0.5) else greatest, type))
    if greatest is not None:
        w.remember("small", (counter, type, greatest))


def counted(w):
    type, unsigned, types = w.counter_type(), w.chance(0.25), w.some_types()
    low, high, step, greatest = bounds(w, type, unsigned)
    stride = w.constant(type, step)
    if w.chance(0.1):
        stride = w.arith("addi", w.arith("andi", w.value(type), 1, type), 1, type)
    counter, names = w.fresh(), [w.fresh() for _ in types]
    head = f"scf.for {'unsigned ' * unsigned}{counter} = {low} to {high} step {stride}"
    if types:
        head += f" iter_args({bindings(names, w.operands(types))}){arrow(types)}"
    results, outer = w.op_with(types, head + (" {" if type == "index" else f" : {type} {{")), dict(w.scope)
    with w.scoped(region=True):
        w.offer(names, types)
        offer_counter(w, counter, type, high, greatest)
        w.statements(4)
        w.line(f"scf.yield {typed(carried(w, names, types, outer), types)}")
    w.line("}")
    w.offer(results, types)


def repeated(w):
    """An scf.while. Its two regions need not have the same arguments."""
    type, types = w.counter_type(), w.some_types()
    passed = types if w.chance(0.6) else w.some_types()
    low, high, step, _ = bounds(w, type, False)
    names, inner = [w.fresh() for _ in [type, *types]], [w.fresh() for _ in [type, *passed]]
    head = f"({bindings(names, [low, *w.operands(types)])}) : {signature([type, *types], [type, *passed])}"
    results, outer = w.op_with(inner, f"scf.while {head} {{"), dict(w.scope)
    with w.scoped(region=True):
        w.offer(names, [type, *types])
        w.statements(2)
        again = w.compare("slt", names[0], high, type)
        if w.chance(0.3):
            again = w.arith("andi", again, condition(w), "i1")
        w.remember("i1", again)
        values = names[1:] if passed is types and w.chance(0.6) else yielded(w, passed, outer)
        w.line(f"scf.condition({again}) {typed([names[0], *values], [type, *passed])}")
    w.lines += ["} do {", f"{w.label()}({declared(inner, [type, *passed])}):"]
    with w.scoped(region=True):
        w.offer(inner, [type, *passed])
        w.remember("comparison", ("slt", inner[0], high, type))
        w.statements(3)
        values = carried(w, inner[1:], types, outer) if passed is types else yielded(w, types, outer)
        w.line(f"scf.yield {typed([w.arith('addi', inner[0], step, type), *values], [type, *types])}")
    w.line("}")
    w.offer(results, [type, *passed])


def hazard(w):
    """A condition, a function that writes an op which is defined only under it, and that op's type."""
    type, kind = w.counter_type(), w.rng.random()
    x, y = w.operand(type), w.value(type)
    if kind < 0.2:
        memref, array = w.value(w.module.array), w.module.array
        safe = w.compare("ult", y, 8, type)
        return safe, lambda: w.op(f"memref.load {memref}[{w.convert(y, type, 'index')}] : {array}"), w.module.integer
    name = w.rng.choice(sorted(DIVISIONS))
    if kind < 0.35 and name.endswith("si"):
        safe, x, y = w.compare("ne", y, 1 << (width(type) - 1), type), y, -1
    else:
        safe = w.compare("sgt" if name.endswith("si") else w.choose("ne", "ugt"), y, 0, type)
    return safe, lambda: w.arith(name, x, y, type), type


def guarded(w):
    """A hazard in an scf.if, or in a loop that has no rounds unless it is safe."""
    safe, write, type = hazard(w)
    other = w.operand(type)
    if w.chance(0.5):
        result = w.op(f"scf.if {safe} -> ({type}) {{")
        with w.scoped(region=True):
            w.lines += [f"scf.yield {write()} : {type}", "} else {", f"scf.yield {other} : {type}", "}"]
    else:
        zero, one, total = w.constant("index", 0), w.constant("index", 1), w.fresh()
        head = f"{w.fresh()} = {zero} to {w.select(safe, 2, 0, 'index')} step {one} iter_args({total} = {other})"
        result = w.op(f"scf.for {head} -> ({type}) {{")
        with w.scoped(region=True):
            w.lines += [f"scf.yield {w.arith('addi', total, write(), type)} : {type}", "}"]
    w.remember(type, result)


STATEMENTS = {conditional: 4, counted: 3, repeated: 1.5, guarded: 1.5}
