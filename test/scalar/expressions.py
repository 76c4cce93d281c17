"""Random statements without control flow or memory: arithmetic, conditions, and what peephole rules look for."""

import re

from arithmetic import DIVISIONS, FLOATS, width
from writer import INTEGERS, number

PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split()
TOTAL = "addi addi addi subi subi subi muli muli andi andi ori xori xori minsi maxsi minui maxui".split()
PARTIAL = [*sorted(DIVISIONS), "divsi", "remsi", "shli", "shli", "shrsi", "shrui"]
FLOAT_OPS = "addf addf subf subf mulf mulf divf remf minimumf maximumf minnumf maxnumf".split()

# In prefix form. x and y are values, c and k constants, d a safe divisor, s and t safe shifts, p a power of two.
# A slash separates the choices for one word.
IDIOMS = [
    line.split()
    for line in """
    subi x muli divsi/divui/floordivsi x d d
    subi x muli d divsi/divui x d
    addi muli divsi/divui x d d remsi/remui x d
    divsi/divui/remsi/remui/ceildivsi muli x d d
    remsi/remui/divsi/divui remsi/remui/divsi/divui x d d
    divsi/divui/remsi/remui/muli/floordivsi/ceildivui x p
    addi/subi/muli/andi/ori/xori/minsi/maxsi/minui/maxui x 0/1/-1/min/max/x
    addi/subi/muli/andi/ori/xori 0/1/-1 x
    divsi/divui/remsi/remui/ceildivsi/ceildivui/floordivsi x 1
    addi/subi addi/subi x c k
    addi/subi k subi c x
    subi k addi/subi x c
    addi/subi addi/subi x y x/y
    subi x/y addi/subi x y
    muli muli/addi x c k
    addi/subi x muli y -1
    addi/subi x subi 0 y
    addi/subi muli x c muli x/y c/k
    andi/ori/xori andi/ori/xori x y/c x/y/k
    andi/ori/xori x xori x/y -1
    xori xori x -1 -1
    shli/shrsi/shrui shli/shrsi/shrui x s s/t
    minsi/maxsi/minui/maxui minsi/maxsi/minui/maxui x c/y k/x
    """.strip().splitlines()
]


def flags(w, name):
    if name in ("addi", "subi", "muli", "shli", "trunci"):
        return w.choose(" overflow<nsw>", " overflow<nsw>", " overflow<nuw>", " overflow<nsw, nuw>")
    return " exact" if name in ("divsi", "divui", "shrsi", "shrui") else ""


def divisor(w, type):
    """Neither 0 nor -1."""
    if w.chance(0.7):
        value = number(w.rng, type)
        return w.constant(type, 3 if value in (0, (1 << width(type)) - 1) else value)
    return w.arith("ori", w.arith("andi", w.value(type), w.choose(6, -3, 14), type), 1, type)


def amount(w, type):
    if w.chance(0.7):
        return w.constant(type, w.choose(0, 1, 1, 2, 3, -1, w.rng.randrange(64)) % width(type))
    return w.arith("andi", w.value(type), width(type) - 1, type)


def binary(w, type, operand, extra=False):
    """Any op of two integers, which gives no poison unless it has the `extra` flags."""
    name = w.rng.choice(TOTAL if type == "i1" or w.chance(0.75) else PARTIAL)
    a = operand()
    b = divisor(w, type) if name in DIVISIONS else amount(w, type) if name.startswith("sh") else operand()
    return w.arith(name, a, b, type, flags(w, name) if extra else "")


def arithmetic(w):
    type = w.integer_type()
    w.remember(type, binary(w, type, lambda: w.operand(type)))
    w.remember("expression", (w.lines[-1].partition(" = ")[2], type))


def repeat(w):
    """An earlier expression again, or nearly: with its operands swapped, or with flags before it has none."""
    if not (found := w.recall("expression")):
        return arithmetic(w)
    text, type = found
    name = text.split()[0].removeprefix("arith.")
    if name in TOTAL and w.chance(0.4):
        text = re.sub(r"(%\w+), (%\w+)", r"\2, \1", text)
    w.remember(type, w.op(text))


def flagged_twins(w):
    """The op with flags must not stand in for the one without."""
    type, name = w.counter_type(), w.choose("addi", "subi", "muli")
    a, b = w.value(type), w.operand(type)
    w.risky(w.arith(name, a, b, type, flags(w, name)), type)
    w.remember("expression", (f"arith.{name} {a}, {b} : {type}", type))
    if w.chance(0.6):
        w.remember(type, w.arith(name, a, b, type))


