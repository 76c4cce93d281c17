"""Random control flow of cf. Each statement leaves the writer in the block where its paths meet again."""

from arithmetic import signed, width
from expressions import PREDICATES, condition
from structured import bounds, carried, hazard, offer_counter
from writer import edge, number


def branch(w, flag, yes, no):
    if w.chance(0.15):
        flag, yes, no = w.arith("xori", flag, 1, "i1"), no, yes
    w.line(f"cf.cond_br {flag}, {yes}, {no}")


def switch(w, flag, type, default, edges, avoided=None):
    values = {number(w.rng, type) if w.chance(0.4) else w.rng.randrange(4) for _ in edges} - {avoided}
    cases = [f"{signed(value, width(type))}: {to}" for value, to in zip(sorted(values), edges, strict=False)]
    w.rng.shuffle(cases)
    w.line(f"cf.switch {flag} : {type}, [\n    " + ",\n    ".join([f"default: {default}", *cases]) + "\n  ]")


def switch_flag(w):
    if (earlier := w.recall("switch")) and w.chance(0.5):
        return earlier
    type = "i32" if w.module.integer == "index" else w.module.integer
    flag = w.operand(type) if w.chance(0.5) else w.arith("andi", w.value(type), 3, type)
    w.remember("comparison", ("eq", flag, w.rng.randrange(4), type))
    return w.remember("switch", (flag, type))


def fork(w, types, values, most):
    """A diamond, a triangle, two edges to one block, or a switch. `values` writes what an arm passes to the join."""
    join, arms = w.label(), []

    def target():
        if w.chance(0.3):
            return edge(join, values(), types)
        if not arms or w.chance(0.9):
            arms.append(w.label())
        return arms[-1]

    if w.chance(0.8):
        branch(w, condition(w), target(), target())
    else:
        switch(w, *switch_flag(w), target(), [target() for _ in range(w.rng.randrange(5))])
    for label in arms:
        with w.scoped():
            w.start(label)
            w.statements(most)
            w.line(f"cf.br {edge(join, values(), types)}")
    return w.offer(w.start(join, types), types)


def diamond(w):
    types = w.some_types()
    fork(w, types, lambda: w.operands(types), 3)


def materialised(w):
    """A join whose branch is decided by which edge led to it, while its other values are used further on."""
    type, types = w.choose("i1", "i1", "i32", "i8"), w.some_types(2)

    def values():
        first = w.constant(type, w.rng.randrange(3)) if w.chance(0.75) else w.value(type)
        return [first, *w.operands(types)]

    flag = fork(w, [type, *types], values, 1)[0]
    w.statements(1)
    yes, no, join = w.label(), w.label(), w.label()
    if type != "i1" and w.chance(0.5):
        switch(w, flag, type, no, [yes, w.choose(yes, no, join)])
    else:
        branch(w, flag if type == "i1" else w.compare(w.rng.choice(PREDICATES), flag, 1, type), yes, no)
    for label in (yes, no):
        with w.scoped():
            w.start(label)
            w.statements(2)
            w.observe(w.operand(w.module.integer), w.module.integer)
            w.line(f"cf.br {join}")
    w.start(join)


def guarded(w):
    safe, write, type = hazard(w)
    arm, join = w.label(), w.label()
    branch(w, safe, arm, edge(join, [w.operand(type)], [type]))
    with w.scoped():
        w.start(arm)
        w.line(f"cf.br {edge(join, [write()], [type])}")
    w.offer(w.start(join, [type]), [type])


def early_exit(w):
    """A return, or an ub.unreachable that is seldom reached."""
    out, rest, returns = w.label(), w.label(), w.chance(0.75)
    flag = condition(w)
    if w.is_main or not returns:
        type = w.module.integer
        flag = w.arith("andi", flag, w.compare("eq", w.value(type), w.operand(type), type), "i1")
    branch(w, flag, out, rest)
    with w.scoped():
        w.start(out)
        w.statements(1)
        w.leave() if returns else w.line("ub.unreachable")
    w.start(rest)


