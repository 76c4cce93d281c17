"""random_arith.py GRAFT: short functions, dense in what peephole rules look for, keep their results."""

import random
import re
import subprocess
import sys

from arithmetic import width as width_of
from evaluator import Program
from expressions import PREDICATES
from refinement import difference

BINARY = ["addi", "subi", "muli", "andi", "ori", "xori"]
INPUTS = [(0, -1, 1), (-1, -1, 0), (2**63, 2**31 + 127, 0), (0x123456789ABCDEF1, 0x0FEDCBA987654322, 1)]


def random_function(generator, index):
    width = generator.choice([1, 2, 8, 32, 64])
    kind, numbers, truths, lines = f"i{width}", ["%a", "%b"], ["%t"], []

    def emit(pool, text):
        pool.append(f"%v{len(lines)}")
        lines.append(f"{pool[-1]} = arith.{text}")
        return pool[-1]

    def constant(values):
        return emit([], f"constant {generator.choice(values) % 2**width} : {kind}")

    def number():
        return (
            generator.choice(numbers[-3:]) if generator.random() < 0.65 else constant([0, 1, -1, 3, 2 ** (width - 1)])
        )

    for _ in range(8):
        choice, a, b = generator.choice([*BINARY, "shli", "cmpi", "select"]), number(), number()
        if choice == "cmpi":
            predicate = generator.choice(["eq", "ne", generator.choice(PREDICATES)])
            truth = emit(truths, f"cmpi {predicate}, {a}, {b} : {kind}")
            emit(numbers, f"select {truth}, {generator.choice([a, number()])}, {b} : {kind}")
        elif choice == "select":
            emit(numbers, f"select {generator.choice(numbers if width == 1 else truths)}, {a}, {b} : {kind}")
        else:
            emit(numbers, f"{choice} {a}, {constant([0, width - 1]) if choice == 'shli' else b} : {kind}")
    types = ", ".join([kind] * len(numbers))
    head = f"func.func @f{index}(%a: {kind}, %b: {kind}, %t: i1) -> ({types}) {{"
    return "\n".join([head, *lines, f"return {', '.join(numbers)} : {types}", "}"])


def simplify(text, *arguments):
    command = [sys.argv[1], "opt", "-p", "func.func(cse,canonicalize,cse,canonicalize)", *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True)


def main():
    generator = random.Random(2)
    text = "\n".join(random_function(generator, i) for i in range(4000))
    done = simplify(text, "--stats")
    unfired = re.findall(r"[\w.-]+", done.stderr.partition("never fired:")[2])
    untried = [name for name in unfired if re.match(r"shl-zero|(add|sub|mul|and|or|xor)-(?!.*(div|cmp))", name)]
    assert not untried, untried
    assert simplify(text, "--threads", "3").stdout == done.stdout
    before, after = Program(text), Program(done.stdout)
    for name, function in before.functions.items():
        for inputs in INPUTS:
            arguments = [x % 2 ** width_of(kind) for x, kind in zip(inputs, function.argument_types, strict=True)]
            found = difference(before.run(arguments, name=name), after.run(arguments, name=name))
            assert not found, (name, arguments, found)


if __name__ == "__main__":
    main()
