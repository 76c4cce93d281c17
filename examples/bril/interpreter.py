"""An interpreter for Bril's text that shares nothing with the optimiser. It translates each function to Python.

Like Bril's own, it fails on an undefined variable, an uninitialised or stray access, and memory that is not freed.
Unlike that one, it reads integer literals exactly.
"""

import math
import re
import struct
import sys
from dataclasses import dataclass, field
from typing import Any

NAME = r"[A-Za-z_%][\w%.]*"
TOKEN = re.compile(rf"'(?:\\[0abtnvfr]|.)'|#.*|[@.]?{NAME}|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\S")
ESCAPES = dict(zip("0abtnvfr", "\0\a\b\t\n\v\f\r", strict=True))
PYTHON_TYPES = {"int": "int", "bool": "bool", "float": "float", "char": "str", "ptr": "tuple"}
COMPARISONS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

# For each opcode, the types of its arguments and a Python expression. A pointer is a pair of a list and an index.
EXPRESSIONS = {
    "add": ("int int", "{} + {}"),
    "sub": ("int int", "{} - {}"),
    "mul": ("int int", "{} * {}"),
    "div": ("int int", "{0} // {1} if ({0} < 0) == ({1} < 0) else -(-{0} // {1})"),
    "and": ("bool bool", "{} & {}"),
    "or": ("bool bool", "{} | {}"),
    "not": ("bool", "not {}"),
    "fadd": ("float float", "{} + {}"),
    "fsub": ("float float", "{} - {}"),
    "fmul": ("float float", "{} * {}"),
    "fdiv": ("float float", "{0} / {1} if {1} else {0} * math.copysign(math.inf, {1})"),
    "char2int": ("char", "ord({})"),
    "int2char": ("int", "chr({})"),
    "float2bits": ("float", "struct.unpack('q', struct.pack('d', {}))[0]"),
    "bits2float": ("int", "struct.unpack('d', struct.pack('q', {}))[0]"),
    "id": ("any", "{}"),
    "nop": ("", "None"),
    "alloc": ("int", "machine.alloc({})"),
    "free": ("ptr", "machine.free(*{})"),
    "load": ("ptr", "machine.load(*{})"),
    "store": ("ptr any", "machine.store(*{}, {})"),
    "ptradd": ("ptr int", "({0}[0], {0}[1] + {1})"),
} | {
    prefix + name: (f"{kind} {kind}", f"{{}} {operator} {{}}")
    for prefix, kind in (("", "int"), ("f", "float"), ("c", "char"))
    for name, operator in COMPARISONS.items()
}


class BrilError(Exception):
    """The program failed."""


@dataclass
class Instruction:
    """An instruction, or a label, which is held in `opcode`. `type` is only the type's first word, such as `ptr`."""

    opcode: str
    words: list[str] = field(default_factory=list)
    destination: str = ""
    type: str = ""


@dataclass
class Function:
    parameters: list[tuple[str, str]]
    has_result: bool
    body: list[Instruction]


def parse(text: str) -> dict[str, Function]:
    text = text.removeprefix("\ufeff").replace("\r", "\n")
    tokens = [token for token in reversed(TOKEN.findall(text)) if not token.startswith("#")]

    def take_until(end: str) -> list[str]:
        return list(iter(tokens.pop, end))

    def instruction() -> Instruction:
        if tokens[-1].startswith("."):
            return Instruction(take_until(":")[0])
        words = take_until(";")
        if "=" not in words:
            return Instruction(words[0], words[1:])
        equals = words.index("=")
        return Instruction(words[equals + 1], words[equals + 2 :], words[0], words[2] if equals > 1 else "")

    functions = {}
    while tokens:
        header = take_until("{")
        parameters = re.findall(r"[(,] (\S+) : (\w+)", " ".join(header))
        body = []
        while tokens[-1] != "}":
            body.append(instruction())
        tokens.pop()
        functions[header[0]] = Function(parameters, header.count(":") > len(parameters), body)
    return functions


def literal(word: str, kind: str) -> object:
    if word in ("true", "false"):
        return word == "true"
    if word.startswith("'"):
        return ESCAPES[word[2]] if len(word) == 4 else word[1]
    number = int(word) if re.fullmatch(r"[-+]?\d+", word) else float(word)
    return float(number) if kind == "float" else math.floor(number)