def loop(w):
    """A while or a do-while, up or down, with its counter in a slot or an argument, and perhaps a break."""
    type, types, unsigned = w.counter_type(), w.some_types(), w.chance(0.25)
    first, last, step, greatest = bounds(w, type, unsigned)
    tests_first, predicate = w.chance(0.65), "su"[unsigned] + w.choose("lt", "lt", "lt", "le")
    if greatest is not None and w.chance(0.25):
        first, last, step, predicate, greatest = last, first, -step, w.choose("sgt", "sge"), greatest + 1
    elif w.chance(0.15):  # This one may wrap around.
        first, step, predicate, greatest = w.operand(type), w.choose(1, 1, -1, 2), "ne", None
        last = w.arith("addi", first, step * w.rng.randint(1, 4), type)
    elif greatest is not None:
        greatest = max(greatest + 1, 3)
    cell = f"{w.op(f'memref.alloca() : memref<{type}>')}[] : memref<{type}>" if w.chance(0.35) else None
    head, body, done = w.label(), w.label(), w.label()
    passed = types if w.chance(0.5) else []
    risk = hazard(w) if tests_first and w.chance(0.2) else None

    def to_head(counter, values):
        if cell:
            w.line(f"memref.store {counter}, {cell}")
        return edge(head, values, types) if cell else edge(head, [counter, *values], [type, *types])

    entry = to_head(first, w.operands(types))
    if w.chance(0.1):
        branch(w, condition(w), entry, to_head(first, w.operands(types)))
    else:
        w.line(f"cf.br {entry}")
    names = w.start(head, types if cell else [type, *types])
    counter = w.op(f"memref.load {cell}") if cell else names.pop(0)
    w.offer([counter, *names], [type, *types])
    if w.chance(0.4):
        w.statements(2)
    if tests_first:
        again = w.compare(predicate, counter, last, type)
        again = w.arith("andi", again, risk[0], "i1") if risk else again
        branch(w, again, body, edge(done, names[: len(passed)], passed))
    with w.scoped():
        if tests_first:
            w.start(body)
        if risk:
            w.observe(risk[1](), risk[2])
        offer_counter(w, counter, type, last, greatest)
        w.statements(4)
        extra = " overflow<nsw>" if greatest is not None and w.chance(0.3) else ""
        following = w.arith("addi", counter, step, type, extra)
        if w.chance(0.3):
            rest, continues = w.label(), tests_first and w.chance(0.4)
            away = to_head(following, w.operands(types)) if continues else edge(done, w.operands(passed), passed)
            branch(w, condition(w), away, rest)
            w.start(rest)
            w.statements(2)
        back = to_head(following, carried(w, names, types))
        if tests_first:
            w.line(f"cf.br {back}")
        else:
            branch(w, w.compare(predicate, following, last, type), back, edge(done, w.operands(passed), passed))
    w.offer(w.start(done, passed), passed)


def immediate_dominators(successors):
    """For the nodes that node 0 reaches, parents before children."""

    def reached(without):
        seen, work = set(), [0]
        while work:
            node = work.pop()
            if node != without and node not in seen:
                seen.add(node)
                work += successors[node]
        return seen

    live = reached(None)
    below = {node: live - reached(node) - {node} for node in live}
    above = {node: [other for other in sorted(live) if node in below[other]] for node in live}
    order = sorted(live, key=lambda node: (len(above[node]), node))
    return {node: max(above[node], key=lambda other: len(above[other]), default=None) for node in order}


def graph(w):
    """Any graph at all. Each cycle has a node that burns fuel, and goes only forward once that has run out."""
    rng, last = w.rng, w.rng.randint(2, 7)
    successors = [
        [rng.randint(node + 1, min(node + 3, last))] + [rng.randint(1, last) for _ in range(w.choose(0, 1, 1, 1, 3))]
        for node in range(last)
    ] + [[]]
    if w.chance(0.5):
        burning = {node for node in range(last) if any(to <= node for to in successors[node])}
    else:
        for node in range(1, last):
            successors[node][0] = rng.randint(1, last) if w.chance(0.3) else successors[node][0]
        burning = {to for node in range(last) for to in successors[node] if to <= node}
        for node in burning:
            successors[node] = [last, *successors[node]]
    labels, shared = [w.label() for _ in successors], w.some_types()
    types = [[]] + [shared if w.chance(0.5) else w.some_types(2) for _ in range(last)]
    fuel = w.constant("i32", rng.randint(1, 7))
    cell = f"{w.op('memref.alloca() : memref<i32>')}[] : memref<i32>" if w.chance(0.5) else None
    if cell:
        w.line(f"memref.store {fuel}, {cell}")
    hidden = [] if cell else ["i32"]

    def write(node, fuel):
        names = []
        if node:
            names = w.start(labels[node], hidden + types[node])
            fuel = None if cell else names.pop(0)
            w.offer(names, types[node])
        if node == last:
            return
        if w.chance(0.7):
            w.statements(2)
        if node in burning:
            fuel = w.arith("subi", w.op(f"memref.load {cell}") if cell else fuel, 1, "i32")
            if cell:
                w.line(f"memref.store {fuel}, {cell}")
            empty = w.compare("sle", fuel, 0, "i32")
        edges = []
        for to in successors[node]:
            values = carried(w, names, types[to]) if types[to] == types[node] else w.operands(types[to])
            edges.append(edge(labels[to], values if cell else [fuel, *values], hidden + types[to]))
        if len(edges) == 1:
            w.line(f"cf.br {edges[0]}")
        elif len(edges) > 2:
            flag, type = switch_flag(w)
            flag = w.select(empty, 77, flag, type) if node in burning else flag
            switch(w, flag, type, edges[0], edges[1:], avoided=77)
        elif node in burning:
            branch(w, w.arith("ori", empty, condition(w), "i1") if w.chance(0.4) else empty, *edges)
        else:
            branch(w, condition(w), *edges)

    parents, scopes, ends = immediate_dominators(successors), {None: w.scope}, {}
    for node in [*parents, *(node for node in range(last) if node not in parents)]:
        w.scope = dict(scopes[parents.get(node)])
        write(node, fuel)
        scopes[node], ends[node] = w.scope, w.lines
    w.scope, w.lines = scopes[last], ends[last]


STATEMENTS = {diamond: 4, materialised: 2, guarded: 1.5, early_exit: 1, loop: 4, graph: 2.5}