def finish(w, value, type, may_be_poison):
    if type != "i1" and w.chance(0.25):
        value, type = w.compare(w.rng.choice(PREDICATES), value, w.operand(type), type), "i1"
    w.risky(value, type) if may_be_poison else w.remember(type, value)


def tree(w):
    """Two levels of ops over very few leaves, which finds the patterns that IDIOMS does not list."""
    type, extra = w.integer_type(), w.chance(0.2)
    leaves = [w.value(type), w.operand(type), w.constant(type)]

    def leaf():
        return w.rng.choice(leaves)

    def inner():
        return binary(w, type, leaf, extra and w.chance(0.7)) if w.chance(0.6) else leaf()

    finish(w, binary(w, type, inner, extra), type, extra)


def idiom(w):
    type, extra, words, known = w.counter_type(), w.chance(0.25), iter(w.rng.choice(IDIOMS)), {}
    sign = 1 << (width(type) - 1)

    def leaf(word):
        if word in ("x", "y"):
            return w.value(type)
        if word in ("d", "s", "t"):
            return divisor(w, type) if word == "d" else amount(w, type)
        special = {"c": None, "k": None, "min": sign, "max": sign - 1, "p": w.choose(1, 2, 4, 8, 64, sign)}
        return w.constant(type, special[word] if word in special else int(word))

    def term():
        word = w.rng.choice(next(words).split("/"))
        if len(word) > 2 and word.endswith("i"):
            return w.arith(word, term(), term(), type, flags(w, word) if extra and w.chance(0.7) else "")
        if word not in known:
            known[word] = leaf(word)
        return known[word]

    finish(w, term(), type, extra)


def comparison(w):
    """Often about the same values as an earlier one, or about a nearby constant."""
    earlier = w.recall("comparison")
    if earlier and w.chance(0.55):
        predicate, a, b, type = earlier
        if w.chance(0.65):
            predicate = w.rng.choice(FLOAT_PREDICATES if type in FLOATS else PREDICATES)
        if isinstance(b, int) and w.chance(0.7):
            b += w.choose(-2, -1, 1, 2)
        elif type not in FLOATS and w.chance(0.2):
            a, b = w.choose((w.arith("addi", a, w.choose(1, -1, 2), type), b), (a, w.value(type)))
    else:
        type = w.scalar_type()
        predicate = w.rng.choice(FLOAT_PREDICATES if type in FLOATS else PREDICATES)
        a, b = w.value(type), number(w.rng, type) if w.chance(0.55) else w.value(type)
    w.remember("comparison", (predicate, a, b, type))
    return w.compare(predicate, *((b, a) if w.chance(0.15) else (a, b)), type)


def condition(w):
    kind = w.rng.random()
    if kind < 0.2:
        return w.value("i1")
    if kind < 0.23:
        return w.constant("i1")
    if kind < 0.3:
        value = w.arith("xori", condition(w), 1, "i1")
    elif kind < 0.4:
        value = w.arith(w.choose("andi", "ori", "andi", "ori", "xori"), condition(w), condition(w), "i1")
    else:
        value = comparison(w)
    w.used.add(value)
    return w.remember("i1", value)


def boolean(w):
    w.used.discard(condition(w))


def selection(w):
    kind, type = w.rng.random(), w.scalar_type()
    if kind < 0.35:
        flag = comparison(w)
        _, a, b, type = w.scope["comparison"][-1]
        a, b = w.choose((a, b), (b, a))
    elif kind < 0.6:
        flag, (a, b) = condition(w), w.choose((1, 0), (0, 1), (-1, 0), (number(w.rng, type), number(w.rng, type)))
    else:
        flag, a, b = condition(w), w.operand(type), w.operand(type)
    value = w.select(flag, a, b, type)
    if w.chance(0.2):
        value = w.select(w.choose(flag, w.value("i1")), *w.choose((value, b), (a, value), (value, a)), type)
    if w.chance(0.25) and type not in FLOATS:
        value, type = w.compare(w.rng.choice(PREDICATES), value, w.choose(a, b), type), "i1"
    w.remember(type, value)


def hidden_poison(w):
    """A select that never chooses the poison. Turning it into logic or a branch would let it out."""
    type = w.counter_type()
    count = w.value(type)
    safe = w.compare("ult", count, width(type), type)
    value = w.arith(w.choose("shli", "shrui", "shrsi"), w.operand(type), count, type)
    if w.chance(0.6):
        value, type = w.compare(w.rng.choice(PREDICATES), value, w.operand(type), type), "i1"
    w.remember(type, w.select(safe, value, w.operand(type) if w.chance(0.3) else w.constant(type), type))


