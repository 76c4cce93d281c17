"""Grows the same e-graphs in Graft and in egglog, on one thread: compare.py BENCH_EGRAPH [FILE.egg ROUNDS]

Each side runs in a process of its own, and times only its rounds of rules. A file may stand in for the workloads here:
it is read for its `rewrite`s and its terms, which must use the ops of grow.cpp.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

Term = str | list["Term"]
UNARY = ["Exp", "Ln", "Sqrt", "Sin", "Cos"]
BINARY = ["Add", "Sub", "Mul", "Div", "Pow", "Diff", "Integral"]

RING = """
(rewrite (Add a b) (Add b a))
(rewrite (Mul a b) (Mul b a))
(rewrite (Add (Add a b) c) (Add a (Add b c)))
(rewrite (Mul (Mul a b) c) (Mul a (Mul b c)))
(rewrite (Mul (Add a b) c) (Add (Mul a c) (Mul b c)))
(rewrite (Add (Mul c a) (Mul c b)) (Mul c (Add a b)))
(rewrite (Mul (Const 1) a) a)
"""
CALCULUS = """
(rewrite (Diff v v) (Const 1))
(rewrite (Diff v (Add a b)) (Add (Diff v a) (Diff v b)))
(rewrite (Diff v (Mul a b)) (Add (Mul (Diff v a) b) (Mul a (Diff v b))))
(rewrite (Diff v (Exp a)) (Mul (Diff v a) (Exp a)))
(rewrite (Diff v (Sin a)) (Mul (Diff v a) (Cos a)))
(rewrite (Diff v (Cos a)) (Mul (Const -1) (Mul (Diff v a) (Sin a))))
(rewrite (Exp (Add a b)) (Mul (Exp a) (Exp b)))
"""
X, Y = '(Var "x")', '(Var "y")'
SUM = X
for letter in "abcdefghijkl":
    SUM = f'(Add {SUM} (Var "{letter}"))'
WORKLOADS = {
    "derivatives": (
        RING + CALCULUS + f"(Diff {X} (Diff {Y} (Mul (Exp (Add {X} {Y})) (Mul (Sin (Mul {X} {Y})) (Cos {X})))))",
        9,
    ),
    "a sum of 13 terms": (RING + SUM, 7),
}


def parse(text: str) -> list[list[Term]]:
    """The rewrites and the terms."""
    stack: list[list[Term]] = [[]]
    for token in re.findall(r'[()]|"[^"]*"|[^\s()]+', re.sub(";.*", "", text)):
        if token == "(":
            stack.append([])
        else:
            done: Term = stack.pop() if token == ")" else token
            stack[-1].append(done)
    return [form for form in stack[0] if isinstance(form, list) and form[0] in ["rewrite", *UNARY, *BINARY]]


def as_egglog(term: Term) -> str:
    return term if isinstance(term, str) else f"({' '.join(map(as_egglog, term))})"


def as_pattern(term: Term) -> str:
    if isinstance(term, str):
        return f"_{term}"
    if term[0] == "Const":
        return str(term[1])
    return f"m.{str(term[0]).lower()}({', '.join(map(as_pattern, term[1:]))})"


def as_rules(forms: list[list[Term]]) -> str:
    """Graft looks only into ops that some rule names, so each gets a rule that never applies."""
    lines = [f"rule r{i}: {as_pattern(form[1])} => {as_pattern(form[2])}" for i, form in enumerate(forms)]
    lines += [f"rule {op}: m.{op.lower()}({', '.join(['7777'] * (1 + (op in BINARY)))}) => 0" for op in UNARY + BINARY]
    return "\n".join(lines)


def as_program(terms: list[list[Term]]) -> str:
    arguments: dict[str, str] = {}
    lines: list[str] = []

    def emit(term: Term) -> str:
        if term[0] == "Var":
            return arguments.setdefault(str(term[1]), f"%a{len(arguments)}")
        operands = [] if term[0] == "Const" else [emit(each) for each in term[1:]]
        value = f"<{{value = {term[1]} : i64}}>" if term[0] == "Const" else ""
        types = ", ".join(["i64"] * len(operands))
        lines.append(f'%{len(lines)} = "m.{str(term[0]).lower()}"({", ".join(operands)}) {value} : ({types}) -> i64')
        return f"%{len(lines) - 1}"

    roots = [emit(term) for term in terms]
    types = ", ".join(["i64"] * len(roots))
    header = f"func.func @f({', '.join(f'{name}: i64' for name in arguments.values())}) -> ({types}) {{"
    return "\n".join([header, *lines, f"return {', '.join(roots)} : {types}", "}"])


def grow_in_egglog(path: str, rounds: str) -> None:
    """Writes what bench_egraph does, and the MiB that the process had before it began."""
    from egglog import bindings  # noqa: PLC0415

    graph = bindings.EGraph()
    constructors = [*(f"({op} M)" for op in UNARY), *(f"({op} M M)" for op in BINARY), "(Const i64)", "(Var String)"]
    graph.run_program(*graph.parse_program(f"(datatype M {' '.join(constructors)})" + Path(path).read_text()))
    idle = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    run = graph.parse_program(f"(run {rounds})")
    start = time.perf_counter()
    graph.run_program(*run)
    seconds = time.perf_counter() - start
    [sizes] = graph.run_program(*graph.parse_program("(print-size)"))
    print(sum(size for _, size in sizes.sizes), seconds, idle)


def measure(command: list[str | Path]) -> tuple[int, float, float]:
    """Nodes, seconds, and peak MiB beyond what an idle interpreter takes."""
    environment = {**os.environ, "RAYON_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        words = child.stdout.read().split() if child.stdout else []
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return int(words[0]), float(words[1]), usage.ru_maxrss / 1024 - sum(map(float, words[2:]))


def compare(title: str, text: str, rounds: int, folder: Path) -> None:
    forms = parse(text)
    (folder / "m.egg").write_text("\n".join(map(as_egglog, forms)))
    (folder / "m.rules").write_text(as_rules([form for form in forms if form[0] == "rewrite"]))
    (folder / "m.mlir").write_text(as_program([form for form in forms if form[0] != "rewrite"]))
    graft: list[str | Path] = [sys.argv[1], folder / "m.rules", folder / "m.mlir", str(rounds)]
    egglog: list[str | Path] = [sys.executable, __file__, "--egglog", folder / "m.egg", str(rounds)]
    runs = [(measure(graft), measure(egglog)) for _ in range(5)]
    if len({side[0] for run in runs for side in run}) != 1:
        sys.exit(f"{title}: the e-graphs differ in size: {runs[0]}")
    seconds, memory = ([statistics.median(run[side][i] for run in runs) for side in (0, 1)] for i in (1, 2))
    print(
        f"| {title} | {runs[0][0][0]:,} | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.1f} "
        f"| {memory[0]:.0f} | {memory[1]:.0f} |",
        flush=True,
    )


def main() -> None:
    if sys.argv[1] == "--egglog":
        return grow_in_egglog(*sys.argv[2:])
    given = {Path(sys.argv[2]).name: (Path(sys.argv[2]).read_text(), int(sys.argv[3]))} if sys.argv[2:] else None
    print("| E-graph | Nodes | Graft, s | egglog, s | Times faster | Graft, MiB | egglog, MiB |\n|---|" + "--:|" * 6)
    with tempfile.TemporaryDirectory() as folder:
        for title, (text, rounds) in (given or WORKLOADS).items():
            compare(title, text, rounds, Path(folder))
    return None


if __name__ == "__main__":
    main()
