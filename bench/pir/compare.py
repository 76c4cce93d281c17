"""Times CSE and DCE beside Paddle's PIR, each through its Python pass manager: compare.py [OPS]

Both get the same seeded straight-line program, of which about a tenth is repeated and a tenth unused.
"""

import random
import statistics
import sys
import time
from collections.abc import Callable

import paddle

import graft

Script = list[tuple[str, int, int]]  # Values 0 and 1 are the inputs, and i + 2 is the result of step i.
Trial = tuple[float, int]  # The seconds, and how many ops went.

OPS = {"addi": paddle.add, "subi": paddle.subtract, "muli": paddle.multiply, "xori": paddle.bitwise_xor}
PASSES = {"cse": "common_subexpression_elimination_pass", "dce": "dead_code_elimination_pass"}


def make_script(size: int, with_unused: bool) -> Script:
    generator, live = random.Random(1), [0, 1]
    script: Script = []

    def emit(name: str, a: int, b: int) -> int:
        script.append((name, a, b))
        return len(script) + 1

    while len(script) < size:
        x, y = live[-1], generator.choice(live[-32:-1])
        if generator.randrange(8) > 0:
            live.append(emit(generator.choice(list(OPS)), x, y))
        elif with_unused:
            emit("addi", x, y)
        else:
            live.append(emit("muli", emit("addi", x, y), emit("addi", y, x)))
    emit("subi", live[-1], live[-2])
    return script


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def with_graft(script: Script, name: str) -> Trial:
    body = "".join(f"%{i + 2} = arith.{op} %{a}, %{b} : i64\n" for i, (op, a, b) in enumerate(script))
    program = graft.parse(f"func.func @f(%0: i64, %1: i64) -> i64 {{\n{body}return %{len(script) + 1} : i64\n}}")
    manager, before = graft.PassManager(name, verify=False, threads=1), len(list(program.walk()))
    return seconds(lambda: manager.run(program)), before - len(list(program.walk()))


def with_paddle(script: Script, name: str) -> Trial:
    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        values = [paddle.static.data(each, [], "int64") for each in "ab"]
        for op, a, b in script:
            values.append(OPS[op](values[a], values[b]))
        paddle._pir_ops.set_persistable_value(values[-1], "result")
    manager, before = paddle.pir.PassManager(), program.num_ops()
    manager.add_pass(PASSES[name], {})
    return seconds(lambda: manager.run(program)), before - program.num_ops()


def main() -> None:
    paddle.enable_static()
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
    print("| ns per op | Graft | PIR | ratio |\n|---|--:|--:|--:|")
    for name in PASSES:
        script = make_script(size, with_unused=name == "dce")
        rounds = [(with_graft(script, name), with_paddle(script, name)) for _ in range(5)]
        if len({removed for trials in rounds for _, removed in trials}) != 1:
            sys.exit(f"{name} removes different numbers of ops: {rounds[0]}")
        own, peer = (statistics.median(s for s, _ in side) / len(script) * 1e9 for side in zip(*rounds, strict=True))
        print(f"| {name.upper()} | {own:.1f} | {peer:.1f} | {peer / own:.0f} |")


if __name__ == "__main__":
    main()
