"""Random statements about memory: slots, arrays, and memrefs that escape or may alias."""

from evaluator import shape_of
from expressions import condition


def index(w, size):
    """An index below `size`, which is a power of two. "small" values have a known greatest value."""
    kind, small = w.rng.random(), w.recall("small")
    if kind < 0.35:
        return w.constant("index", w.rng.randrange(w.choose(2, size)))
    if small and small[2] < size and kind < 0.8:
        value, type, greatest = small
    else:
        type, greatest = w.counter_type(), w.choose(size - 1, size // 2 - 1) or 1
        name, operand = ("andi", greatest) if w.chance(0.8) else ("remui", greatest + 1)
        value = w.arith(name, w.value(type), operand, type)
        w.remember("small", (value, type, greatest))
    if w.chance(0.5):
        value, type = w.convert(value, type, "index"), "index"
    if w.chance(0.1):
        value = w.arith("subi", greatest, value, type)
    if added := w.rng.randint(0, min(2, size - 1 - greatest)):
        name, operand = w.choose(("addi", added), ("addi", added), ("subi", -added))
        value = w.arith(name, value, operand, type)
    return w.convert(value, type, "index")


def some_memref(w):
    type = w.module.array if w.chance(0.35) else w.recall("memref type") or w.module.array
    return w.value(type), type


def place(w):
    """The text of a place in memory, and its type. It is often one that was used before, or an alias of one."""
    if (earlier := w.recall("place")) and w.chance(0.4):
        memref, indices, type = earlier
        if w.chance(0.25):
            memref = w.value(type)
    else:
        memref, type = some_memref(w)
        indices = ", ".join(index(w, 4 if size == "?" else int(size)) for size in shape_of(type)[0])
        w.remember("place", (memref, indices, type))
    return f"{memref}[{indices}] : {type}", shape_of(type)[1]


def load(w):
    text, type = place(w)
    w.remember(type, w.op(f"memref.load {text}"))


def store(w):
    text, type = place(w)
    w.line(f"memref.store {w.operand(type)}, {text}")


def update(w):
    text, type = place(w)
    value = w.op(f"memref.load {text}")
    if w.chance(0.3):
        store(w)
    if w.chance(0.8):
        value = w.arith("addf" if type[0] == "f" else w.choose("addi", "subi", "xori"), value, w.operand(type), type)
    w.line(f"memref.store {value}, {text}")


def traffic(w):
    for _ in range(w.rng.randint(2, 4)):
        w.choose(load, store)(w)


def publish(w, memref, type):
    w.remember("memref type", type)
    return w.remember(type, memref)


def slot(w):
    element = w.scalar_type()
    type = f"memref<{element}>"
    memref = w.op(f"memref.alloca() : {type}")
    w.line(f"memref.store {w.operand(element)}, {memref}[] : {type}")
    publish(w, memref, type)


def partly_set_slot(w):
    """It is stored to on one path only, and what it holds is used on that path, or as a value that may be poison."""
    element, flag = w.scalar_type(), condition(w)
    type, value = f"memref<{element}>", w.operand(element)
    memref = w.op(f"memref.alloca() : {type}")
    if w.regions or w.chance(0.3):
        w.lines += [f"scf.if {flag} {{", f"memref.store {value}, {memref}[] : {type}", "}"]
    else:
        setter, join = w.label(), w.label()
        w.line(f"cf.cond_br {flag}, {setter}, {join}")
        w.start(setter)
        w.lines += [f"memref.store {value}, {memref}[] : {type}", f"cf.br {join}"]
        w.start(join)
    loaded = w.op(f"memref.load {memref}[] : {type}")
    w.remember(element, w.select(flag, loaded, w.operand(element), element))
    if w.chance(w.module.risk):
        publish(w, memref, type)


def allocate(w, name, sizes=None):
    """An array with a value in each cell."""
    element, sizes = w.module.integer, sizes or w.choose("8", "8", "2", "2", "4", "2x2", "?")
    type = f"memref<{sizes}x{element}>"
    memref = w.op(f"memref.{name}({w.constant('index', 4) if sizes == '?' else ''}) : {type}")
    if w.chance(0.25):
        w.external("touch", [memref], [type])
    elif sizes in ("2", "2x2", "4"):
        for cell in [(0, 0), (0, 1), (1, 0), (1, 1)] if sizes == "2x2" else [(i,) for i in range(int(sizes))]:
            indices = ", ".join(w.constant("index", i) for i in cell)
            w.line(f"memref.store {w.operand(element)}, {memref}[{indices}] : {type}")
    else:
        low, high, one = (w.constant("index", i) for i in (0, 4 if sizes == "?" else 8, 1))
        value, i = w.operand(element), w.fresh()
        w.line(f"scf.for {i} = {low} to {high} step {one} {{")
        w.lines += [f"memref.store {value}, {memref}[{i}] : {type}", "}"]
    return publish(w, memref, type), type


def array(w):
    allocate(w, "alloca")


def heap(w):
    with w.scoped():
        memref, type = allocate(w, "alloc")
        w.statements(3)
        traffic(w)
        w.observe(w.value(w.module.integer), w.module.integer)
        w.line(f"memref.dealloc {memref} : {type}")


def either(w):
    memref, type = some_memref(w)
    w.remember(type, w.select(condition(w), memref, w.value(type), type))


def escape(w):
    """Only what lives as long as the program may be kept: what @main has at its top level."""
    memref, type = some_memref(w)
    if w.module.keeps and w.is_main and w.depth <= 1 and not w.regions:
        w.external("keep", [memref], [type])
    else:
        w.external("touch", [memref], [type])


def poke(w):
    if w.module.keeps:
        w.external("poke", [], [])
    load(w)


STATEMENTS = {load: 6, store: 6, update: 4, traffic: 3, slot: 2, partly_set_slot: 0.7, array: 0.8, heap: 0.5,
              either: 0.7, escape: 1, poke: 1}