def poison(w):
    type, kind = w.counter_type(), w.rng.random()
    if kind < 0.2:
        value = w.select(condition(w), w.value(type), w.op(f"ub.poison : {type}"), type)
    elif kind < 0.4:
        value = w.arith(w.choose("shli", "shrui", "shrsi"), w.operand(type), w.operand(type), type)
    elif kind < 0.55:
        type = w.choose("i1", "i8", "i16")
        source = w.choose("i32", "i64")
        value = w.op(f"arith.trunci {w.operand(source)}{flags(w, 'trunci')} : {source} to {type}")
        if w.chance(0.6):
            value, type = w.convert(value, type, source), source
    elif kind < 0.58:
        value = w.arith(w.rng.choice(sorted(DIVISIONS)), w.operand(type), w.value(type), type)
    else:
        value = binary(w, type, lambda: w.operand(type), extra=True)
    finish(w, value, type, True)


def casts(w):
    """A chain of casts, often back to where it began, or an op on two values that were cast alike."""
    first, type = w.integer_type(), w.rng.choice(INTEGERS)
    value = w.convert(w.operand(first), first, type)
    if w.chance(0.4):
        other = w.convert(w.value(first), first, type) if w.chance(0.6) else w.constant(type)
        if w.chance(0.5):
            w.remember("i1", w.compare(w.rng.choice(PREDICATES), value, other, type))
            return
        value = w.arith(w.rng.choice(TOTAL), value, other, type)
    for _ in range(w.rng.randrange(3)):
        target = w.choose(first, w.rng.choice(INTEGERS))
        value, type = w.convert(value, type, target), target
    w.remember(type, value)


def extended(w):
    type, name = w.choose("i1", "i8", "i16", "i32", "i64"), w.choose("addui", "mului", "mulsi")
    types = [type, "i1" if name == "addui" else type]
    shown = ", ".join(types) if name == "addui" else type
    names = w.op_with(types, f"arith.{name}_extended {w.operand(type)}, {w.operand(type)} : {shown}")
    for i in w.choose((0,), (1,), (0, 1)):
        w.remember(types[i], names[i])


def floats(w):
    type, kind = w.module.real if w.chance(0.8) else w.rng.choice(FLOATS), w.rng.random()

    def operand():
        return w.op(f"arith.negf {operand()} : {type}") if w.chance(0.2) else w.operand(type)

    if kind < 0.6:
        value = operand()
        for _ in range(w.choose(1, 1, 2)):
            other = w.choose(value, operand(), w.constant(type))
            value = w.arith(w.rng.choice(FLOAT_OPS), *w.choose((value, other), (other, value)), type)
        w.remember(type, value)
    elif kind < 0.75:
        other = w.rng.choice(FLOATS + INTEGERS[:-1])
        value = w.convert(w.operand(other), other, type)
        target = w.rng.choice(FLOATS)
        w.remember(target, w.convert(value, type, target))
    elif kind < 0.9:
        target = w.rng.choice(INTEGERS[1:-1])
        value = w.convert(w.operand(target), target, type) if w.chance(0.3) else operand()
        w.risky(w.op(f"arith.{w.choose('fptosi', 'fptoui')} {value} : {type} to {target}"), target)
    else:
        source, target = w.choose((type, "i" + type[1:]), ("i" + type[1:], type))
        value = w.op(f"arith.bitcast {w.operand(source)} : {source} to {target}")
        if w.chance(0.4):
            value, target = w.op(f"arith.bitcast {value} : {target} to {source}"), source
        w.risky(value, target)


def outside(w):
    type = w.scalar_type()
    if w.chance(0.3):
        w.offer(w.external("input", [], [], [type]), [type])
    else:
        w.observe(w.value(type), type)


def assertion(w):
    flag = w.arith("ori", condition(w), condition(w), "i1") if w.chance(0.7) else condition(w)
    w.line(f'cf.assert {flag}, "check {w.fresh("")}"')


STATEMENTS = {arithmetic: 6, repeat: 4, flagged_twins: 1, tree: 4, idiom: 5, boolean: 3, selection: 3, hidden_poison: 1,
              poison: 1.5, casts: 3, extended: 1, floats: 6, outside: 4, assertion: 0.3}