def show(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    if not math.isfinite(value):
        return str(value).replace("inf", "Infinity").replace("nan", "NaN")
    return f"{value:.17e}" if value and abs(math.log10(abs(value))) >= 10 else f"{value:.17f}"


class Machine:
    """The heap, the output and the number of instructions executed."""

    def __init__(self) -> None:
        self.output: list[str] = []
        self.count = 0
        self.allocations = 0

    def alloc(self, size: int) -> tuple[list[object], int]:
        if size <= 0:
            raise BrilError(f"cannot allocate {size} elements")
        self.allocations += 1
        return [None] * size, 0

    def free(self, cells: list[object], index: int) -> None:
        if not cells or index != 0:
            raise BrilError("not the start of an allocation")
        self.allocations -= 1
        cells.clear()

    def load(self, cells: list[object], index: int) -> object:
        if not 0 <= index < len(cells) or cells[index] is None:
            raise BrilError("load out of bounds, or of uninitialised memory")
        return cells[index]

    def store(self, cells: list[object], index: int, value: object) -> None:
        if not 0 <= index < len(cells):
            raise BrilError("store out of bounds")
        cells[index] = value

    def print(self, *values: object) -> None:
        self.output.append(" ".join(map(show, values)) + "\n")


def mangle(name: str) -> str:
    return "_" + name.encode().hex()


class Translator:
    """Translates a function to Python: a loop whose body finds the current block by binary search, and runs it."""

    def __init__(self, functions: dict[str, Function], name: str, checks_types: bool) -> None:
        self.functions, self.name, self.checks_types = functions, name, checks_types
        self.blocks: list[list[Instruction]] = [[]]
        self.labels: dict[str, int] = {}
        for instruction in functions[name].body:
            if instruction.opcode.startswith("."):
                self.labels.setdefault(instruction.opcode, len(self.blocks))
            else:
                self.blocks[-1].append(instruction)
            if instruction.opcode.startswith(".") or instruction.opcode in ("jmp", "br", "ret"):
                self.blocks.append([])

    def source(self) -> str:
        parameters = ", ".join(mangle(name) for name, _ in self.functions[self.name].parameters)
        lines = [f"def {mangle(self.name)}({parameters}):", " block = count = 0", " while True:"]
        return "\n".join(lines + ["  " + line for line in self.search(0, len(self.blocks))]) + "\n"

    def search(self, first: int, end: int) -> list[str]:
        if end - first == 1:
            lines = [f"count += {len(self.blocks[first])}", f"block = {end}"]
            lines += [line for instruction in self.blocks[first] for line in self.statements(instruction)]
            return lines + (["machine.count += count", "return None"] if end == len(self.blocks) else [])
        middle = (first + end) // 2
        below, above = ([" " + line for line in self.search(*half)] for half in ((first, middle), (middle, end)))
        return [f"if block < {middle}:", *below, "else:", *above]

    def checks(self, arguments: list[str], kinds: list[str]) -> list[str]:
        pairs = zip(arguments, kinds, strict=True)
        return [f"assert type({a}) is {PYTHON_TYPES[k]}" for a, k in pairs if self.checks_types and k != "any"]

    def statements(self, instruction: Instruction) -> list[str]:
        opcode, words, to = instruction.opcode, instruction.words, mangle(instruction.destination)
        arguments = [mangle(word) for word in words if word[0] not in ".@"]
        if opcode == "const":
            return [f"{to} = {literal(words[0], instruction.type)!a}"]
        if opcode == "print":
            return [f"machine.print({', '.join(arguments)})"]
        if opcode == "ret":
            return ["machine.count += count", f"return {''.join(arguments)}"]
        if opcode in ("jmp", "br"):
            targets = [self.labels[word] for word in words if word[0] == "."]
            if opcode == "jmp":
                return [f"block = {targets[0]}"]
            return [*self.checks(arguments, ["bool"]), f"block = {targets[0]} if {arguments[0]} else {targets[1]}"]
        if opcode == "call":
            name = next(word for word in words if word[0] == "@")
            callee = self.functions[name]
            checks = self.checks(arguments, [kind for _, kind in callee.parameters])
            agrees = f"assert ({to} is not None) == {callee.has_result} == {bool(instruction.destination)}"
            return [*checks, f"{to} = {mangle(name)}({', '.join(arguments)})", agrees]
        kinds, expression = EXPRESSIONS[opcode]
        lines = [*self.checks(arguments, kinds.split()), f"{to} = {expression.format(*arguments)}"]
        if opcode in ("add", "sub", "mul", "div"):
            lines.append(f"if not {-(2**63)} <= {to} < {2**63}: {to} = ({to} + {2**63}) % {2**64} - {2**63}")
        return lines


def run(text: str, checks_types: bool = True) -> tuple[str, int]:
    """Runs a program on the arguments of its `# ARGS:` comment. Returns the output and the instructions executed."""
    functions, machine = parse(text), Machine()
    comment = re.search(r"#\s*ARGS:([^\r\n]*)", text)
    words = comment[1].split() if comment else []
    kinds = [kind for _, kind in functions["@main"].parameters]
    arguments = [word if kind == "char" else literal(word, kind) for word, kind in zip(words, kinds, strict=True)]
    scope: dict[str, Any] = {"machine": machine, "math": math, "struct": struct, "inf": math.inf}
    exec("".join(Translator(functions, name, checks_types).source() for name in functions), scope)
    sys.setrecursionlimit(100_000)
    try:
        scope[mangle("@main")](*arguments)
    except NameError as error:
        raise BrilError("a variable is undefined") from error
    except AssertionError as error:
        raise BrilError("a value has the wrong type") from error
    except (ZeroDivisionError, ValueError, OverflowError) as error:
        raise BrilError(str(error)) from error
    if machine.allocations:
        raise BrilError("some memory was not freed")
    return "".join(machine.output), machine.count


if __name__ == "__main__":
    output, count = run(sys.stdin.read())
    print(output, end="")
    print(f"total_dyn_inst: {count}", file=sys.stderr)
