"""Programs of any size, in the shapes on which a careless algorithm takes more than linear time.

Each gives the text, the pipeline, and a word with how often the output must have it.
"""


def function(lines, name="f"):
    return "\n".join([f"func.func @{name}(%a: i64) {{", *lines, "}\n"])


def repeat(template, n):
    return ", ".join(template.format(i) for i in range(n))


def reversed_chain(n, statements):
    blocks = [f"^b{i}:\n{statements(i)}\nsample.jump [^b{i + 1}]" for i in range(n, 0, -1)]
    start = ["%v0 = sample.load : i64", "%zero = arith.constant 0 : i64", "sample.jump [^b1]"]
    return function([*start, f"^b{n + 1}:", "return", *blocks])


def dead_chain_in_reverse_order(n):
    return reversed_chain(n, lambda i: f"%v{i} = arith.addi %v{i - 1}, %a : i64"), "dce", "addi", 0


def identities_in_reverse_order(n):
    text = reversed_chain(n, lambda i: f"%v{i} = arith.addi %v{i - 1}, %zero : i64\nsample.sink %v{i}")
    return text, "canonicalize", "addi", 0


def dead_chain_in_a_graph_region(n):
    lines = [f"%v{i} = arith.addi %v{i + 1}, %v{i + 1} : i64" for i in range(n)]
    return "\n".join([*lines, f"%v{n} = sample.load : i64"]), "dce", "addi", 0


def irreducible(n):
    """A chain that is entered at both ends, and can be walked both ways."""
    lines = ["%x = sample.neg %a : i64", f"sample.branch [^b0, ^b{n - 1}]"]
    for i in range(n):
        branch = f"sample.branch [^b{min(i + 1, n - 1)}, ^b{max(i - 1, 0)}]"
        lines += [f"^b{i}:", f"%v{i} = sample.neg %a : i64", f"sample.sink %x, %v{i}", branch]
    return function(lines), "cse,dce,canonicalize", "sample.neg", 1


def many_attributes(n):
    return f"sample.sink {{{repeat('a{0} = {0}', n)}}}", "inline,cse", " = ", n


def nest(n, opening):
    return ["%zero = arith.constant 0 : i64", "%v0 = sample.load : i64"] + [
        f"sample.group body {{\n{opening(i + 1)}" for i in range(n)
    ]


def nested_writes(n):
    lines = [*nest(n, lambda _: ""), "sample.sink %a", *["sample.yield\n}"] * n, "return"]
    return function(lines), "dce,canonicalize,canonicalize{top-down=false}", "sample.group", n


def nested_rewrites(n):
    lines = nest(n, lambda i: f"%v{i} = arith.addi %v{i - 1}, %zero : i64\nsample.sink %v{i}")
    return function([*lines, *["sample.yield\n}"] * n, "return"]), "func.func(canonicalize)", "addi", 0


def nested_calls(n):
    callee = function(["sample.group body {\nsample.sink %a\nsample.yield\n}", "return"], "g")
    lines = nest(n, lambda _: "func.call %a {callee = @g}")
    return callee + function([*lines, *["sample.yield\n}"] * n, "return"]), "inline", "call @", 0


def many_results(n):
    uses = [f"%u{i} = sample.neg %r#{i} : i64" for i in range(n)]
    return function([f"%r:{n} = sample.load : {repeat('i64', n)}", *uses, "return"]), "canonicalize", "sample.", 0


def many_arguments(n):
    lines = [f"sample.jump {repeat('%a', n)} [^next]", f"^next({repeat('%x{}: i64', n)}):"]
    return function([*lines, f"sample.sink {repeat('%x{}', n)}", "return"]), "cse,dce,canonicalize", ": i64", n + 1


def many_successors(n):
    blocks = [f"^b{i}:\nsample.sink %a\nsample.jump [^end]" for i in range(n)]
    switch = f'"other.switch"()[{repeat("^b{}", n)}] : () -> ()'
    return function([switch, *blocks, "^end:", "return"]), "cse,dce,canonicalize", "sample.sink", n


def many_aliases_and_symbols(n):
    aliases = [f"#a{i} = #other.hook<@g{2 * i}>" for i in range(n // 2)]
    callees = [f"func.func private @g{i}() {{ return }}" for i in range(n)]
    calls = [f"func.call {{callee = @g{i}}}" for i in range(n)]
    return "\n".join([*aliases, *callees, function([*calls, "return"])]), "inline", "private", n // 2


def many_callers(n):
    callee = f"func.func private @g() attributes {{{repeat('a{}', n)}}} {{ return }}\n"
    callers = [function(["func.call {callee = @g}", "return"], f"f{i}") for i in range(n)]
    return callee + "".join(callers), "inline,func.func(canonicalize,cse)", "@g", 0


def equal_reads_between_writes(n):
    lines = [f"%v{i} = sample.load %a : i64\nsample.sink %v{i}" for i in range(n)]
    return function([*lines, "return"]), "cse", "sample.load", n


def branches_that_fold(n):
    lines = [f"sample.branch [^b{i}, ^dead{i}]\n^dead{i}:\nsample.jump [^dead{i}]\n^b{i}:" for i in range(n)]
    return function([*lines, "return"]), "merge", "^", 0


def long_loop_that_becomes_unreachable(n):
    lines = ["%one = arith.constant 1 : i64", "sample.jump %a [^b0] {skip}"]
    for i in range(n):
        lines += [f"^b{i}(%x{i}: i64):", f"%y{i} = arith.addi %x{i}, %one : i64", f"sample.sink %y{i}"]
        lines += [f"sample.jump %y{i} [^b{(i + 1) % n}]"]
    return function(lines), "forward", "^", 0


SHAPES = [
    dead_chain_in_reverse_order,
    identities_in_reverse_order,
    dead_chain_in_a_graph_region,
    irreducible,
    many_attributes,
    nested_writes,
    nested_rewrites,
    nested_calls,
    many_results,
    many_arguments,
    many_successors,
    many_aliases_and_symbols,
    many_callers,
    equal_reads_between_writes,
    branches_that_fold,
    long_loop_that_becomes_unreachable,
]
